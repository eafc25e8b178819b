"""Structured arrays as PointCloud2 tables."""

from array import array
from functools import lru_cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from seq_nodes.streams import NS, Array

try:
    from sensor_msgs_py import point_cloud2
except ImportError:  # it comes only with a ROS installation
    import pointcloud2 as point_cloud2  # type: ignore[no-redef]

_DATATYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")


def to_time(stamp_ns: int) -> Time:
    seconds, nanoseconds = divmod(int(stamp_ns), NS)
    return Time(sec=seconds, nanosec=nanoseconds)


def create_cloud(header: Header, fields: list[PointField], points: Any) -> PointCloud2:
    """As in sensor_msgs_py, whose stand-in returns a class that cannot be published."""
    made = point_cloud2.create_cloud(header, fields, points)
    sizes = {name: getattr(made, name) for name in ("height", "width", "point_step", "row_step")}
    return PointCloud2(header=header, fields=fields, data=array("B", made.data), **sizes)


class CloudTable:
    """One message, laid out once and refilled for each table."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        fields = [
            PointField(name=name, offset=offset, datatype=_DATATYPES.index(kind.name) + 1, count=1)
            for name, (kind, offset, *_) in (dtype.fields or {}).items()
        ]
        self._cloud = create_cloud(Header(), fields, np.zeros(1, dtype))

    def fill(self, rows: Array, stamp_ns: int, frame_id: str = "") -> PointCloud2:
        """The message, which is valid until the next call."""
        cloud = self._cloud
        cloud.header.stamp.sec, cloud.header.stamp.nanosec = divmod(int(stamp_ns), NS)
        cloud.header.frame_id = frame_id
        cloud.width, cloud.row_step = len(rows), rows.nbytes
        cloud.data = array("B", rows.tobytes())
        return cloud


_table = lru_cache(maxsize=16)(CloudTable)


def table_cloud(rows: Array, stamp_ns: int, frame_id: str = "") -> PointCloud2:
    """`rows` as a message, which is valid until the next call with rows of that type."""
    return _table(rows.dtype).fill(rows, stamp_ns, frame_id)


def skeleton_cloud(
    joints: Array, stamp_ns: int, frame_id: str = "", ids: Array | None = None
) -> PointCloud2:
    """`joints` [person, 13, 3] in the tracker's native form."""
    fields = [(axis, "f4") for axis in "xyz"] + [("person_id", "i4")] * (ids is not None)
    rows = np.zeros(joints.shape[:2], [*fields, ("joint_id", "u4")])
    rows["x"], rows["y"], rows["z"] = np.moveaxis(joints, -1, 0)
    rows["joint_id"] = np.arange(joints.shape[1])
    if ids is not None:
        rows["person_id"] = np.where(ids < 0, ids, ids % 2**31)[:, None]
    return table_cloud(rows.ravel(), stamp_ns, frame_id)


def audio_cloud(samples: Array, rate_hz: int, stamp_ns: int) -> PointCloud2:
    """`samples` [sample, channel], int16 or float32, stamped with the time of the first."""
    names = [f"channel_{channel}_at_{rate_hz}_hz" for channel in range(samples.shape[1])]
    rows = np.ascontiguousarray(samples).view([(name, samples.dtype) for name in names])
    return table_cloud(rows.ravel(), stamp_ns)
