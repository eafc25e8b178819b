"""What one tracker's boxes amount to, with or without the truth."""

import math

import numpy as np

from seq_nodes.evaluation.report.downsample import Thinned, Timeline
from seq_nodes.evaluation.settings import Scoring
from seq_nodes.evaluation.tracking.clear_mot import ClearMot
from seq_nodes.evaluation.tracking.true_paths import TruePaths
from seq_nodes.streams import Array

_BLOCK_FRAMES = 256
_PLOTTED_ROWS = 40_000
_GAP_S, _GAP_PERIODS, _MAX_GAP_FRAMES = 0.5, 4, 20_000
_NOBODY = np.empty((0, 3))


class TrackScore:
    """Takes a tracker's frames in turn. Times are seconds from the start of the recording."""

    def __init__(self, truth: TruePaths | None, scoring: Scoring) -> None:
        self.frames = self.out_of_order = 0
        self.last_s = -math.inf
        self.paths, self.true_paths = Thinned(4, _PLOTTED_ROWS), Thinned(4, _PLOTTED_ROWS)
        """Rows of frame, id, x, y."""
        self.counts, self.true_counts, self.errors = (Timeline(1, 0.25) for _ in range(3))
        self.mot = ClearMot(scoring.match_m, scoring.success_m) if truth else None
        self._truth = truth
        self._times: list[float] = []
        self._boxes: list[Array] = []
        self._scored, self._scored_s, self._period_s = 0, 0.0, 0.1
        self._lives: dict[float, tuple[float, float]] = {}
        self._bends, self._bent = 0, 0.0

    def add(self, time_s: float, tracks: Array) -> None:
        """`tracks` has the fields id, x and y."""
        if time_s <= self.last_s:
            self.out_of_order += 1
            return
        boxes = np.empty((len(tracks), 3))
        boxes[:, 0], boxes[:, 1], boxes[:, 2] = tracks["id"], tracks["x"], tracks["y"]
        self.frames, self.last_s = self.frames + 1, time_s
        self._times.append(time_s)
        self._boxes.append(boxes)
        if len(self._times) == _BLOCK_FRAMES:
            self._digest()

    def finish(self, end_s: float) -> dict[str, float | None]:
        """The measures, for a recording that lasts until `end_s`."""
        self._digest()
        self._score_silence(end_s)
        lives = [last - first for first, last in self._lives.values()]
        return {
            **(self.mot.measures() if self.mot else {}),
            "ids": len(lives),
            "median_track_s": float(np.median(lives)) if lives else None,
            "jitter_cm": 100 * (self._bent / self._bends) ** 0.5 if self._bends else None,
        }

    def _digest(self) -> None:
        times, boxes = np.array(self._times), self._boxes
        self._times, self._boxes = [], []
        if not boxes:
            return
        rows = _numbered(boxes, 0)
        self.paths.add(rows + np.array([self.frames - len(boxes), 0, 0, 0]))
        self.counts.add(times, np.array([[len(frame)] for frame in boxes]))
        rows[:, 0] = times[rows[:, 0].astype(int)]
        self._follow(rows[np.argsort(rows[:, 1], kind="stable")])

        steps = np.diff(times)
        self._period_s = float(np.median(steps)) if len(steps) > 2 else self._period_s
        for run in np.split(np.arange(len(times)), np.flatnonzero(steps > self._gap_s) + 1):
            self._score_silence(times[run[0]])
            self._score(times[run], [boxes[frame] for frame in run])

    def _follow(self, rows: Array) -> None:
        """Note each track's life, and how far each box is off the line between its neighbours."""
        t, ids, places = rows[:, 0], rows[:, 1], rows[:, 2:]
        for person, first, count in zip(*np.unique(ids, True, return_counts=True), strict=True):
            self._lives[person] = self._lives.get(person, (t[first],))[0], t[first + count - 1]
        at = 1 + np.flatnonzero((ids[:-2] == ids[2:]) & (t[2:] - t[:-2] < self._gap_s))
        share = ((t[at] - t[at - 1]) / (t[at + 1] - t[at - 1]).clip(1e-9))[:, None]
        bends = places[at] - places[at - 1] * (1 - share) - places[at + 1] * share
        self._bends, self._bent = self._bends + len(bends), self._bent + float((bends**2).sum())

    @property
    def _gap_s(self) -> float:
        return max(_GAP_S, _GAP_PERIODS * self._period_s)

    def _score_silence(self, until_s: float) -> None:
        """Whoever is there while no frames come is missed, as often as frames were due."""
        if self._truth and until_s - self._scored_s > self._gap_s:
            first_s, last_s = self._truth.span_s
            start_s, until_s = max(self._scored_s, first_s), min(until_s, last_s)
            step_s = max(self._period_s, (until_s - start_s) / _MAX_GAP_FRAMES)
            times = np.arange(start_s + step_s, until_s - step_s / 2, step_s)
            for some in np.split(times, range(_BLOCK_FRAMES, len(times), _BLOCK_FRAMES)):
                self._score(some, [_NOBODY] * len(some))

    def _score(self, times: Array, boxes: list[Array]) -> None:
        if not (self._truth and self.mot and boxes):
            return
        self._scored_s = times[-1]
        labelled = slice(*np.searchsorted(times, self._truth.span_s))
        if not len(times := times[labelled]):
            return
        people = self._truth.at(times)
        frames, errors = self.mot.add(people, boxes[labelled])
        self.errors.add(times[frames], errors[:, None])
        self.true_counts.add(times, np.array([[len(frame)] for frame in people]))
        self.true_paths.add(_numbered(people, self._scored))
        self._scored += len(times)


def _numbered(frames: list[Array], first: int) -> Array:
    """The rows of all frames, each after its frame's number."""
    numbers = np.repeat(np.arange(first, first + len(frames)), [len(rows) for rows in frames])
    return np.column_stack([numbers, np.concatenate(frames)])
