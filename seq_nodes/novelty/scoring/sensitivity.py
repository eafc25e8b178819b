"""The log-odds threshold that gives a chosen rate of false events."""

import json
import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.general import FOLDER
from seq_nodes.novelty.scoring.profile import STEP
from seq_nodes.streams import Array

THRESHOLDS = FOLDER / "thresholds.json"
"""Pairs of false events an hour and log-odds, by rising rate. The recipe measures them."""
MAX_PEAKS = 1200
FEWEST_ALLOWED = 2
"""This many peaks may stay over the threshold, however short the calibration audio is."""
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Peaks:
    """The highest log-odds of each sound in normal audio that the profile was not made from."""

    log_odds: tuple[float, ...] = ()
    """Highest first."""
    heard_s: float = 0.0

    @classmethod
    def of(cls, log_odds: Array) -> "Peaks":
        """Find the peak of each run of steps in which any of [step, LAGS] `log_odds` is over 0."""
        highest = log_odds.max(axis=1)
        starts = np.flatnonzero(np.diff((highest > 0).astype(int), prepend=0) > 0)
        peaks = np.maximum.reduceat(highest, starts).tolist() if len(starts) else []
        heard_s = len(log_odds) * STEP * SPECTRUM.frame_s
        return cls(tuple(sorted(peaks, reverse=True)[:MAX_PEAKS]), heard_s)

    def threshold(self, events_per_hour: float) -> float:
        """Return the threshold of other sites, or a higher one if this site needs it."""
        # No setting could keep out a peak over the highest threshold, so it counts as abnormal.
        highest = _thresholds()[0][1]
        abnormal = sum(peak > highest for peak in self.log_odds)
        allowed = abnormal + max(int(events_per_hour * self.heard_s / 3600), FEWEST_ALLOWED)
        own = [peak + _ROUNDING for peak in self.log_odds[allowed : allowed + 1]]
        return max([_general_threshold(events_per_hour), *own])


@cache
def _thresholds() -> list[list[float]]:
    return list(json.loads(THRESHOLDS.read_text()))


@lru_cache(maxsize=32)
def _general_threshold(events_per_hour: float) -> float:
    rates, log_odds = zip(*_thresholds(), strict=True)
    return float(np.interp(math.log(events_per_hour), np.log(rates), log_odds))
