"""What goes wrong between a body and the skeleton that a sensor reports."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from seq_nodes.streams import Array

OTHER_SIDE = np.array([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11])
LIMB_ROOTS = np.array([0, 1, 2, 3, 4, 3, 4, 7, 8, 9, 10, 9, 10])
BLIND_SPOTS = ((9, 10, 11, 12), (11, 12), (7, 8, 9, 10, 11, 12), (0,), (3, 4, 5, 6), (0, 1, 2),
               (1, 3, 5, 7, 9, 11), (0, 3, 4, 5, 6, 11, 12))  # fmt: skip


@dataclass(frozen=True)
class SensorErrors:
    """One sensor's faults. Lengths are deviations; the defaults are a mediocre depth sensor."""

    jitter_m: float = 0.025
    range_jitter_m: float = 0.035
    """Further jitter along the line of sight."""
    jitter_hold_s: float = 0.0
    """How long a joint keeps the same jitter, on average."""
    body_jitter_m: float = 0.0
    wrong_share: float = 0.1
    wrong_s: float = 0.3
    wrong_m: float = 0.2
    wrong_range_m: float = 0.3
    wrong_bias_m: float = 0.2
    """How far behind the body a wrong joint lands, on average."""
    lost_share: float = 0.05
    lost_s: float = 0.3
    whole_limbs: bool = False
    """Whether wrists and ankles go wrong and missing together with their elbows and knees."""
    stuck_share: float = 0.0
    """Joints that stay where they last were."""
    wild_share: float = 0.0
    """Joints that land metres away, as on the wall behind."""
    never_seen: tuple[int, ...] = ()
    swap_share: float = 0.01
    jump_share: float = 0.01
    jump_m: float = 0.4
    jump_s: float = 0.0
    dropout_share: float = 0.02
    dropout_s: float = 0.1
    drift_m: float = 0.0
    """An error of the whole body that changes slowly, over `drift_s`."""
    drift_s: float = 0.5
    shrink: float = 0.0
    """How far limbs are drawn in towards the body, as by a network that is unsure of them."""
    gives_points: bool = False
    """Whether only the mean of the joints is reported."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "SensorErrors":
        """Draw any skeleton sensor, from motion capture to a Lidar at the end of its range."""
        some = partial(_sometimes, rng)
        between = partial(_log_uniform, rng)
        noise = between(0.01, 0.5) if rng.random() < 0.3 else 1.0
        return cls(
            jitter_m=noise * some(1, 0.07),
            range_jitter_m=noise * some(0.8, 0.11),
            jitter_hold_s=some(0.2, 0.2),
            body_jitter_m=noise * some(0.2, 0.04),
            wrong_share=noise**0.5 * some(0.85, 0.35),
            wrong_s=between(0.05, 1.2),
            wrong_m=rng.uniform(0.05, 0.4),
            wrong_range_m=some(0.8, 0.7),
            wrong_bias_m=rng.uniform(-0.3, 0.7),
            lost_share=noise**0.5 * some(0.75, 0.3),
            lost_s=between(0.05, 1.5),
            whole_limbs=rng.random() < 0.25,
            stuck_share=some(0.1, 0.15),
            wild_share=some(0.15, 0.05),
            never_seen=BLIND_SPOTS[rng.integers(len(BLIND_SPOTS))] if rng.random() < 0.1 else (),
            swap_share=some(0.2, 0.2),
            jump_share=some(0.6, 0.07),
            jump_m=between(0.15, 1.0),
            jump_s=some(0.3, 0.1),
            dropout_share=some(0.7, 0.15),
            dropout_s=between(0.03, 0.5),
        )

    @classmethod
    def random_extractor(cls, rng: np.random.Generator) -> "SensorErrors":
        """Draw a network that fits whole skeletons to Lidar points, and so loses no joint."""
        return cls(
            jitter_m=rng.uniform(0.015, 0.05),
            range_jitter_m=rng.uniform(0, 0.03),
            jitter_hold_s=_sometimes(rng, 0.7, 0.4),
            body_jitter_m=rng.uniform(0.005, 0.04),
            wrong_share=rng.uniform(0, 0.15),
            wrong_m=rng.uniform(0.05, 0.15),
            wrong_range_m=0.05,
            wrong_bias_m=0,
            lost_share=0,
            whole_limbs=True,
            swap_share=_sometimes(rng, 0.8, 0.5),
            jump_share=_sometimes(rng, 0.7, 0.04),
            jump_m=rng.uniform(0.1, 0.3),
            dropout_share=_sometimes(rng, 0.8, 0.12),
            dropout_s=_log_uniform(rng, 0.05, 0.5),
            drift_m=rng.uniform(0.005, 0.03),
            drift_s=_log_uniform(rng, 0.15, 1.5),
            shrink=rng.uniform(0, 0.4),
        )

    @classmethod
    def random_detector(cls, rng: np.random.Generator) -> "SensorErrors":
        """Draw a detector that gives one point a person, from a leg tracker to a car's Lidar."""
        return cls(
            jitter_m=_log_uniform(rng, 0.02, 0.3),
            range_jitter_m=0,
            body_jitter_m=_log_uniform(rng, 0.005, 0.15),
            wrong_share=0,
            lost_share=0,
            jump_share=_sometimes(rng, 0.7, 0.06),
            jump_m=_log_uniform(rng, 0.15, 0.6),
            jump_s=_sometimes(rng, 0.3, 0.15),
            dropout_share=_sometimes(rng, 0.9, 0.35),
            dropout_s=_log_uniform(rng, 0.05, 0.8),
            drift_m=_sometimes(rng, 0.6, 0.06),
            drift_s=_log_uniform(rng, 0.15, 1.5),
            gives_points=True,
        )

    def apply(self, joints: Array, t: Array, sensor: Array, rng: np.random.Generator) -> Array:
        """Return `joints` [frame, person, 13, 3] at times `t`, as seen from the point `sensor`."""
        steps = np.diff(t, prepend=-np.inf)[:, None, None]
        bodies = (*joints.shape[:2], 1)
        each = joints.shape[:3]

        def spells(shape: tuple[int, ...], mean_s: float) -> Array:
            """Return flat indices that stay the same for spells of `mean_s`."""
            renewed = rng.random(shape) >= np.exp(-steps / max(mean_s, 1e-6))
            index = np.arange(renewed.size).reshape(shape)
            return np.maximum.accumulate(index * renewed, axis=0)

        def limbs(spell: Array) -> Array:
            return spell[:, :, LIMB_ROOTS] if self.whole_limbs else spell

        def during(spell: Array, share: float) -> Array:
            return (rng.random(spell.size) < share)[spell][..., None]

        def error(spell: Array, round_m: float, range_m: float, bias_m: float = 0) -> Array:
            draw = rng.standard_normal((spell.size, 4), np.float32).take(spell, axis=0)
            return round_m * draw[..., :3] + ray * (range_m * draw[..., 3:] + bias_m)

        ray = joints.mean(axis=2, keepdims=True) - sensor
        ray = (ray / (np.linalg.norm(ray, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)
        swapped = during(spells(bodies, 0.3), self.swap_share)
        seen = np.where(swapped, joints[:, :, OTHER_SIDE], joints).astype(np.float32)
        seen += error(spells(each, self.jitter_hold_s), self.jitter_m, self.range_jitter_m)
        seen += error(spells(bodies, 0), self.body_jitter_m / 2, self.body_jitter_m)
        if self.shrink:
            seen[..., :2] -= self.shrink * (seen - seen.mean(axis=2, keepdims=True))[..., :2]
        if self.drift_m:
            seen += self.drift_m * _drift(np.exp(-steps / self.drift_s), (*bodies, 3), rng)
        wrong = spells(each, self.wrong_s)
        jump = spells(bodies, self.jump_s)
        misplaced = error(wrong, self.wrong_m, self.wrong_range_m, self.wrong_bias_m)
        seen += during(limbs(wrong), self.wrong_share) * misplaced
        if self.wild_share:
            seen += during(wrong, self.wild_share) * error(wrong, 0.3, 3.0)
        if self.stuck_share:
            seen = np.where(during(wrong, self.stuck_share), seen.reshape(-1, 3)[wrong], seen)
        seen += during(jump, self.jump_share) * error(jump, self.jump_m / 10, self.jump_m)
        lost = during(limbs(spells(each, self.lost_s)), self.lost_share)
        lost |= during(spells(bodies, self.dropout_s), self.dropout_share)
        lost[:, :, list(self.never_seen)] = True
        return np.where(lost, np.float32("nan"), seen)


CLEAN = SensorErrors(0.003, 0.003, wrong_share=0, lost_share=0, swap_share=0, jump_share=0)
"""As good as motion capture, but for its dropouts."""


def _sometimes(rng: np.random.Generator, chance: float, most: float) -> float:
    return rng.uniform(0, most) * (rng.random() < chance)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _drift(kept: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return noise of unit variance, of which each frame keeps the share `kept` of the last."""
    noise = rng.standard_normal(shape, np.float32)
    for frame in range(1, len(noise)):
        noise[frame] = kept[frame] * noise[frame - 1] + (1 - kept[frame] ** 2) ** 0.5 * noise[frame]
    return noise
