"""Building PointCloud2 messages from arrays."""

from array import array
from functools import lru_cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from seq_nodes.streams import NS, Array

_DATATYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
_XYZ = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4")])


def to_time(stamp_ns: int) -> Time:
    seconds, nanoseconds = divmod(int(stamp_ns), NS)
    return Time(sec=seconds, nanosec=nanoseconds)


def create_cloud(header: Header, fields: list[PointField], points: Any) -> PointCloud2:
    """Return a cloud of records or rows, like sensor_msgs_py, which rclpy's wheels lack."""
    if not (isinstance(points, np.ndarray) and points.dtype.names):
        layout: Any = {each.name: (_DATATYPES[each.datatype - 1], each.offset) for each in fields}
        points = np.array([tuple(row) for row in points], np.dtype(layout))
    sizes = {"width": len(points), "point_step": points.itemsize, "row_step": points.nbytes}
    cloud = PointCloud2(header=header, fields=fields, height=1, **sizes)
    cloud.data = array("B", points.tobytes())
    return cloud


def header_at(stamp_ns: int, frame_id: str = "") -> Header:
    return Header(stamp=to_time(stamp_ns), frame_id=frame_id)


def table_cloud(rows: Array, stamp_ns: int, frame_id: str = "") -> PointCloud2:
    """Return a cloud with a field for each column of a flat structured array without padding."""
    return create_cloud(header_at(stamp_ns, frame_id), _fields(rows.dtype), rows)


@lru_cache(maxsize=16)
def _fields(dtype: np.dtype) -> list[PointField]:
    return [
        PointField(name=name, offset=offset, datatype=_DATATYPES.index(kind.name) + 1, count=1)
        for name, (kind, offset, *_) in (dtype.fields or {}).items()
    ]


def points_cloud(points: Array, stamp_ns: int, frame_id: str = "") -> PointCloud2:
    """Return a cloud of x, y and z from `points` [point, 3]."""
    rows = np.ascontiguousarray(points, np.float32).view(_XYZ)
    return table_cloud(rows.ravel(), stamp_ns, frame_id)


def skeleton_cloud(
    joints: Array,
    stamp_ns: int,
    frame_id: str = "",
    ids: Array | None = None,
    confidence: Array | None = None,
) -> PointCloud2:
    """Return the tracker's native message for `joints` [person, 13, 3]."""
    columns = _xyz_columns(joints)
    if ids is not None:
        columns["person_id"] = _short_ids(ids)[:, None]
    columns["joint_id"] = np.arange(joints.shape[1], dtype="u4")
    return _columns_cloud(columns, confidence, stamp_ns, frame_id)


def positions_cloud(
    points: Array,
    stamp_ns: int,
    frame_id: str = "",
    ids: Array | None = None,
    confidence: Array | None = None,
) -> PointCloud2:
    """Return the native message for `points` [person, 3], which has one point per person."""
    columns = _xyz_columns(points)
    columns["detection_id"] = np.full(len(points), -1, "i4") if ids is None else _short_ids(ids)
    return _columns_cloud(columns, confidence, stamp_ns, frame_id)


def _xyz_columns(points: Array) -> dict[str, Array]:
    return {axis: points[..., index].astype("f4") for index, axis in enumerate("xyz")}


def _short_ids(ids: Array) -> Array:
    return np.where(ids < 0, ids, ids % 2**31).astype("i4")


def _columns_cloud(
    columns: dict[str, Array], confidence: Array | None, stamp_ns: int, frame_id: str
) -> PointCloud2:
    if confidence is not None:
        columns["confidence"] = confidence.astype("f4")
    rows = np.empty(columns["x"].shape, [(name, each.dtype) for name, each in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    return table_cloud(rows.ravel(), stamp_ns, frame_id)


def audio_cloud(samples: Array, rate_hz: int, stamp_ns: int) -> PointCloud2:
    """Return the native message for int16 or float32 `samples` [sample, channel].

    `stamp_ns` is the time of the first sample.
    """
    names = [f"channel_{channel}_at_{rate_hz}_hz" for channel in range(samples.shape[1])]
    rows = np.ascontiguousarray(samples).view([(name, samples.dtype) for name in names])
    return table_cloud(rows.ravel(), stamp_ns)
