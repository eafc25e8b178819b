"""What an evaluation is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from seq_nodes.novelty import DetectorSettings, NoveltyModel
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.topics import candidate_topics
from seq_nodes.recordings.inputs import Recording, kinds_in
from seq_nodes.settings import Settings, setting
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.tracker import TrackerModel, TrackerSettings


@dataclass(frozen=True)
class Scoring(Settings):
    """What is scored, and how."""

    recorded: bool = setting(False, "Score what the nodes published in a bag, not a new run")
    baselines: bool = setting(True, "Run the simple methods too")
    embed_audio: bool = setting(False, "Put the sound of each event into the page")
    match_m: float = setting(0.5, "A box further from a person is not theirs", 0.01, 100)
    success_m: float = setting(0.1, "A box this near to its person is a success", 0.001, 100)
    skeleton_topic: str = setting("", "The skeletons' topic, in a bag that has several")
    audio_topic: str = setting("", "The audio's topic, in a bag that has several")
    namespace: str = setting("", "Whose results and truth to read, in a bag of several robots")


@dataclass(frozen=True)
class Request:
    """The models and all settings. No tracker model means the shipped one."""

    scoring: Scoring = field(default_factory=Scoring)
    tracker_model: TrackerModel | None = None
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    skeletons: SkeletonInput = field(default_factory=SkeletonInput)
    novelty_model: NoveltyModel | None = None
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    audio: AudioInput = field(default_factory=AudioInput)
    normal: tuple[Path, ...] = ()
    """Recordings of normal sound, to fit the baselines to."""

    def topic(self, recording: Recording, kind: str) -> str:
        """The topic of `skeletons` or `audio` that the user named, itself or by its namespace."""
        named = self.scoring.audio_topic if kind == "audio" else self.scoring.skeleton_topic
        if named or not (isinstance(recording, Bag) and self.scoring.namespace):
            return named
        prefix = f"/{self.scoring.namespace.strip('/')}/"
        inside = [name for name in candidate_topics(recording, kind) if name.startswith(prefix)]
        return inside[0] if len(inside) == 1 else ""

    def holds(self, recording: Recording, kind: str) -> bool:
        """A topic that the user named counts, so that a wrong name is refused and not ignored."""
        if isinstance(recording, Bag):
            return bool(self.topic(recording, kind) or candidate_topics(recording, kind))
        return kind in kinds_in(recording)
