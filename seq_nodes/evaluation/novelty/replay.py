"""Running the detector on a recording, as fast as possible, with the results of its node."""

from collections.abc import Iterator
from typing import NamedTuple

from seq_nodes.errors import EmptyResultError
from seq_nodes.evaluation.feedback import LOGGED, Feedback
from seq_nodes.novelty import Context, Detection, Detector, Heard, Mute
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import Recording, read_segments
from seq_nodes.sources.audio.channel_check import ChannelCheck
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.streams import NS, Sound

_CHECK_NS = NS  # as often as a node reports its health
_MAX_CHANNEL_WARNINGS = 3


class Step(NamedTuple):
    """One piece of a recording's audio, and the detector's result for it."""

    start_ns: int
    """The time of the recording's first sample."""
    sound: Sound | None
    """None for muted sound, and at the end."""
    detection: Detection


def heard_in(
    recording: Recording, source: AudioInput, topic: str = "", feedback: Feedback = LOGGED
) -> Iterator[Heard]:
    """Yield a recording's sounds, with each change of its mute and context topics."""
    muted = False
    context = ""
    heard_s = 0.0
    muted_s = 0.0
    channels = ChannelCheck()
    warnings: set[str] = set()
    for segment in read_segments(recording, source, topic, feedback.warn):
        sound = segment.sound
        if segment.muted != muted:
            muted = segment.muted
            yield Mute(muted, sound.stamp_ns)
        if segment.context != context:
            context = segment.context
            yield Context(context, sound.stamp_ns)
        warning = channels.hear(sound.samples, sound.rate_hz)
        if warning and warning not in warnings and len(warnings) < _MAX_CHANNEL_WARNINGS:
            warnings.add(warning)
            feedback.warn(f"{recording}: {warning}")
        yield sound
        length_s = len(sound.samples) / sound.rate_hz
        heard_s += length_s
        muted_s += length_s if muted else 0
        feedback.progress(None, f"{heard_s:.0f} s of audio")
    if muted_s:
        feedback.warn(f"{recording}: {muted_s:.1f} of its {heard_s:.1f} s are muted")


def detections_in(
    recording: Recording,
    detector: Detector,
    source: AudioInput,
    topic: str = "",
    feedback: Feedback = LOGGED,
) -> Iterator[Step]:
    """Yield the detector's result for each sound. Warn of audio that it could not judge."""
    drops = Drops(recording, feedback.warn)
    start_ns = None
    muted = False
    fault = ""
    checked_ns = 0
    scored_frames = 0
    for heard in heard_in(recording, source, topic, feedback):
        with drops:
            detection = detector.update(heard)
            if isinstance(heard, Mute):
                muted = heard.muted
            elif isinstance(heard, Sound):
                start_ns = heard.stamp_ns if start_ns is None else start_ns
                scored_frames += len(detection.scores)
                if not fault and abs(heard.stamp_ns - checked_ns) >= _CHECK_NS:
                    fault = _fault(detector)
                    checked_ns = heard.stamp_ns
                yield Step(start_ns, None if muted else heard, detection)
    drops.report(usable=start_ns is not None)
    if fault := fault or _fault(detector):
        feedback.warn(f"{recording}: {fault}")
    last = detector.flush("end_of_input")
    _report_unjudged(recording, detector, scored_frames + len(last.scores), feedback)
    yield Step(start_ns or 0, None, last)


def _fault(detector: Detector) -> str:
    return next(iter(detector.health().errors), "")


def _report_unjudged(
    recording: Recording, detector: Detector, scored_frames: int, feedback: Feedback
) -> None:
    health = detector.health()
    listened_s = float(health["unscored_s"])
    if detector.model.contexts:
        reason = f"the model lacks the context {', '.join(map(repr, detector.learners))}"
    else:
        reason = "there is no model"
    if not scored_frames and listened_s:
        raise EmptyResultError(
            f"{recording} ends before the detector has learnt its normal sound, since {reason};"
            " give one from `seq-nodes train novelty`, or over 30 s of unmuted audio"
        )
    if not scored_frames:
        raise EmptyResultError(f"{recording} is too short to be scored; record more")
    if listened_s:
        feedback.warn(
            f"{recording}: {reason}, so {listened_s:.0f} s were taken as normal and not judged"
        )
    if health["gaps"]:
        feedback.warn(f"{recording}: the audio has {health['gaps']} gap(s)")
