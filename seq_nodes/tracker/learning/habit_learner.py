"""Learning a site's habits online. Where a person went next is the label of a predicted path."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.adoption import Adoption, Outcome
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, STEP_S, Forecast, Snapshot
from seq_nodes.tracker.paths.habits import Habits, Samples, state_of

_WAIT_S = AHEAD_S[-1] + 2 * STEP_S
"""A snapshot of this age has all the labels that it will get."""
_LONGEST_GAP_S = 3 * STEP_S
_OUTLIER_M_S = 1.5
"""A sample has half the weight if its error grows this fast, as it does after an id switch."""
_MAX_SAMPLES_A_ROUND = 2000
_CALIBRATION_CASES = 10_000
_WIDENING_LIMITS = (0.5, 2.0)


class HabitLearner:
    """Each round first tests the paths with and without the habits, and then adds to the habits."""

    _candidate: Habits
    _adoption: Adoption

    def __init__(self, in_use: Habits | None) -> None:
        self.in_use = in_use
        self._waiting: list[Snapshot] = []
        self._restart(in_use or Habits(""))

    def learn(self, snapshots: Sequence[Snapshot]) -> Outcome:
        if not snapshots:
            return "kept"
        now_s, frame_id, _ = snapshots[-1]
        known = [one for one in [*self._waiting, *snapshots] if one.frame_id == frame_id]
        self._waiting = list(takewhile(lambda s: 0 <= now_s - s.now_s < _WAIT_S, known[::-1]))[::-1]
        forecast, actual = label(known, len(known) - len(self._waiting))
        if np.isnan(actual[1:]).all():
            return "kept"
        if frame_id != self._candidate.frame_id:
            self._restart(Habits(frame_id))

        miss = (actual - forecast.position)[1:]
        remaining = miss - self._candidate.correction(forecast)
        adopted = self.in_use is not None and self.in_use.frame_id == frame_id
        plain_m, corrected_m = (float(np.nanmean(np.abs(one))) for one in (miss, remaining))
        cases = np.isfinite(miss).any(axis=0).sum()
        outcome = self._adoption.judge(plain_m, corrected_m, cases, adopted)

        weight = np.nan_to_num(1 / (1 + np.abs(miss) / (_OUTLIER_M_S * AHEAD_S[1:, None])))
        parts = np.nan_to_num(np.array([miss.real, miss.imag], np.float32))
        new = Samples(state_of(forecast), parts, weight.astype(np.float32))
        samples = new.after(self._candidate.samples)
        widening = self._widening(forecast, remaining)
        self._candidate = replace(self._candidate, samples=samples, widening=widening)
        if outcome == "fell_back":
            self._candidate = Habits(frame_id, samples, widening)
            self.in_use = None
        elif outcome == "improved" or adopted:
            self.in_use = self._candidate
        return outcome

    def _restart(self, habits: Habits) -> None:
        self._candidate = habits
        self._adoption = Adoption()
        self._mahalanobis = np.empty(0)

    def _widening(self, forecast: Forecast, miss: Array) -> float:
        """Return the factor at which the 90% ellipses hold 90% of the latest cases."""
        turned = miss / forecast.heading
        squares = np.hypot(turned.real / forecast.along_m[1:], turned.imag / forecast.across_m[1:])
        squares = np.append(self._mahalanobis, squares[np.isfinite(squares)] ** 2)
        self._mahalanobis = squares[-_CALIBRATION_CASES:]
        widening = np.sqrt(np.quantile(self._mahalanobis, 0.9) / ELLIPSE_90)
        return float(np.clip(widening, *_WIDENING_LIMITS))


def label(snapshots: Sequence[Snapshot], count: int) -> tuple[Forecast, Array]:
    """Join the first `count` forecasts, and return where [ahead, person] those people went.

    A position is NaN if the person was not seen at about that time.
    """
    parts = zip(*(one.forecast for one in snapshots), strict=True)
    every = Forecast(*(np.concatenate(part, axis=-1) for part in parts))
    sizes = [len(one.forecast.id) for one in snapshots]
    t = np.repeat([one.now_s for one in snapshots], sizes)
    actual = np.full(every.position.shape, np.nan, complex)
    for name in np.unique(every.id):
        own = np.flatnonzero(every.id == name)
        then = t[own] + AHEAD_S[:, None]
        gaps_s = np.diff(t[own], prepend=t[own[0]], append=np.inf)
        seen = gaps_s[np.searchsorted(t[own], then)] < _LONGEST_GAP_S
        actual[:, own] = np.where(seen, np.interp(then, t[own], every.position[0, own]), np.nan)
    total = sum(sizes[:count])
    chosen = np.linspace(0, total, min(total, _MAX_SAMPLES_A_ROUND), endpoint=False, dtype=int)
    return Forecast(*(part[..., chosen] for part in every)), actual[:, chosen]
