"""Checking whether a source needs `fixed_frame`, because its sensor moves or shares a topic."""

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.recordings.bags.reader import Topics
from seq_nodes.recordings.bags.transforms import tree_until_motion
from seq_nodes.sources.settings import SkeletonInput


def check_frames(checkup: Checkup, bag: Topics, frame_ids: list[str], given: SkeletonInput) -> None:
    """Propose `fixed_frame` if /tf shows the need. A parked robot needs it too."""
    frame_ids = list(dict.fromkeys(filter(None, frame_ids)))
    if not frame_ids:
        return
    sensor = given.mount_frame or frame_ids[0]
    tree = tree_until_motion(bag, sensor)
    parents = tree.ancestry(sensor)[1:]
    odometry = next((parent for parent in parents if "odom" in parent), "")
    checkup.root_frame = parents[-1] if parents else ""
    checkup.facts["frame"] = ", ".join(frame_ids[:5])

    fixed_frame = ""
    if len(frame_ids) > 1:
        checkup.facts["sensors"] = f"{len(frame_ids)} share this topic"
        if all(tree.connects(frame_ids[0], other) for other in frame_ids[1:]):
            fixed_frame = checkup.root_frame
    if still_frame := tree.moving_in(sensor):
        checkup.facts["motion"] = f"the sensor moves in {still_frame}"
        fixed_frame = still_frame
    elif odometry:
        checkup.facts["motion"] = f"none now, but the sensor is on a robot that has {odometry}"
        fixed_frame = odometry
    if fixed_frame and not given.fixed_frame:
        checkup.arguments["fixed_frame"] = fixed_frame
