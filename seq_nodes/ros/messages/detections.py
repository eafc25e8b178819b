"""Tracks as vision_msgs detections. Import this only where that package is installed."""

from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from seq_nodes.streams import Array


def detections(header: Header, tracks: Array, heights: Array) -> Detection3DArray:
    """The ground boxes, raised to body height."""
    found = []
    rows = tracks[["x", "y", "z", "id", "size_x", "size_y", "confidence"]].tolist()
    for (x, y, z, number, size_x, size_y, score), height in zip(
        rows, heights.tolist(), strict=True
    ):
        detection = Detection3D(header=header, id=str(number))
        centre, size = detection.bbox.center.position, detection.bbox.size
        centre.x, centre.y, centre.z = x, y, z + height / 2
        size.x, size.y, size.z = size_x, size_y, height
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = "person", score
        result.pose.pose = detection.bbox.center
        detection.results = [result]
        found.append(detection)
    return Detection3DArray(header=header, detections=found)
