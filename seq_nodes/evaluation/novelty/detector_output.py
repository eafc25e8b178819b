"""The detector's scores and events for a recording: from a new run, or as its node sent them."""

import math

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.event_tables import Announcement, Row, event_table
from seq_nodes.evaluation.novelty.replay import detections_in
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.report.downsample import FrameSample, Timeline
from seq_nodes.novelty import Detector, DetectorSettings
from seq_nodes.recordings.bags.reader import Topics
from seq_nodes.recordings.bags.recorded import own_topic, read_statuses, read_tables
from seq_nodes.recordings.inputs import read_segments
from seq_nodes.streams import NS, Array

SERIES = ("log_prob", "threshold", "drift")
"""The columns of `DetectorOutput.trace`. A column that the scores lack is NaN."""
_SENSITIVITIES = {
    "false_events_per_hour": (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
    "alpha": (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0),
}
_BLOCK_MESSAGES = 200
_SAMPLED_FRAMES = 2**17


class DetectorOutput:
    """The events, and the scores in a downsampled form. Times are seconds from `start_ns`."""

    def __init__(self) -> None:
        self.topic = ""
        """The topic of the recorded scores. It is empty for a new run."""
        self.start_ns: int | None = None
        """The time of the first sample. Without raw audio, it is the time of the first score."""
        self.why_no_audio = ""
        """It is empty if the raw audio can be read."""
        self.events: list[Row] = []
        self.sensitivity_name = ""
        self.events_by_sensitivity: dict[float, list[Row]] = {}
        """In a new run, the events at several values of the setting `sensitivity_name`."""
        self.trace = Timeline(len(SERIES), 0.02)
        self.sample = FrameSample(3, _SAMPLED_FRAMES)
        """Rows of a frame's number, the time of its middle, and its log-probability."""
        self.frames = 0
        self.jumps_s: list[list[float]] = []
        """The times before and after each jump of over a second, forwards or backwards."""
        self.first_s = math.inf
        self.end_s = 0.0
        self.scored_s = 0.0
        self._last_s = math.nan
        self._frame_s = 0.01
        self._block: list[Array] = []

    def add_scores(self, scores: Array) -> None:
        if not len(scores):
            return
        table = np.full((len(scores), 1 + len(SERIES)), np.nan)
        for column, name in enumerate(("time", *SERIES)):
            if name in (scores.dtype.names or ()):
                table[:, column] = scores[name]
        if len(self._block) == _BLOCK_MESSAGES:
            self._downsample_block()
        self._block.append(table)

    def finish(self, reader: Reader, announcements: list[Announcement]) -> None:
        """Take the events, after the last scores."""
        if not self._block:
            raise InputError(f"{reader.path} is too short to be scored; record more")
        self._downsample_block()
        self.scored_s = self.frames * self._frame_s
        self.events = event_table(announcements, self.start_ns or 0, self.end_s)

    def _downsample_block(self) -> None:
        table = np.concatenate(self._block)
        table[np.isinf(table)] = np.nan
        self._block = []
        if self.start_ns is None:
            self.start_ns = round(table[0, 0] * NS)
        times = table[:, 0] - self.start_ns / NS
        steps = np.diff(times, prepend=self._last_s)
        if len(forward := steps[(steps > 0) & (steps < 1)]):
            self._frame_s = float(np.median(forward))
        self.jumps_s += np.column_stack([times - steps, times])[abs(steps) > 1].tolist()
        self.trace.add(times, table[:, 1:])
        numbers = self.frames + np.arange(len(times))
        self.sample.add(np.column_stack([numbers, times + self._frame_s / 2, table[:, 1]]))
        self.frames += len(times)
        self._last_s = times[-1]
        self.first_s = min(self.first_s, float(times.min()))
        self.end_s = max(self.end_s, float(times.max()) + self._frame_s)


def run_detector(reader: Reader, sweep: bool) -> DetectorOutput:
    """Run the detector once. With `sweep`, also make events at several other sensitivities."""
    request = reader.request
    model, settings = request.novelty_model, request.detector
    name = "alpha" if model and model.preset.name == "paper" else "false_events_per_hour"
    values = sorted({*_SENSITIVITIES[name], getattr(settings, name)}) if sweep else []
    alternatives = [DetectorSettings.pick(vars(settings) | {name: value}) for value in values]
    detector = Detector(model, settings, alternatives)

    output = DetectorOutput()
    announced: list[list[Announcement]] = [[] for _ in range(1 + len(values))]
    for start_ns, _, detection in detections_in(
        reader.recording, detector, request.audio, reader.audio_topic, reader.feedback
    ):
        output.start_ns = start_ns
        output.add_scores(detection.scores)
        news = [detection.events, *detection.alternative_events]
        for earlier, events in zip(announced, news, strict=True):
            earlier += map(vars, events)
    output.finish(reader, announced[0])
    output.sensitivity_name = name
    for value, each in zip(values, announced[1:], strict=True):
        output.events_by_sensitivity[value] = event_table(each, start_ns, output.end_s)
    return output


def read_recorded(reader: Reader, scores_bag: Topics) -> DetectorOutput:
    """Read what the node published. `scores_bag` is the reader's bag, or a sample of it."""
    output, note = DetectorOutput(), reader.feedback.warn
    output.topic = reader.topic("scores")
    try:
        segments = read_segments(reader.recording, reader.request.audio, reader.audio_topic, note)
        output.start_ns = next(segments).sound.stamp_ns
    except InputError as error:
        expected = "audio" in reader.inputs
        output.why_no_audio = str(error) if expected else "the bag holds no raw audio"
    for table in read_tables(scores_bag, output.topic, ("time",), note):
        output.add_scores(table.rows)
    topic = own_topic(reader.bag, "events", output.topic.removesuffix("scores"))
    required = dict.fromkeys(("event_id", "onset_ns", "offset_ns"), int)
    output.finish(reader, [*read_statuses(reader.bag, topic, note, **required)] if topic else [])
    return output
