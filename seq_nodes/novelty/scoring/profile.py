"""A site's normal sound in a few numbers, and how new sound compares with it.

This is all that the general network knows of a site. It hears steps of two frames. Levels are
natural logarithms of band powers, in units of the site's mean band power.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.streams import Array

STEP = SPECTRUM.step
"""Frames in a step."""
LEVEL_OFFSET, MEMORY_OFFSET = 0.001, 0.03
"""Powers that are added before the logarithm, to mask faint detail in levels and memory."""
FOLDS, FOLD_RUN = 4, 50
"""Runs of this many steps are dealt into the folds in turn, and each fold has its own memory."""
PICKS = (48, 40, 40)
"""The steps that a fold remembers, in three rounds. The first picks are evenly spaced. Later ones
are drawn in proportion to the squared distance from the picks so far, and then to its square."""
MAX_STEPS = 30_000
TOP = 0.995
SHORT, SUSTAINED, MEDIUM, LONG = 4, 8, 16, 64
"""Steps in the moving averages."""
CHANNELS, SITE_CHANNELS = 13, 6


@dataclass(frozen=True)
class Profile:
    """Each array ends in the axis of the bands."""

    unit: Array
    """[] the mean power of a band."""
    low: Array
    median: Array
    high: Array
    top: Array
    """The 10th, 50th, 90th and 99.5th percentiles of the levels."""
    sustained_top: Array
    """The 99.5th percentile of the levels' averages over SUSTAINED steps."""
    memory: Array
    """[fold, step, band] single steps, in no order of time."""
    usual_excess: Array
    """The 99.5th percentile of how far a step lies over the nearest one in another fold."""
    heard_s: Array

    def __post_init__(self) -> None:
        levels = self.low, self.median, self.high, self.top, self.sustained_top, self.usual_excess
        if any(each.shape != (SPECTRUM.size,) for each in levels):
            raise ValueError("levels of another shape")
        if self.memory.shape != (FOLDS, sum(PICKS), SPECTRUM.size):
            raise ValueError("a memory of another shape")
        if self.unit.ndim or self.heard_s.ndim or min(self.unit, self.heard_s) <= 0:
            raise ValueError("an impossible profile")

    @classmethod
    def of(cls, frames: Array) -> "Profile":
        """Make a profile from [frame, band] powers of four seconds or more."""
        steps = steps_of(frames)[:: 1 + len(frames) // STEP // MAX_STEPS]
        power = steps.mean(axis=1)
        unit = np.minimum(
            power, np.quantile(power, TOP)
        ).mean()  # clipped, so that one bang counts little
        levels = np.log(steps / unit + LEVEL_OFFSET)
        low, median, high, top = _percentiles(levels, (0.1, 0.5, 0.9, TOP))
        runs = levels[len(levels) % SUSTAINED :].reshape(-1, SUSTAINED, levels.shape[1])
        [sustained_top] = _percentiles(runs.mean(axis=1), (TOP,))
        keys = np.log(steps / unit + MEMORY_OFFSET)
        fold_of = np.arange(len(keys)) // min(FOLD_RUN, len(keys) // FOLDS) % FOLDS
        memory = np.stack([_remember(keys[fold_of == fold]) for fold in range(FOLDS)])
        excess = []
        for fold in range(FOLDS):
            others = np.concatenate(np.delete(memory, fold, axis=0))
            held_out = keys[fold_of == fold]
            excess.append(held_out - others[_distances(held_out, others).argmin(axis=1)])
        [usual_excess] = _percentiles(np.concatenate(excess), (TOP,))
        heard_s = np.array(len(frames) * SPECTRUM.frame_s, np.float32)
        return cls(
            np.array(unit), low, median, high, top, sustained_top, memory, usual_excess, heard_s
        )

    @cached_property
    def background(self) -> Array:
        """[band] the median powers."""
        return self.unit * np.maximum(np.exp(self.median) - LEVEL_OFFSET, LEVEL_OFFSET / 100)

    @cached_property
    def description(self) -> Array:
        """[band, SITE_CHANNELS] what the network is told of the site itself."""
        bands = len(self.median)
        channels = (
            np.linspace(-1, 1, bands),
            self.median - self.low,
            self.high - self.median,
            self.usual_excess,
            np.full(bands, self.usual_excess.mean()),
            np.full(bands, np.log(min(float(self.heard_s), 120) / 60)),
        )
        return np.stack(channels, axis=-1).astype(np.float32)

    def excess(self, steps: Array) -> tuple[Array, Array]:
        """Return [step, band] levels over the nearest remembered step, and the folds' mean."""
        keys = np.log(steps / self.unit + MEMORY_OFFSET)
        memory = self.memory.reshape(-1, keys.shape[1])
        distances = _distances(keys, memory)
        in_folds = distances.reshape(len(keys), FOLDS, -1).argmin(axis=2)
        nearest = memory[distances.argmin(axis=1)]
        of_folds = self.memory[np.arange(FOLDS), in_folds].mean(axis=1)
        return keys - nearest, keys - of_folds


class Comparison:
    """Turns one stream's frames into the general network's inputs."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._past = np.zeros((3, LONG, len(profile.median)), np.float32)
        """Of the last steps: the level over the median, the excess, and the size of the change."""

    def inputs(self, frames: Array) -> Array:
        """Return [step, band, CHANNELS] for an even number of frames."""
        profile, steps = self.profile, steps_of(frames)
        level = np.log(steps / profile.unit + LEVEL_OFFSET)
        halves = np.log(frames / profile.unit + LEVEL_OFFSET)
        over_nearest, over_folds = profile.excess(steps)
        over_median = level - profile.median
        change = np.diff(over_median, axis=0, prepend=self._past[0, -1:])

        recent = np.concatenate((self._past, [over_median, over_folds, np.abs(change)]), axis=1)
        self._past = recent[:, -LONG:]
        sums = recent.cumsum(axis=1, dtype=float)

        def average(row: int, length: int) -> Array:
            return (sums[row, LONG:] - sums[row, LONG - length : -length]) / length

        channels = (
            level / 3,
            over_median / 2,
            (level - profile.top) / 2,
            (average(0, SUSTAINED) + profile.median - profile.sustained_top) / 2,
            over_nearest,
            over_folds,
            halves[1::STEP] - halves[::STEP],
            change,
            over_median - average(0, SHORT),
            (over_median - average(0, MEDIUM)) / 2,
            (over_median - average(0, LONG)) / 2,
            average(1, SHORT),
            average(2, SHORT),
        )
        return np.array(channels, np.float32).transpose(1, 2, 0)


def steps_of(frames: Array) -> Array:
    """Return [step, band] the mean power of each pair of frames."""
    return (frames[: len(frames) - 1 : STEP] + frames[1::STEP]) / STEP


def _percentiles(rows: Array, shares: tuple[float, ...]) -> Array:
    ordered = np.sort(np.ascontiguousarray(rows.T))
    return ordered.T[[round(share * (len(rows) - 1)) for share in shares]]


def _distances(keys: Array, memory: Array) -> Array:
    """Return [key, step] half the squared distance, less a term that depends only on the key."""
    return np.square(memory).sum(axis=1) / 2 - keys @ memory.T


def _remember(keys: Array) -> Array:
    """Pick the steps to remember. Rare sounds get more than their share, as in k-means++."""
    weights = np.ones(len(keys))
    memory = keys[:0]
    for count, power in zip(PICKS, (0, 1, 2), strict=True):
        if power:
            nearest = memory[_distances(keys, memory).argmin(axis=1)]
            weights = np.square(keys - nearest).sum(axis=1, dtype=float) ** power + 1e-9
        total = weights.cumsum()
        picked = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
        memory = np.concatenate((memory, keys[picked]))
    return memory[np.argsort(memory.sum(axis=1))]
