"""Evaluating the tracker on one recording."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.replay import tracks_in
from seq_nodes.evaluation.report.section import OURS, Section
from seq_nodes.evaluation.settings import Request
from seq_nodes.evaluation.tracking.baselines import BASELINES
from seq_nodes.evaluation.tracking.track_score import TrackScore
from seq_nodes.evaluation.tracking.true_paths import TruePaths
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.recorded import own_topic, read_tables
from seq_nodes.recordings.files.tables import read_places
from seq_nodes.recordings.inputs import Recording, read_skeletons
from seq_nodes.streams import NS, Skeletons
from seq_nodes.tracker import TrackerModel

_COLUMNS = ("id", "x", "y")


@dataclass
class PeopleSection(Section):
    scores: dict[str, TrackScore] = field(default_factory=dict)


def evaluate_people(recording: Recording, labels: Path | None, request: Request) -> PeopleSection:
    truth = _truth(recording, labels, request.scoring.namespace)
    with closing(truth) if truth else nullcontext():
        trial = _Trial(PeopleSection("people", str(recording)), truth, request)
        if isinstance(recording, Bag) and request.scoring.recorded:
            trial.read_recorded(recording)
        else:
            trial.run_again(recording)
        return trial.conclude()


def _truth(recording: Recording, labels: Path | None, namespace: str) -> TruePaths | None:
    if labels:
        return TruePaths(str(labels), read_places(labels))
    if isinstance(recording, Bag) and (topic := own_topic(recording, "truth/people", namespace)):
        return TruePaths(topic, _places_in(recording, topic))
    return None


def _places_in(bag: Bag, topic: str) -> Iterator[Sequence[float]]:
    for rows, stamp_ns, _ in read_tables(bag, topic, _COLUMNS):
        for place in rows[list(_COLUMNS)].tolist() or [(0, math.nan, math.nan)]:
            yield stamp_ns / NS, *place


class _Trial:
    """Our tracker and the baselines, on one time axis and against one truth."""

    def __init__(self, section: PeopleSection, truth: TruePaths | None, request: Request) -> None:
        self._section, self._truth, self._request = section, truth, request
        wanted = BASELINES if request.scoring.baselines else {}
        self._scores = section.scores
        self._scores |= {name: TrackScore(truth, request.scoring) for name in (OURS, *wanted)}
        self._baselines = {name: make() for name, make in wanted.items()}
        self._start_ns: int | None = None
        self._end_s = 0.0

    def run_again(self, recording: Recording) -> None:
        request = self._request
        model = request.tracker_model or TrackerModel.load()
        self._section.about["boxes"] = "a new run"
        topic = request.topic(recording, "skeletons")
        for seen, tracks in tracks_in(recording, model, request.tracker, request.skeletons, topic):
            self._scores[OURS].add(self._seconds(seen.stamp_ns), tracks)
            self._show_baselines(seen)

    def read_recorded(self, bag: Bag) -> None:
        request, notes = self._request, self._section.notes
        topic = self._section.about["boxes"] = own_topic(bag, "tracks", request.scoring.namespace)
        sent, frames = 0, set()
        try:
            for seen in read_skeletons(bag, request.skeletons, request.topic(bag, "skeletons")):
                self._show_baselines(seen)
                sent += 1
                frames.add(seen.frame_id)
        except InputError as error:
            self._leave_out_baselines(str(error))
        for rows, stamp_ns, frame_id in read_tables(bag, topic, _COLUMNS):
            self._scores[OURS].add(self._seconds(stamp_ns), rows)
            if frames and frame_id not in frames:
                self._leave_out_baselines(
                    f"the node's boxes are in {frame_id!r} and the skeletons in {min(frames)!r};"
                    " give the node's mount and frame settings"
                )
        if bag.counts[topic] < sent:
            notes.append(f"The bag has tracks for {bag.counts[topic]} of {sent} skeleton frames.")

    def conclude(self) -> PeopleSection:
        section, ours = self._section, self._scores[OURS]
        section.methods = {name: score.finish(self._end_s) for name, score in self._scores.items()}
        section.about |= {
            "truth": self._truth.source if self._truth else None,
            "frames": ours.frames,
            "duration_s": self._end_s,
        }
        if ours.out_of_order:
            section.notes.append(
                f"{ours.out_of_order} frames are stamped before an earlier one, as in a looping"
                " bag, and are not scored."
            )
        if self._truth:
            self._check_coverage(self._truth)
        return section

    def _seconds(self, stamp_ns: int) -> float:
        if self._start_ns is None:
            self._start_ns = stamp_ns
            if self._truth:
                self._align(self._truth, stamp_ns / NS)
        time_s = (stamp_ns - self._start_ns) / NS
        self._end_s = max(self._end_s, time_s)
        return time_s

    def _align(self, truth: TruePaths, start_s: float) -> None:
        if truth.last_s < start_s and truth.first_s < start_s / 100:
            self._section.notes.append("The labels' times are counted from the first frame.")
        else:
            truth.origin_s = start_s

    def _show_baselines(self, seen: Skeletons) -> None:
        time_s = self._seconds(seen.stamp_ns)
        for name, baseline in self._baselines.items():
            if time_s > self._scores[name].last_s:
                self._scores[name].add(time_s, baseline.update(seen))

    def _leave_out_baselines(self, reason: str) -> None:
        if self._baselines:
            self._section.notes.append(f"No baselines: {reason}.")
        for name in self._baselines:
            del self._scores[name]
        self._baselines = {}

    def _check_coverage(self, truth: TruePaths) -> None:
        (first_s, last_s), notes = truth.span_s, self._section.notes
        if last_s < 0 or first_s > self._end_s:
            raise InputError(
                f"{truth.source} runs from t = {truth.first_s:.2f} to {truth.last_s:.2f}, and"
                f" {self._section.recording} from {truth.origin_s:.2f} to"
                f" {truth.origin_s + self._end_s:.2f}; give labels in seconds, on its clock"
            )
        if max(abs(first_s), abs(last_s - self._end_s)) > 1:
            notes.append(
                f"The labels run from {round(first_s, 1) + 0:.1f} to {last_s:.1f} s and the frames"
                f" from 0 to {self._end_s:.1f} s. Only the time that both cover is scored."
            )
        mots = {name: score.mot for name, score in self._scores.items() if score.mot}
        if lost := [name for name, mot in mots.items() if mot.success_curve[-1] < 20]:
            notes.append(
                f"Few people are near a box of {' or '.join(lost)}. Check that the labels are in"
                " metres, in the boxes' frame and on their clock."
            )
