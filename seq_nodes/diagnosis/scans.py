"""Checking a source of raw scans, with the decoder and the extractor that the node has."""

import itertools
from collections import defaultdict

import numpy as np

from seq_nodes.diagnosis.checkup import MAX_DROPPED_SHARE, Checkup
from seq_nodes.diagnosis.frames import check_frames
from seq_nodes.diagnosis.timing import check_timing
from seq_nodes.errors import InputError
from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.recordings.bags.reader import Recording, Topics
from seq_nodes.recordings.inputs import scans_through
from seq_nodes.sources.scans import SEVERAL_SENSORS, ScanDecoder
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import NS

_MAX_SCANS = 100
_MESSAGES_FOR_FRAME_IDS = 40


def check_scans(
    checkup: Checkup, recording: Recording, given: SkeletonInput, lidar: LidarSettings
) -> None:
    """Run the extractor on the first scans."""
    if isinstance(recording, Topics):
        first = itertools.islice(recording.messages([checkup.topic]), _MESSAGES_FOR_FRAME_IDS)
        frame_ids = [message.header.frame_id for _, _, message in first]
        check_frames(checkup, recording, frame_ids, given)
    decoder = ScanDecoder(checkup.settings(given))
    extractors: dict[str, Extractor] = defaultdict(lambda: Extractor(lidar))
    drops = checkup.drops(recording)
    scans = scans_through(decoder, recording, checkup.topic, drops)
    sizes, frames, fault = [], [], ""
    for scan in itertools.islice(scans, _MAX_SCANS):
        sizes.append(len(scan.points))
        dropped = drops.count
        with drops:
            frames.append(extractors[scan.sensor].update(scan))
        fault = drops.latest if drops.count > dropped else ""
    _describe(checkup, decoder, sizes)
    if not frames or (fault and drops.count > len(frames)):
        raise InputError(drops.cause or "it has no scans; record some")
    drops.report(usable=True)
    if fault or drops.count > MAX_DROPPED_SHARE * len(sizes):
        checkup.problems.append(f"only {len(frames)} scans can be used: {fault or drops.cause}")
    check_timing(checkup, [(frame.sensor, frame.stamp_ns) for frame in frames])
    if len(extractors) > 1:
        checkup.problems.append(SEVERAL_SENSORS)

    extractor = extractors[frames[0].sensor]
    health = extractor.health()
    checkup.problems += (decoder.health() + health).causes
    if not health.causes:
        checkup.facts["floor"] = (
            f"{health['sensor_height_m']} m under the sensor, tilted {health['tilt_deg']} degrees"
        )
    most = max(len(frame.joints) for frame in frames)
    checkup.facts["people"] = f"up to {most}, in {len(frames)} scans"
    checkup.facts["results in"] = frames[-1].frame_id


def _describe(checkup: Checkup, decoder: ScanDecoder, sizes: list[int]) -> None:
    if sizes:
        parts = decoder.messages_a_scan
        gathered = f", gathered from {parts} messages" if parts > 1 else ""
        checkup.facts["points"] = f"{np.median(sizes):.0f} a scan{gathered}"
    if origins := [ray for (_, own), ray in decoder.placement.ray_frames.items() if ray != own]:
        checkup.facts["rays from"] = ", ".join(origins)
    if offset_ns := decoder.clock_offset_ns:
        checkup.facts["clock"] = f"the sensor's own, to which {offset_ns / NS:.1f} s are added"
