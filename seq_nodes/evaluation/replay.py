"""What the nodes would have published for a recording, at the speed of the processor."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import Recording, read_audio, read_skeletons
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.streams import NS, Array, Skeletons

if TYPE_CHECKING:  # a verb loads only the model that it runs
    from seq_nodes.novelty import Detection, DetectorSettings, NoveltyModel
    from seq_nodes.tracker import TrackerModel, TrackerSettings

_log = logging.getLogger(__name__)


def tracks_in(
    path: Recording,
    model: "TrackerModel",
    settings: "TrackerSettings",
    source: SkeletonInput,
    topic: str = "",
) -> Iterator[tuple[Skeletons, Array]]:
    """Each frame and its tracks. A frame that the tracker refuses is dropped, as in the node."""
    from seq_nodes.tracker import Tracker

    drops, taken = Drops(path), 0
    with Tracker(model, settings, lockstep=True) as tracker:
        for skeletons in read_skeletons(path, source, topic):
            with drops:
                tracks = tracker.update(skeletons)
                taken += 1
                yield skeletons, tracks
    if taken == 1 < drops.count:
        raise InputError(f"{path}: {drops.cause}")
    drops.report(usable=taken > 0)


def detections_in(
    path: Recording,
    model: "NoveltyModel",
    settings: "DetectorSettings",
    source: AudioInput,
    topic: str = "",
) -> Iterator[tuple[int, "Detection"]]:
    """The time of the first sample, with each result in turn. A bag's mute topic is honoured."""
    from seq_nodes.novelty import Detector

    detector, drops, start_ns = Detector(model, settings), Drops(path), None
    fault, checked_ns = "", 0
    for sound, muted in read_audio(path, source, topic):
        with drops:
            detector.muted = muted
            detection = detector.update(sound)
            start_ns = sound.stamp_ns if start_ns is None else start_ns
            yield start_ns, detection
        if not fault and abs(sound.stamp_ns - checked_ns) >= NS:  # as often as a node reports
            fault, checked_ns = str(detector.health()["fault"]), sound.stamp_ns
    if fault := fault or str(detector.health()["fault"]):
        _log.warning("%s: %s", path, fault)
    drops.report(usable=start_ns is not None)
    yield start_ns or 0, detector.flush("end_of_input")
