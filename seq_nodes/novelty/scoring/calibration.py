"""From the scores of normal sound, and a sensitivity, to thresholds."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty.presets import Preset
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import Array

SOFTNESS = 80.0
"""Evidence is linear in the surprise up to this many nats, and logarithmic beyond."""
MOST_SPREAD = 2.5
RATES = np.geomspace(0.01, 1000, 16)
"""The false events an hour for which thresholds are stored."""
TRUSTED_RATE, TRUSTED_COUNT = 90.0, 8
"""Counts are believed down to this many events an hour, or in all. Rarer ones may be abnormal."""
LONGEST_S, APART_S = 4.0, 1.0


class Span(NamedTuple):
    """A time scale at which sound can open an event. Pairs are a base, and a gain with spread."""

    patience_s: tuple[float, float]
    """The evidence over the threshold, times seconds, that it takes."""
    tail: tuple[float, float]
    """Where counts are not believed, the evidence that makes events e times rarer."""
    margin: float
    """The least evidence over the median at ten events an hour, however steady the site."""


SPANS = (
    Span(patience_s=(0.24, 0.02), tail=(0.025, 0.007), margin=0.17),  # a distant siren
    Span(patience_s=(0.015, 0.065), tail=(0.04, 0.07), margin=1.8),  # a knock
)


@dataclass(frozen=True)
class SigmaCalibration:
    """The paper's rule: so many deviations below the mean."""

    heard_s: float
    mean: float
    sigma: float
    clip_s: float

    @classmethod
    def fit(cls, scores: Array, frame_s: float, clip_s: float = 0.0) -> "SigmaCalibration":
        size = max(1, round(clip_s / frame_s))
        if len(scores) < 2 * size:
            raise InputError(
                f"{len(scores) * frame_s:.0f} s of calibration audio is less than two clips of "
                f"{clip_s:g} s; give more audio or a smaller clip_s"
            )
        clips = scores[: len(scores) // size * size].reshape(-1, size).mean(axis=1)
        return cls(len(scores) * frame_s, float(clips.mean()), float(clips.std()), clip_s)

    def thresholds(self, settings: DetectorSettings) -> tuple[float, ...]:
        """The log-probabilities under which a frame is novel, and is a peak."""
        threshold = self.mean - settings.alpha * self.sigma
        return threshold, threshold - 2 * self.sigma


@dataclass(frozen=True)
class RateCalibration:
    """Thresholds at which normal sound gives a chosen number of events an hour.

    Each of SPANS has its own threshold, and an equal share of those events.
    """

    heard_s: float
    ceiling: float
    """The log-probability of the most ordinary frames."""
    median: float
    spread: float
    """The evidence of normal frames: its median, and from there to its 98th percentile."""
    patience_s: list[float]
    levels: list[list[float]]
    """Evidence, for each of SPANS and each of RATES."""

    def __post_init__(self) -> None:
        levels = np.array(self.levels)
        if levels.shape != (len(SPANS), len(RATES)) or len(self.patience_s) != len(SPANS):
            raise ValueError("levels of another shape")
        if not 0 <= self.median < levels.min() <= levels.max() < 50:
            raise ValueError("impossible levels of evidence")

    @classmethod
    def fit(cls, scores: Array, frame_s: float) -> "RateCalibration":
        ceiling = float(np.quantile(scores, 0.95))
        evidence = np.log1p(np.maximum(ceiling - scores, 0) / SOFTNESS)
        median, high = np.quantile(evidence, [0.5, 0.98]).tolist()
        spread, patiences, levels = min(high - median, MOST_SPREAD), [], []
        for span in SPANS:
            patience_s, tail = (base + gain * spread for base, gain in (span.patience_s, span.tail))
            counted = _levels(_opening_levels(evidence, patience_s, frame_s), tail, frame_s)
            patiences.append(patience_s)
            levels.append(np.maximum(counted, median + span.margin * (10 / RATES) ** 0.2))
        ordered = np.maximum.accumulate(levels).tolist()
        return cls(len(scores) * frame_s, ceiling, median, spread, patiences, ordered)

    def evidence(self, log_prob: float) -> float:
        """How strongly a frame speaks for an event, from 0. The logarithm tames heavy tails."""
        return math.log1p((self.ceiling - log_prob) / SOFTNESS) if log_prob < self.ceiling else 0.0

    def thresholds(self, settings: DetectorSettings) -> tuple[float, ...]:
        """The log-probability under which a frame counts, for each of SPANS."""
        rate = math.log(settings.false_events_per_hour)
        return tuple(
            self.ceiling - SOFTNESS * math.expm1(np.interp(rate, np.log(RATES), levels))
            for levels in self.levels
        )


Calibration = SigmaCalibration | RateCalibration


def fit_calibration(scores: Array, preset: Preset, clip_s: float) -> Calibration:
    if preset.bands:
        return RateCalibration.fit(scores, preset.frame_s)
    return SigmaCalibration.fit(scores, preset.frame_s, clip_s)


def stored_calibration(fields: dict[str, Any], preset: Preset) -> Calibration:
    """From a model's header; raises ValueError or TypeError for a damaged one."""
    numbers = {name: np.array(value, float) for name, value in dict(fields).items()}
    if not all(
        (np.abs(value) < 1e30).all() and value.ndim == {"patience_s": 1, "levels": 2}.get(name, 0)
        for name, value in numbers.items()
    ):
        raise ValueError("impossible calibration")
    kind = RateCalibration if preset.bands else SigmaCalibration
    return kind(**{name: value.tolist() for name, value in numbers.items()})


def _opening_levels(evidence: Array, patience_s: float, frame_s: float) -> Array:
    """For each frame, the highest level at which an event would open on it."""
    total = np.concatenate(([0], np.cumsum(evidence)))
    highest = np.full(len(evidence), -np.inf)
    for length in range(1, min(round(LONGEST_S / frame_s), len(evidence)) + 1):
        level = (total[length:] - total[:-length] - patience_s / frame_s) / length
        np.maximum(highest[length - 1 :], level, out=highest[length - 1 :])
    return highest


def _levels(opening: Array, tail: float, frame_s: float) -> Array:
    """The level for a share of each of RATES. A long sound counts once, and loud ones no more."""
    apart, hours = round(APART_S / frame_s), len(opening) * frame_s / 3600
    padded = np.concatenate((np.full(apart, -np.inf), opening[:-1]))
    before = np.lib.stride_tricks.sliding_window_view(padded, apart).max(axis=1)
    # A frame starts an event at every level from the highest just before it up to its own.
    rises = opening > before
    lows, highs = np.sort(before[rises]), np.sort(opening[rises])
    grid = highs[highs >= np.median(opening)]
    counts = np.searchsorted(lows, grid, "right") - np.searchsorted(highs, grid, "right")
    counts = np.maximum.accumulate(counts[::-1])[::-1]

    wanted = RATES / len(SPANS) * hours
    counted = np.maximum(wanted, min(TRUSTED_RATE * hours, TRUSTED_COUNT))
    # Three ranks are steadier than one, and the very highest is never among them.
    nearby = np.maximum([2, 3, 4], counted[:, None] * [0.7, 1, 1.4])
    return grid[np.searchsorted(-counts, -nearby)].mean(axis=1) + tail * np.log(counted / wanted)
