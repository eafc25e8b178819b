"""Learning a site's habits online. What a person did next is the label of each predicted path."""

from collections.abc import Sequence

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.contest import Contest
from seq_nodes.tracker.learning.rounds import Outcome, Snapshot
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, STEP_S, Forecast
from seq_nodes.tracker.paths.habits import Habits, Samples, state_of

_WAIT_S = AHEAD_S[-1] + 2 * STEP_S
"""A snapshot this old has all the labels that it will get."""
_LONGEST_GAP_S = 3 * STEP_S
_MAX_MISS_M_S = 1.0
"""A larger miss, such as a change of id makes, teaches no more than one of this size."""
_MOST_A_ROUND = 2000
_CALIBRATION_CASES = 10_000
_WIDENINGS = (0.5, 2.0)


class HabitLearner:
    """Each round first tests paths with and without the habits, and then adds to the habits."""

    def __init__(self, serving: Habits | None) -> None:
        self.serving = serving
        self._candidate = serving or Habits("", Samples.none())
        self._waiting: list[Snapshot] = []
        self._squared_distances = np.empty(0)
        self._contest = Contest()

    def study(self, snapshots: Sequence[Snapshot]) -> Outcome:
        if not snapshots:
            return "kept"
        newest = snapshots[-1]
        known = [one for one in [*self._waiting, *snapshots] if one.frame_id == newest.frame_id]
        self._waiting = [one for one in known if 0 <= newest.now_s - one.now_s < _WAIT_S]
        forecast, real = label(known, len(known) - len(self._waiting))
        if np.isnan(real[1:]).all():
            return "kept"
        if newest.frame_id != self._candidate.frame_id:
            self._candidate = Habits(newest.frame_id, Samples.none())

        outcome = self._test(forecast, real)
        samples = _samples(forecast, real).after(self._candidate.samples)
        self._candidate = Habits(newest.frame_id, samples, self._widening())
        if outcome == "fell_back":
            self.serving = None
        elif outcome == "improved" or self._in_service(newest.frame_id):
            self.serving = self._candidate
        return outcome

    def _test(self, forecast: Forecast, real: Array) -> Outcome:
        frame_id = self._candidate.frame_id
        corrected = Habits(frame_id, self._candidate.samples).apply(forecast, frame_id)
        labelled = np.isfinite(real[1:])
        plain_m, corrected_m = (
            float(np.abs(real - one.place)[1:][labelled].mean()) for one in (forecast, corrected)
        )
        distances = corrected.squared_distance(real)[1:][labelled]
        self._squared_distances = np.append(self._squared_distances, distances)[
            -_CALIBRATION_CASES:
        ]

        cases = labelled.any(axis=0).sum()
        if self._in_service(frame_id):
            self._contest.add(plain_m, corrected_m, cases)
            outcome: Outcome = "fell_back" if self._contest.falls_back else "kept"
        else:
            self._contest.add(corrected_m, plain_m, cases)
            outcome = "improved" if self._contest.adopts else "kept"
        if outcome != "kept":
            self._contest = Contest()
        return outcome

    def _in_service(self, frame_id: str) -> bool:
        return self.serving is not None and self.serving.frame_id == frame_id

    def _widening(self) -> float:
        return float(
            np.clip(np.sqrt(np.quantile(self._squared_distances, 0.9) / ELLIPSE_90), *_WIDENINGS)
        )


def label(snapshots: Sequence[Snapshot], count: int) -> tuple[Forecast, Array]:
    """Join the first `count` forecasts, and say where [ahead, person] those people really went.

    A place is NaN where the person was not seen at about that time.
    """
    parts = zip(*(one.forecast for one in snapshots), strict=True)
    every = Forecast(*(np.concatenate(part, axis=-1) for part in parts))
    sizes = [len(one.forecast.id) for one in snapshots]
    t = np.repeat([one.now_s for one in snapshots], sizes)
    real = np.full(every.place.shape, np.nan, complex)
    for name in np.unique(every.id):
        own = np.flatnonzero(every.id == name)
        then = t[own] + AHEAD_S[:, None]
        gaps_s = np.diff(t[own], prepend=t[own[0]], append=np.inf)
        seen = gaps_s[np.searchsorted(t[own], then)] < _LONGEST_GAP_S
        real[:, own] = np.where(seen, np.interp(then, t[own], every.place[0, own]), np.nan)
    ripe = sum(sizes[:count])
    chosen = np.linspace(0, ripe, min(ripe, _MOST_A_ROUND), endpoint=False, dtype=int)
    return Forecast(*(part[..., chosen] for part in every)), real[:, chosen]


def _samples(forecast: Forecast, real: Array) -> Samples:
    miss = np.nan_to_num(real - forecast.place)[1:]
    miss /= np.maximum(np.abs(miss) / (_MAX_MISS_M_S * AHEAD_S[1:, None]), 1)
    weight = np.isfinite(real[1:]).astype(np.float32)
    return Samples(state_of(forecast), np.array([miss.real, miss.imag], np.float32), weight)
