"""Learning a site's habits online. What a person did next is the label of each predicted path."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.contest import Contest
from seq_nodes.tracker.learning.rounds import Outcome, Snapshot
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, STEP_S, UNITS, Forecast
from seq_nodes.tracker.paths.habits import LATER, Habits, Samples, state_of

_WAIT_S = AHEAD_S[-1] + 2 * STEP_S
"""A snapshot this old has all the labels that it will get."""
_LONGEST_GAP_S = 3 * STEP_S
_WILD_M_S = 1.5
"""A sample that missed by this much for each second ahead, as after a change of id, counts half."""
_USUAL_M_S = 0.25
"""The same for the readout, which then fits the typical miss rather than the mean one."""
_RIDGE = 60.0
_FADING = 0.99
"""Of the readout's evidence, each round."""
_MOST_A_ROUND = 2000
_CALIBRATION_CASES = 10_000
_WIDENINGS = (0.5, 2.0)


class HabitLearner:
    """Each round first tests paths with and without the habits, and then adds to the habits."""

    _candidate: Habits

    def __init__(self, serving: Habits | None) -> None:
        self.serving = serving
        self._waiting: list[Snapshot] = []
        self._start_from(serving or Habits(""))

    def study(self, snapshots: Sequence[Snapshot]) -> Outcome:
        if not snapshots:
            return "kept"
        newest = snapshots[-1]
        known = [one for one in [*self._waiting, *snapshots] if one.frame_id == newest.frame_id]
        self._waiting = list(takewhile(partial(_awaits_labels, newest), reversed(known)))[::-1]
        forecast, real = label(known, len(known) - len(self._waiting))
        if np.isnan(real[1:]).all():
            return "kept"
        if newest.frame_id != self._candidate.frame_id:
            self._start_from(Habits(newest.frame_id))

        miss = (real - forecast.place)[1:]
        unexplained = miss - self._candidate.local_miss(forecast)
        corrected = unexplained - self._candidate.general_miss(forecast)
        outcome = self._judge(miss, corrected)
        self._candidate = Habits(
            newest.frame_id,
            _samples(forecast, miss).after(self._candidate.samples),
            self._fit_readout(forecast, unexplained),
            self._fit_widening(forecast, corrected),
        )
        if outcome == "fell_back":
            self.serving = None
        elif outcome == "improved" or self._in_service:
            self.serving = self._candidate
        return outcome

    def _start_from(self, habits: Habits) -> None:
        self._candidate = habits
        self._contest = Contest()
        self._prior_readout = habits.readout
        self._normal_matrix = np.zeros((LATER, UNITS, UNITS))
        self._normal_vector = np.zeros((LATER, UNITS), complex)
        self._squared_distances = np.empty(0)

    @property
    def _in_service(self) -> bool:
        return self.serving is not None and self.serving.frame_id == self._candidate.frame_id

    def _judge(self, plain: Array, corrected: Array) -> Outcome:
        """Hold the contest, given the misses [LATER, case] without the habits and with them."""
        plain_m, corrected_m = (float(np.nanmean(np.abs(miss))) for miss in (plain, corrected))
        cases = np.isfinite(plain).any(axis=0).sum()
        if self._in_service:
            self._contest.add(plain_m, corrected_m, cases)
            outcome: Outcome = "fell_back" if self._contest.falls_back else "kept"
        else:
            self._contest.add(corrected_m, plain_m, cases)
            outcome = "improved" if self._contest.adopts else "kept"
        if outcome != "kept":
            self._contest = Contest()
        return outcome

    def _fit_readout(self, forecast: Forecast, miss: Array) -> Array:
        """Update a weighted ridge regression of the misses on the predictor's hidden units."""
        along, across = self._prior_readout @ forecast.units
        target = np.nan_to_num(miss / forecast.heading - (along + 1j * across))
        weighted = _weights(miss, _USUAL_M_S)[:, None] * forecast.units
        self._normal_matrix = _FADING * self._normal_matrix + weighted @ forecast.units.T
        self._normal_vector = _FADING * self._normal_vector + (weighted * target[:, None]).sum(
            axis=2
        )
        matrix = self._normal_matrix + _RIDGE * np.eye(UNITS)
        change = np.linalg.solve(matrix, self._normal_vector[..., None])[..., 0]
        return self._prior_readout + np.array([change.real, change.imag], np.float32)

    def _fit_widening(self, forecast: Forecast, miss: Array) -> float:
        turned = miss / forecast.heading
        squares = (turned.real / forecast.along_m[1:]) ** 2 + (
            turned.imag / forecast.across_m[1:]
        ) ** 2
        squares = np.append(self._squared_distances, squares[np.isfinite(squares)])
        self._squared_distances = squares[-_CALIBRATION_CASES:]
        widening = np.sqrt(np.quantile(self._squared_distances, 0.9) / ELLIPSE_90)
        return float(np.clip(widening, *_WIDENINGS))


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


def _awaits_labels(newest: Snapshot, snapshot: Snapshot) -> bool:
    return 0 <= newest.now_s - snapshot.now_s < _WAIT_S


def _weights(miss: Array, half_m_s: float) -> Array:
    wildness = np.abs(miss) / (half_m_s * AHEAD_S[1:, None])
    return np.nan_to_num(1 / (1 + wildness)).astype(np.float32)


def _samples(forecast: Forecast, miss: Array) -> Samples:
    parts = np.nan_to_num(np.array([miss.real, miss.imag], np.float32))
    return Samples(state_of(forecast), parts, _weights(miss, _WILD_M_S))
