"""What users can set: when detecting, when training and when learning on site."""

import re
from dataclasses import dataclass

from seq_nodes.errors import InputError
from seq_nodes.novelty.events import SOUND_NAMES
from seq_nodes.settings import Settings, setting


@dataclass(frozen=True)
class DetectorSettings(Settings):
    """How scores become events."""

    false_events_per_hour: float = setting(
        10.0,
        "Sensitivity: roughly the events an hour in sound like that of training (default preset)",
        0.01,
        600,
        live=True,
    )
    alpha: float = setting(
        3.0, "Threshold in deviations below the mean score (paper preset)", 0, 100, live=True
    )
    mute_holdoff_s: float = setting(
        0.5, "How long sound stays ignored after a mute ends", 0, 60, live=True
    )
    sound_names_model: str = setting("", "The path of a YAMNet .tflite file, to name each event")
    normal_sound_names: str = setting(
        "", "Names of sounds that are no events here, such as speech,footsteps", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := sorted(self.normal_names - set(SOUND_NAMES)):
            raise InputError(
                f"normal_sound_names has {unknown[0]!r}, but the names are {', '.join(SOUND_NAMES)}"
            )
        if self.normal_names and not self.sound_names_model:
            raise InputError("normal_sound_names needs sound_names_model")

    @property
    def normal_names(self) -> set[str]:
        return set(re.findall(r"[^\s,;]+", self.normal_sound_names.lower()))


@dataclass(frozen=True)
class NoveltyTraining(Settings):
    """How a model is trained."""

    preset: str = setting("default", "The kind of model", choices=("default", "paper"))
    seed: int = setting(0, "The same seed and audio give the same model", 0, 2**32 - 1)
    max_steps: int = setting(0, "Optimiser steps; 0 chooses them by the amount of audio", 0, 10**7)
    clip_s: float = setting(
        0.0,
        "Take the deviation over averages of clips this long, not over frames (paper preset)",
        0,
        600,
    )


@dataclass(frozen=True)
class SiteSettings(Settings):
    """How a node with no model learns one."""

    learning_s: float = setting(
        600.0, "How much normal sound to hear before training, in each context", 10, 86_400
    )
