"""What the detector node would have published for a recording, at the speed of the processor."""

from collections.abc import Iterator

from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import LOGGED, Feedback
from seq_nodes.novelty import Detection, Detector
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import Recording, read_segments
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.streams import NS


def detections_in(
    recording: Recording,
    detector: Detector,
    source: AudioInput,
    topic: str = "",
    feedback: Feedback = LOGGED,
) -> Iterator[tuple[int, Detection]]:
    """Yield the time of the first sample with each result. A bag's mute topic is followed."""
    drops = Drops(recording, feedback.warn)
    start_ns = None
    fault = ""
    checked_ns = 0
    scored = 0
    for sound, muted, _ in read_segments(recording, source, topic, feedback.warn):
        with drops:
            detector.muted = muted
            detection = detector.update(sound)
            start_ns = sound.stamp_ns if start_ns is None else start_ns
            scored += len(detection.scores)
            yield start_ns, detection
        if not fault and abs(sound.stamp_ns - checked_ns) >= NS:  # as often as a node reports
            fault = str(detector.health()["fault"])
            checked_ns = sound.stamp_ns
    if fault := fault or str(detector.health()["fault"]):
        feedback.warn(f"{recording}: {fault}")
    drops.report(usable=start_ns is not None)
    last = detector.flush("end_of_input")
    if not scored + len(last.scores):
        raise InputError(f"{recording} is too short to be scored, or all muted; record more")
    yield start_ns or 0, last
