"""What users can set: when detecting, when training and when learning on site."""

from dataclasses import dataclass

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
