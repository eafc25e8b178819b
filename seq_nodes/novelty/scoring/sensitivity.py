"""The log-odds threshold that gives a chosen rate of false events."""

import math
from dataclasses import dataclass

import numpy as np

from seq_nodes.novelty.scoring.hysteresis import LIKELY, MAX_SUSTAINED, SETTLED, STEP_S
from seq_nodes.streams import Array

THRESHOLDS = {0.01: 5.8, 3: 5.0, 10: 3.8, 33: 2.0, 56: 1.0, 600: 0.25}
"""The log-odds by false events an hour, which is the geometric mean of the tuning benchmark's two
rates. Both ends are extrapolated. Few loud sounds would pass a threshold over the highest."""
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
        heard_s = len(log_odds) * STEP_S
        if not len(starts):
            return cls((), heard_s)
        sustained = np.add.reduceat(np.maximum(log_odds[:, SETTLED] - LIKELY, 0) * STEP_S, starts)
        peaks = np.maximum.reduceat(highest, starts) + np.log1p(
            np.minimum(sustained, MAX_SUSTAINED)
        )
        return cls(tuple(sorted(peaks.tolist(), reverse=True)[:MAX_PEAKS]), heard_s)

    def threshold(self, events_per_hour: float) -> float:
        """Return the threshold of other sites, or a higher one if this site needs it."""
        rates, levels = zip(*THRESHOLDS.items(), strict=True)
        general = float(np.interp(math.log(events_per_hour), np.log(rates), levels))
        # No setting could keep out a peak over the highest threshold, so it counts as abnormal.
        abnormal = sum(peak > levels[0] for peak in self.log_odds)
        allowed = abnormal + max(int(events_per_hour * self.heard_s / 3600), FEWEST_ALLOWED)
        own = [peak + _ROUNDING for peak in self.log_odds[allowed : allowed + 1]]
        return max([general, *own])
