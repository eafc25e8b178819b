"""The measures of one tracker's boxes, with or without labels."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from seq_nodes.evaluation.report.downsample import FrameSample, Timeline
from seq_nodes.evaluation.report.section import Measures
from seq_nodes.evaluation.settings import Scoring
from seq_nodes.evaluation.tracking.clear_mot import ClearMot
from seq_nodes.evaluation.tracking.true_paths import ROUNDING_S, TruePaths
from seq_nodes.streams import Array

_BLOCK_FRAMES = 256
_PLOTTED_ROWS = 40_000
_PLOTTED_STEP_S = 0.25
_MIN_GAP_S = 0.5
_GAP_PERIODS = 4
_MAX_GAP_FRAMES = 20_000
_NOBODY = np.empty((0, 3))
_Pairs = tuple[Array, list[Array], list[Array]]
"""Times, and the true people and the boxes at each."""


class TrackScore:
    """Takes a tracker's frames in turn. Times are seconds from the start of the recording."""

    def __init__(self, truth: TruePaths | None, scoring: Scoring) -> None:
        self.frames = 0
        self.out_of_order = 0
        self.last_s = -math.inf
        self.paths = FrameSample(4, _PLOTTED_ROWS)
        """Rows of frame, id, x, y."""
        self.true_paths = FrameSample(4, _PLOTTED_ROWS)
        self.counts = Timeline(1, _PLOTTED_STEP_S)
        self.true_counts = Timeline(1, _PLOTTED_STEP_S)
        self.errors = Timeline(1, _PLOTTED_STEP_S)
        self.mot = ClearMot(scoring.match_m, scoring.success_m, truth.has_ids) if truth else None
        self._match_m = scoring.match_m
        self.truth = truth
        self._smoothness = _Smoothness()
        self._block: dict[float, Array] = {}
        self.scored_frames = 0
        self._scored_until_s = 0.0
        self._period_s = 0.1
        self._previous: tuple[float, Array] | None = None
        """The time and the boxes of the last frame that labels without ids were paired with."""

    def add(self, time_s: float, tracks: Array) -> None:
        """Add one frame, whose `tracks` have the fields id, x and y."""
        if time_s <= self.last_s:
            self.out_of_order += 1
            return
        self.frames += 1
        self.last_s = time_s
        self._block[time_s] = np.array([tracks["id"], tracks["x"], tracks["y"]], float).T
        if len(self._block) == _BLOCK_FRAMES:
            self._score_block()

    def finish(self, end_s: float) -> Measures:
        """Return the measures, for a recording that lasts until `end_s`."""
        self._score_block()
        self._score_gap(end_s)
        return (self.mot.measures() if self.mot else {}) | self._smoothness.measures()

    @property
    def _gap_s(self) -> float:
        return max(_MIN_GAP_S, _GAP_PERIODS * self._period_s)

    def _score_block(self) -> None:
        if not self._block:
            return
        times = np.array(list(self._block))
        boxes = list(self._block.values())
        self._block = {}
        numbers = np.arange(self.frames - len(boxes), self.frames)
        self.paths.add(_joined(numbers, boxes))
        self.counts.add(times, _counts(boxes))
        self._smoothness.add(_joined(times, boxes), self._gap_s)

        steps = np.diff(times)
        if len(steps) > 2:
            self._period_s = float(np.median(steps))
        after_gaps = np.flatnonzero(steps > self._gap_s) + 1
        for run in np.split(np.arange(len(times)), after_gaps):
            self._score_gap(times[run[0]])
            self._score(times[run], [boxes[frame] for frame in run])

    def _score_gap(self, until_s: float) -> None:
        """Score each frame that is missing before `until_s` as a frame without boxes."""
        if not self.truth or until_s - self._scored_until_s <= self._gap_s:
            return
        first_s, last_s = self.truth.span_s
        start_s = max(self._scored_until_s, first_s)
        end_s = min(until_s, last_s)
        step_s = max(self._period_s, (end_s - start_s) / _MAX_GAP_FRAMES)
        times = np.arange(start_s + step_s, end_s - step_s / 2, step_s)
        for block in np.split(times, range(_BLOCK_FRAMES, len(times), _BLOCK_FRAMES)):
            self._score(block, [_NOBODY] * len(block))

    def _score(self, times: Array, boxes: list[Array]) -> None:
        if not (self.truth and self.mot and boxes):
            return
        self._scored_until_s = times[-1]
        pair = self._at_frames if self.truth.has_ids else self._at_labels
        times, people, boxes = pair(self.truth, times, boxes)
        if not len(times):
            return
        if len(self.truth.ignored):
            boxes = [self._counted(self.truth, *frame) for frame in zip(people, boxes, strict=True)]
        frames, errors = self.mot.add(people, boxes)
        self.errors.add(times[frames], errors[:, None])
        self.true_counts.add(times, _counts(people))
        self.true_paths.add(_joined(self.scored_frames + np.arange(len(times)), people))
        self.scored_frames += len(times)

    def _at_frames(self, truth: TruePaths, times: Array, boxes: list[Array]) -> _Pairs:
        """Pair each frame with the paths, interpolated to its time."""
        labelled = slice(*np.searchsorted(times, truth.span_s))
        times = times[labelled]
        return times, truth.at(times) if len(times) else [], boxes[labelled]

    def _at_labels(self, truth: TruePaths, times: Array, boxes: list[Array]) -> _Pairs:
        """Pair each labelled time with the nearest frame, or with no boxes if that one was lost."""
        after_s = -ROUNDING_S
        if self._previous:
            after_s = self._previous[0] + ROUNDING_S
            times, boxes = np.r_[self._previous[0], times], [self._previous[1], *boxes]
        self._previous = times[-1], boxes[-1]
        labelled = truth.labelled(after_s, times[-1] + ROUNDING_S)
        reach_s = self._period_s / 2 + ROUNDING_S
        distances_s = (np.abs(times - time_s) for time_s in labelled)
        found = [boxes[each.argmin()] if each.min() <= reach_s else _NOBODY for each in distances_s]
        return np.array(list(labelled)), list(labelled.values()), found

    def _counted(self, truth: TruePaths, people: Array, boxes: Array) -> Array:
        """Return the boxes without those that lie in an ignored area and near no label."""
        inside = cdist(boxes[:, 1:], truth.ignored[:, :2]) < truth.ignored[:, 2]
        near = cdist(boxes[:, 1:], people[:, 1:]) <= self._match_m
        return boxes[~inside.any(axis=1) | near.any(axis=1)]


class _Smoothness:
    """The measures that need no truth: how long ids last, and how much their boxes jitter."""

    def __init__(self) -> None:
        self._first_s: dict[float, float] = {}
        self._last_s: dict[float, float] = {}
        self._offsets = 0
        self._sum_of_squares = 0.0

    def add(self, rows: Array, gap_s: float) -> None:
        """Add rows of time, id, x, y. A box's neighbours must be within `gap_s` of each other."""
        rows = rows[np.argsort(rows[:, 1], kind="stable")]
        times, ids, places = rows[:, 0], rows[:, 1], rows[:, 2:]
        for person, first, count in zip(*np.unique(ids, True, return_counts=True), strict=True):
            self._first_s.setdefault(person, times[first])
            self._last_s[person] = times[first + count - 1]
        before = np.flatnonzero((ids[:-2] == ids[2:]) & (times[2:] - times[:-2] < gap_s))
        middle, after = before + 1, before + 2
        share = (times[middle] - times[before]) / (times[after] - times[before]).clip(1e-9)
        on_line = places[before] + (places[after] - places[before]) * share[:, None]
        self._offsets += len(middle)
        self._sum_of_squares += float(((places[middle] - on_line) ** 2).sum())

    def measures(self) -> Measures:
        lives_s = [self._last_s[person] - first_s for person, first_s in self._first_s.items()]
        jitter_m = (self._sum_of_squares / max(self._offsets, 1)) ** 0.5
        return {
            "ids": len(lives_s),
            "median_track_s": float(np.median(lives_s)) if lives_s else None,
            "jitter_cm": 100 * jitter_m if self._offsets else None,
        }


def _joined(keys: Array, frames: list[Array]) -> Array:
    """Return the rows of all frames, each after its frame's key."""
    return np.column_stack([np.repeat(keys, _counts(frames)[:, 0]), np.concatenate(frames)])


def _counts(frames: list[Array]) -> Array:
    return np.array([[len(rows)] for rows in frames])
