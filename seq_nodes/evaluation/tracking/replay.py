"""Running the tracker on a recording, as fast as possible, with the results of its node."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from seq_nodes.errors import EmptyResultError
from seq_nodes.evaluation.feedback import LOGGED, Feedback
from seq_nodes.evaluation.tracking.people_input import People, PeopleInput, head_count
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import Recording
from seq_nodes.streams import NS, Array
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings

_FRAMES_A_CHECK = 20
_ENOUGH_FRAMES = 20
_MIN_BOXED_SHARE = 0.5
_SLOW_STEP_S = 0.5


class Step(NamedTuple):
    """One frame of one sensor, and the tracker's result for it."""

    frame: People
    tracks: Array
    tracker: Tracker
    """Tells the time of the tracks, whether it has advanced, and the predicted paths."""


def tracks_in(
    recording: Recording,
    model: TrackerModel,
    settings: TrackerSettings,
    people: PeopleInput,
    feedback: Feedback = LOGGED,
) -> Iterator[Step]:
    """Yield each frame and its tracks. A refused frame is dropped, as it is in the node."""
    drops = Drops(recording, feedback.warn)
    tally = _Tally()
    fault = ""
    if not settings.reference_sensor:
        settings = replace(settings, reference_sensor=people.first_topic)
    with Tracker(model, settings, lockstep=True) as tracker:
        for frame in people.read(recording, feedback):
            with drops:
                tracks = tracker.update(frame)
                tally.add(frame, tracks)
                yield Step(frame, tracks, tracker)
            if not fault and tally.frames % _FRAMES_A_CHECK == 0:
                fault = tracker.health().message
        if fault := fault or tracker.health().message:
            feedback.warn(f"{recording}: {fault}")
        if resets := tracker.health()["time_resets"]:
            feedback.warn(f"{recording}: time goes back {resets} time(s), which may end tracks")
    drops.report(usable=tally.frames > min(drops.count, 1))
    tally.report(recording, feedback)


@dataclass
class _Tally:
    """Counts frames, to say why a recording gave few boxes or none."""

    frames: int = 0
    with_people: int = 0
    with_boxes: int = 0
    slow_steps: int = 0
    last_ns: int = 0

    def add(self, frame: People, tracks: Array) -> None:
        if self.frames and frame.stamp_ns - self.last_ns > _SLOW_STEP_S * NS:
            self.slow_steps += 1
        self.frames += 1
        self.with_people += head_count(frame) > 0
        self.with_boxes += len(tracks) > 0
        self.last_ns = frame.stamp_ns

    def report(self, recording: Recording, feedback: Feedback) -> None:
        """Warn if the boxes are few. Raise if people are there all the time, and get none."""
        if not self.with_people:
            feedback.warn(f"{recording}: nobody is in its {self.frames} frames")
        elif self.with_boxes < _MIN_BOXED_SHARE * self.with_people:
            text = (
                f"{recording}: {self.with_people} frames have people, and {self.with_boxes} have"
                f" boxes; {self._likely_cause()}"
            )
            if not self.with_boxes and self.with_people >= max(_ENOUGH_FRAMES, self.frames / 2):
                raise EmptyResultError(text)
            feedback.warn(text)

    def _likely_cause(self) -> str:
        if self.slow_steps > self.frames / 2:
            return f"its frames are over {_SLOW_STEP_S} s apart, so check the unit of its times"
        if self.with_people < max(_ENOUGH_FRAMES, self.frames / 2):
            return "they are seen too briefly to get an id, so record longer or lower confirm_s"
        return "check the units of length and time, min_joints and confirm_s, or run `doctor` on it"
