"""Evaluating the tracker on one recording."""

import math
from dataclasses import dataclass
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.report.section import OURS, Section
from seq_nodes.evaluation.tracking.baselines import BASELINES
from seq_nodes.evaluation.tracking.people_input import People
from seq_nodes.evaluation.tracking.track_score import TrackScore
from seq_nodes.evaluation.tracking.true_paths import NO_AREAS, TruePaths
from seq_nodes.recordings.bags.recorded import read_tables
from seq_nodes.recordings.files.labels import read_areas, read_places
from seq_nodes.streams import NS
from seq_nodes.user_text import printable

_COLUMNS = ("id", "x", "y")
_NOBODY = (0, math.nan, math.nan)
_MIN_MATCHED_PERCENT = 20


@dataclass(kw_only=True)
class PeopleSection(Section):
    """A section, with what its part of the page is drawn from."""

    scores: dict[str, TrackScore]


def evaluate_people(reader: Reader, label_file: Path | None) -> PeopleSection:
    truth = _truth(reader, label_file)
    comparison = _Comparison(reader, truth)
    if reader.request.scoring.recorded:
        comparison.read_recorded()
    else:
        comparison.run_tracker()
    section = comparison.finish()
    if truth:
        _check_labels(section, truth)
    return section


def _truth(reader: Reader, label_file: Path | None) -> TruePaths | None:
    name, note, ignore = (
        reader.name_in_labels("people"),
        reader.feedback.warn,
        reader.request.ignore,
    )
    ignored = read_areas(ignore, name) if ignore else NO_AREAS
    if label_file:
        return TruePaths(printable(label_file), read_places(label_file, name, note), ignored)
    if topic := reader.topic("truth/people"):
        places = (
            (table.stamp_ns / NS, *place)
            for table in read_tables(reader.bag, topic, _COLUMNS, note)
            for place in table.rows[list(_COLUMNS)].tolist() or [_NOBODY]
        )
        return TruePaths(topic, places, ignored)
    if ignore:
        note(f"{reader.path} has no labels of people, so --ignore has no effect on it")
    return None


class _Comparison:
    """Scores our tracker and the baselines on one time axis, against one truth."""

    def __init__(self, reader: Reader, truth: TruePaths | None) -> None:
        scoring = reader.request.scoring
        self._reader = reader
        self._truth = truth
        self._baselines = {name: make() for name, make in BASELINES.items() if scoring.baselines}
        self._scores = {name: TrackScore(truth, scoring) for name in (OURS, *self._baselines)}
        self._section = PeopleSection("people", printable(reader.path), scores=self._scores)
        self._note = self._section.notes.append
        self._sensors: dict[str, None] = {}  # a set that keeps its order
        self._start_ns: int | None = None
        self._end_s = 0.0

    def run_tracker(self) -> None:
        self._section.about["boxes"] = "a new run"
        for step in self._reader.tracks():
            if step.tracker.advanced:
                self._scores[OURS].add(self._seconds(step.tracker.stamp_ns), step.tracks)
            self._run_baselines(step.frame)

    def read_recorded(self) -> None:
        bag, feedback = self._reader.bag, self._reader.feedback
        topic = self._section.about["boxes"] = self._reader.topic("tracks")
        input_frames = 0
        frame_ids = set()
        try:
            for frame in self._reader.people.read(bag, feedback):
                self._run_baselines(frame)
                input_frames += 1
                frame_ids.add(frame.frame_id)
        except InputError as error:
            self._leave_out_baselines(str(error))
        for rows, stamp_ns, frame_id in read_tables(bag, topic, _COLUMNS, feedback.warn):
            self._scores[OURS].add(self._seconds(stamp_ns), rows)
            if frame_ids and frame_id not in frame_ids:
                self._leave_out_baselines(
                    f"the node's boxes are in {frame_id!r} and the skeletons in"
                    f" {min(frame_ids)!r}; give the node's mount and frame settings"
                )
        if bag.counts[topic] < input_frames and len(self._sensors) == 1:
            self._note(f"The bag has tracks for {bag.counts[topic]} of {input_frames} frames.")

    def finish(self) -> PeopleSection:
        section, ours = self._section, self._scores[OURS]
        section.methods = {name: score.finish(self._end_s) for name, score in self._scores.items()}
        section.about["truth"] = self._truth.source if self._truth else None
        section.about |= {"frames": ours.frames, "duration_s": self._end_s}
        if ours.out_of_order:
            self._note(
                f"{ours.out_of_order} frames are stamped before an earlier one, as in a looping"
                " bag, and are not scored."
            )
        if len(self._sensors) > 1 and self._baselines:
            self._note(f"The baselines see only the first sensor, {next(iter(self._sensors))}.")
        return section

    def _seconds(self, stamp_ns: int) -> float:
        """Return a stamp as seconds from the first one. The first also sets the labels' clock."""
        if self._start_ns is None:
            self._start_ns = stamp_ns
            truth, start_s = self._truth, stamp_ns / NS
            if truth and truth.last_s < start_s and truth.first_s < start_s / 100:
                self._note("The labels' times are counted from the first frame.")
            elif truth:
                truth.origin_s = start_s
        time_s = (stamp_ns - self._start_ns) / NS
        self._end_s = max(self._end_s, time_s)
        return time_s

    def _run_baselines(self, frame: People) -> None:
        """Give the baselines the frames of the first sensor, since they cannot join several."""
        self._sensors.setdefault(frame.sensor)
        time_s = self._seconds(frame.stamp_ns)
        for name, baseline in self._baselines.items():
            if frame.sensor == next(iter(self._sensors)) and time_s > self._scores[name].last_s:
                self._scores[name].add(time_s, baseline.update(frame))

    def _leave_out_baselines(self, reason: str) -> None:
        if self._baselines:
            self._note(f"No baselines: {reason}.")
        for name in self._baselines:
            del self._scores[name]
        self._baselines = {}


def _check_labels(section: PeopleSection, truth: TruePaths) -> None:
    """Refuse labels of another time. Add a note where the labels fit the recording badly."""
    (first_s, last_s), end_s, note = truth.span_s, section.about["duration_s"], section.notes.append
    if last_s < 0 or first_s > end_s:
        raise InputError(
            f"{truth.source} runs from t = {truth.first_s:.2f} to {truth.last_s:.2f}, and"
            f" {section.recording} from {truth.origin_s:.2f} to {truth.origin_s + end_s:.2f};"
            " give labels in seconds, on its clock"
        )
    if max(abs(first_s), abs(last_s - end_s)) > 1:
        note(
            f"The labels run from {round(first_s, 1) + 0:.1f} to {last_s:.1f} s and the frames"
            f" from 0 to {end_s:.1f} s. Only the time that both cover is scored."
        )
    far_off = [
        name
        for name, score in section.scores.items()
        if score.mot and score.mot.success_curve[-1] < _MIN_MATCHED_PERCENT
    ]
    if far_off:
        note(
            f"Few people are near a box of {' or '.join(far_off)}. Check that the labels are"
            " in metres, in the boxes' frame and on their clock."
        )
    if len(truth.ignored):
        section.about["ignored_areas"] = len(truth.ignored)
    if not truth.has_ids:
        note(
            "The labels have no ids, so MOTA, IDF1 and switches are left out, and only"
            f" the {section.scores[OURS].scored_frames} labelled times are scored."
        )
