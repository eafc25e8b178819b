"""What the detector made of a recording: from a new run, or as its node published it."""

from dataclasses import replace
from typing import Any

import numpy as np

from seq_nodes.evaluation.replay import detections_in
from seq_nodes.evaluation.report.downsample import Thinned, Timeline
from seq_nodes.evaluation.settings import Request
from seq_nodes.novelty import Event, NoveltyModel, sweep
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.recorded import own_topic, read_statuses, read_tables
from seq_nodes.recordings.inputs import Recording, read_sounds
from seq_nodes.streams import NS, Array

_COLUMNS = ("time", "log_prob", "threshold")
_EVENT_KEYS = {
    "event_id": int, "phase": str, "onset_ns": int, "offset_ns": int, "min_log_prob": float,
    "mean_log_prob": float, "threshold": float, "end_reason": str,
}  # fmt: skip
_SENSITIVITIES = {
    "false_events_per_hour": (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
    "alpha": (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0),
}
_BATCH = 2048
_SAMPLED_FRAMES = 2**17


class Findings:
    """Events, and digests of the scores. Times are seconds from `start_ns`."""

    def __init__(self, start_ns: int | None = None) -> None:
        """With no start given, the first score marks it."""
        self.start_ns = start_ns
        self.events: list[Event] = []
        self.trace = Timeline(2, 0.02)
        """Log-probability and threshold."""
        self.sample = Thinned(3, _SAMPLED_FRAMES)
        """Rows of frame, the time of its middle, and log-probability."""
        self.frames = self.rewinds = 0
        self.heard_s = self.end_s = 0.0
        self._last_s = -np.inf
        self._step_s = 0.01
        self._waiting: list[Array] = []

    def seconds(self, stamp_ns: int) -> float:
        return (stamp_ns - (self.start_ns or 0)) / NS

    def spans(self, events: list[Event]) -> Array:
        pairs = [(self.seconds(e.onset_ns), self.seconds(e.offset_ns)) for e in events]
        return np.array(pairs).reshape(-1, 2)

    def add_scores(self, scores: Array) -> None:
        if len(scores):
            self._waiting.append(np.array([scores[name] for name in _COLUMNS], float))
        if len(self._waiting) >= _BATCH or len(scores) > 100:
            self._digest()

    def add_event(self, event: Event) -> None:
        """An end takes the place of its onset."""
        last = self.events[-1] if self.events else None
        if last and (last.phase, event.phase, last.event_id) == ("onset", "end", event.event_id):
            self.events.pop()
        self.events.append(event)

    def finish(self) -> None:
        self._digest()
        self.heard_s = self.frames * self._step_s
        if self.events and (last := self.events[-1]).phase == "onset":
            end_ns = max((self.start_ns or 0) + round(self.end_s * NS), last.offset_ns)
            self.events[-1] = replace(last, offset_ns=end_ns, end_reason="end_of_recording")

    def _digest(self) -> None:
        if not self._waiting:
            return
        table, self._waiting = np.concatenate(self._waiting, axis=1).T, []
        self.start_ns = round(table[0, 0] * NS) if self.start_ns is None else self.start_ns
        times = table[:, 0] - self.start_ns / NS
        steps = np.diff(times, prepend=self._last_s)
        if len(forward := steps[(steps > 0) & (steps < 1)]):
            self._step_s = float(np.median(forward))
        self.rewinds += int((steps < -1).sum())
        self.trace.add(times, table[:, 1:])
        numbers, middles = self.frames + np.arange(len(times)), times + self._step_s / 2
        self.sample.add(np.column_stack([numbers, middles, table[:, 1]]))
        self.frames, self._last_s = self.frames + len(times), times[-1]
        self.end_s = max(self.end_s, float(times.max()) + self._step_s)


def run_again(recording: Recording, model: NoveltyModel, request: Request) -> Findings:
    findings, topic = Findings(), request.topic(recording, "audio")
    detections = detections_in(recording, model, request.detector, request.audio, topic)
    for findings.start_ns, detection in detections:
        findings.add_scores(detection.scores)
        for event in detection.events:
            findings.add_event(event)
    findings.finish()
    return findings


def read_recorded(bag: Bag, start_ns: int | None, namespace: str) -> Findings:
    findings, scores = Findings(start_ns), own_topic(bag, "scores", namespace)
    for table in read_tables(bag, scores, _COLUMNS):
        findings.add_scores(table.rows)
    events = own_topic(bag, "events", scores.removesuffix("scores"))
    values: list[dict[str, Any]] = read_statuses(bag, events, **_EVENT_KEYS) if events else []
    for event in values:
        findings.add_event(Event(**event))
    findings.finish()
    return findings


def swept_events(
    recording: Recording, model: NoveltyModel, request: Request
) -> tuple[str, dict[float, list[Event]]]:
    """The name of the model's sensitivity setting, and the events at several of its values."""
    name = "alpha" if model.preset.name == "paper" else "false_events_per_hour"
    values = sorted({*_SENSITIVITIES[name], getattr(request.detector, name)})
    settings = [replace(request.detector, **{name: value}) for value in values]
    sounds = read_sounds(recording, request.audio, request.topic(recording, "audio"))
    return name, dict(zip(values, sweep(model, sounds, settings), strict=True))
