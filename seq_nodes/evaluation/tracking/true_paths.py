"""The true positions of people, at the labelled times and between them."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.files.labels import NO_ID
from seq_nodes.streams import MAX_PEOPLE, Array

ROUNDING_S = 0.006
"""A label this near to a frame belongs to it, because spreadsheets round times to two places."""
_MIN_GAP_S = 0.5
_GAP_STEPS = 2.5
NO_AREAS = np.empty((0, 3))


def split_by_id(rows: Array) -> list[Array]:
    """Return the rows of each id, which is their second column, in their order."""
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(rows[:, 1])) + 1) if len(rows) else []


class TruePaths:
    """The labels of people. Its methods take times in seconds from `origin_s`."""

    def __init__(
        self, source: str, rows: Iterable[Sequence[float]], ignored: Array = NO_AREAS
    ) -> None:
        """Take rows of t, id, x, y. A row whose position is NaN says that nobody is there."""
        table = np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, 4)
        if not len(table):
            raise InputError(f"{source} has no positions; add rows of t, x, y")
        self.source = source
        self.ignored = ignored
        """[area, 3]: x, y and radius of the discs in which people may lack a label."""
        self.origin_s = 0.0
        """The time that the labels' clock shows at the start of the recording."""
        self._times = np.unique(table[:, 0])
        self._rows = np.unique(table[~np.isnan(table[:, 2])], axis=0)  # sorted by t, then by id
        self.first_s, self.last_s = self._times[[0, -1]].tolist()
        self.has_ids = bool((self._rows[:, 1] != NO_ID).any())
        self._check()
        steps = np.concatenate([[], *(np.diff(path[:, 0]) for path in split_by_id(self._rows))])
        self._gap_s = max(_MIN_GAP_S, _GAP_STEPS * float(np.median(steps)) if len(steps) else 0)

    @property
    def span_s(self) -> tuple[float, float]:
        """The start and the end of the labelled part of the recording."""
        return self.first_s - self.origin_s - ROUNDING_S, self.last_s - self.origin_s + ROUNDING_S

    def at(self, times_s: Array) -> list[Array]:
        """Return [person, 3] of id, x, y for each of the rising times, by interpolation."""
        times = times_s + self.origin_s
        found = [np.empty((0, 4))]
        for path in split_by_id(self._between(times[0] - self._gap_s, times[-1] + self._gap_s)):
            t, person, x, y = path.T
            edges = np.r_[-np.inf, t, np.inf]
            after = np.searchsorted(t, times) + 1
            since = times - edges[after - 1]
            until = edges[after] - times
            here = (since + until <= self._gap_s) | (np.minimum(since, until) <= ROUNDING_S)
            places = [np.interp(times[here], t, column) for column in (person, x, y)]
            found.append(np.column_stack([np.flatnonzero(here), *places]))
        rows = np.concatenate(found)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        return np.split(rows[:, 1:], np.searchsorted(rows[:, 0], np.arange(1, len(times))))

    def labelled(self, after_s: float, until_s: float) -> dict[float, Array]:
        """Return [person, 3] of id, x, y for each labelled time in this interval."""
        window = np.searchsorted(self._times, np.add([after_s, until_s], self.origin_s), "right")
        times = self._times[slice(*window)]
        moments = np.split(times, np.flatnonzero(np.diff(times) > ROUNDING_S) + 1)
        return {t[0] - self.origin_s: self._between(t[0], t[-1])[:, 1:] for t in moments if len(t)}

    def _between(self, first_s: float, last_s: float) -> Array:
        times = self._rows[:, 0]
        return self._rows[np.searchsorted(times, first_s) : np.searchsorted(times, last_s, "right")]

    def _check(self) -> None:
        times, ids = self._rows[:, :2].T
        twice = times[1:][(np.diff(times) == 0) & (np.diff(ids) == 0)]
        if self.has_ids and len(twice):
            raise InputError(
                f"{self.source} puts one person in two places at t = {twice[0]:.3f};"
                " give each person their own id, or leave out all ids"
            )
        if len(crowded := times[MAX_PEOPLE:][times[MAX_PEOPLE:] == times[:-MAX_PEOPLE]]):
            raise InputError(
                f"{self.source} has over {MAX_PEOPLE} people at t = {crowded[0]:.3f};"
                " check its times"
            )
