"""Checking a source of raw scans: whether the extractor finds its floor and its people."""

import numpy as np

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.diagnosis.excerpt import excerpt
from seq_nodes.diagnosis.frames import check_frames, propose_display_frame
from seq_nodes.diagnosis.people import with_arguments
from seq_nodes.diagnosis.timing import check_timing
from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.recordings.bags.reader import Topics
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import read_scans
from seq_nodes.sources.settings import SkeletonInput

_MAX_SCANS = 40
_MAX_SECONDS = 60
_MAX_DROPPED_SHARE = 0.1


def check_scans(checkup: Checkup, bag: Topics, given: SkeletonInput, lidar: LidarSettings) -> None:
    """Run the extractor on the first scans."""
    sample = excerpt(bag, checkup.topic, _MAX_SECONDS, _MAX_SCANS)
    frame_ids = [message.header.frame_id for _, _, message in sample.messages([checkup.topic])]
    check_frames(checkup, bag, sample, frame_ids, given)
    settings = with_arguments(given, checkup.arguments)
    scans = list(read_scans(sample, settings, checkup.topic, checkup.notes.append))
    checkup.facts["points"] = f"{np.median([len(scan.points) for scan in scans]):.0f} a scan"
    check_timing(checkup, [(scan.sensor, scan.stamp_ns) for scan in scans])

    extractors = {scan.sensor: Extractor(lidar) for scan in scans}
    drops = Drops(sample, checkup.notes.append)
    frames = []
    for scan in scans:
        with drops:
            frames.append(extractors[scan.sensor].update(scan))
    drops.report(usable=bool(frames))
    if len(frames) < (1 - _MAX_DROPPED_SHARE) * len(frame_ids):
        checkup.problems.append(
            f"only {len(frames)} of {len(frame_ids)} scans can be used; see the note"
        )

    extractor = extractors[frames[0].sensor]
    health = extractor.health()
    if extractor.warning:
        checkup.problems.append(extractor.warning)
    else:
        checkup.facts["floor"] = (
            f"{health['sensor_height_m']} m under the sensor, tilted {health['tilt_deg']} degrees"
        )
    if "fixed_frame" in str(health["background"]):
        checkup.problems.append(
            "the scene moves as a whole, so the sensor does; publish its odometry on /tf and set"
            " fixed_frame, or people who stand still get its speed"
        )
    most = max(len(frame.joints) for frame in frames)
    checkup.facts["people"] = f"up to {most}, in {len(frames)} scans"
    propose_display_frame(checkup, frames[-1].frame_id, given)
