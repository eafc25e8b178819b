"""The tracker's settings, for running and for training."""

from dataclasses import dataclass

from seq_nodes.settings import Settings, setting


@dataclass(frozen=True)
class TrackerSettings(Settings):
    """How detections become people. The policy's own constants are in the model."""

    min_joints: int = setting(3, "Skeletons with fewer joints are ignored", 1, 13, live=True)
    confirm_s: float = setting(
        0.1, "How long a new person must be seen before getting an id", 0, 10, live=True
    )
    coast_s: float = setting(
        0.3,
        "How long a box carries on unseen; up to 4 times as long where people mostly come back",
        0,
        10,
        live=True,
    )
    remember_s: float = setting(
        4.0, "How long a hidden person can come back under the same id", 0, 60, live=True
    )
    gate_m: float = setting(
        0.6, "How far from where it is expected a person may be matched", 0.05, 10, live=True
    )
    use_source_ids: bool = setting(
        True, "Take the source's person ids as evidence, where it has them", live=True
    )
    box_margin_m: float = setting(
        0.1, "Added on each side of the outermost joints", 0, 2, live=True
    )
    reference_sensor: str = setting(
        "",
        "Of several sensors, the topic that the others are aligned to; empty is the first heard",
        live=True,
    )
    online_learning: bool = setting(
        False,
        "Keep training the policy, and learn the site's paths, from the people it follows",
        live=True,
    )


@dataclass(frozen=True)
class TrackerTraining(Settings):
    """How a policy is trained on unlabelled recordings."""

    preset: str = setting(
        "default", "Adapt the shipped policy, or train the paper's", choices=("default", "paper")
    )
    method: str = setting(
        "batch",
        "Learn from all recordings at once, or in their order as a live node would",
        choices=("batch", "online"),
    )
    seed: int = setting(0, "The same seed and recordings give the same model", 0, 2**32 - 1)
    updates: int = setting(
        400, "Batch method: most gradient steps (the paper preset's episodes)", 1, 1_000_000
    )
    scene_m: float = setting(
        0.0,
        "Paper preset: width of the scene that maps to [-3, 3]; 0 measures it from the recordings",
        0,
        1000,
    )
    paper_joints: str = setting(
        "shoulder,hip,knee", "Paper preset: the joints in the state, by name, with commas between"
    )
