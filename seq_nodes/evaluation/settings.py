"""The models and the settings that `evaluate` and `report` work with."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from seq_nodes.activity import ActivitySettings
from seq_nodes.evaluation.tracking.people_input import PeopleInput
from seq_nodes.novelty import DetectorSettings, NoveltyModel
from seq_nodes.settings import Settings, setting
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.tracker import TrackerModel, TrackerSettings


@dataclass(frozen=True)
class Selection(Settings):
    """What both pages take from the recordings."""

    recorded: bool = setting(False, "Read what the nodes published in a bag, and run no model")
    embed_audio: bool = setting(False, "Put the sound of each event into the page")
    audio_topic: str = setting("", "The audio's topic, in a bag that has several")
    namespace: str = setting("", "The robot to read, in a bag of several robots")


@dataclass(frozen=True)
class Scoring(Selection):
    """How `evaluate` scores."""

    baselines: bool = setting(True, "Also score the simple baseline methods")
    match_m: float = setting(0.5, "The largest distance of a box from its person", 0.01, 100)
    success_m: float = setting(0.1, "A box this near to its person is a success", 0.001, 100)


@dataclass(frozen=True)
class Request:
    """The models and all settings."""

    scoring: Scoring = field(default_factory=Scoring)
    tracker_model: TrackerModel | None = None
    """None means the shipped model."""
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    activity: ActivitySettings = field(default_factory=ActivitySettings)
    people: PeopleInput = field(default_factory=PeopleInput)
    novelty_model: NoveltyModel | None = None
    novelty_model_path: Path | None = None
    """It appears in the accept commands on the pages."""
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    audio: AudioInput = field(default_factory=AudioInput)
    normal: tuple[Path, ...] = ()
    """Recordings of normal sound, to fit the baselines to."""
    ignore: Path | None = None
    """A table of the areas in which people may lack a label."""
    originals: tuple[Path, ...] = ()
    """The recordings that the demo played into its bag. Label files use their names."""

    def settings_in_effect(self) -> dict[str, Any]:
        """Return the settings by name. Those of the cores are left out if no core was run."""
        groups: list[Settings] = [self.scoring, self.people.source, self.people.lidar, self.audio]
        if not self.scoring.recorded:
            groups += [self.tracker, self.detector]
        values = {name: value for group in groups for name, value in asdict(group).items()}
        topics = ("skeleton_topic", "lidar_topic")
        return values | {name: getattr(self.people, name) for name in topics}
