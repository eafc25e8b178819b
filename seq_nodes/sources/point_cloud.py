"""PointCloud2 as a table, and the stamp that messages carry."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import MAX_MESSAGE_BYTES, NS, Array

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_FORMATS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "?"], 1))
_AUDIO_FIELD = re.compile(r"channel_[0-9]+_at_([0-9]{1,9})_hz")


def stamp_of(header: Any) -> int:
    """A header's stamp in nanoseconds."""
    stamp = header.stamp
    return int(stamp.sec * NS + stamp.nanosec)


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_MESSAGE_BYTES:
        raise InputError(
            f"a message of {size_bytes >> 20} MB is over the limit of {MAX_MESSAGE_BYTES >> 20} MB;"
            " check the topic, or publish smaller messages"
        )


def read_cloud(message: Any) -> Array:
    """The points as a flat structured array, which may be a view of the message."""
    data, width, height, step = message.data, message.width, message.height, message.point_step
    check_size(len(data))
    fields = tuple([(f.name, f.offset, f.datatype) for f in message.fields])
    if width * height == 0:
        if len(data):
            raise InputError("a cloud has data but no width or height; the publisher must set both")
        return np.empty(0, _dtype(fields, None, False))
    dtype = _dtype(fields, step, bool(message.is_bigendian))
    row = width * step
    if len(data) == row * height:
        return np.frombuffer(data, dtype)
    if message.row_step < row or len(data) != message.row_step * height:
        raise InputError(
            f"a cloud of {height} x {width} points of {step} bytes has {len(data)} bytes of data;"
            " it is cut off, or the publisher sets its sizes wrongly"
        )
    rows = np.frombuffer(data, np.uint8).reshape(height, -1)[:, :row]
    return np.frombuffer(rows.tobytes(), dtype)


def cloud_kind(message: Any) -> str | None:
    """`skeletons` or `audio`, by the fields; None for tracks, scores, truth and raw scans."""
    names = tuple(field.name for field in message.fields)
    if audio_fields(names)[0]:
        return "audio"
    spatial = {"x", "y", "z"} <= set(names)
    if "joint_id" in names or "person_id" in names:
        return "skeletons"
    bare = set(names) <= {"x", "y", "z", "confidence"}
    return "skeletons" if spatial and bare and message.width * message.height <= 2000 else None


@lru_cache(maxsize=32)
def audio_fields(names: tuple[str, ...]) -> tuple[list[str], int]:
    """The fields of an audio cloud that are channels, and the sample rate that they state."""
    found = [match for name in names if (match := _AUDIO_FIELD.fullmatch(name))]
    return [match[0] for match in found], int(found[0][1]) if found else 0


@lru_cache(maxsize=32)
def _dtype(fields: tuple[tuple[str, int, int], ...], step: int | None, big: bool) -> Any:
    try:
        formats = [np.dtype("<>"[big] + _FORMATS[kind]) for _, _, kind in fields]
        layout: Any = {
            "names": [name for name, *_ in fields],
            "offsets": [offset for _, offset, *_ in fields],
            "formats": formats,
        }
        if step == 0:
            raise ValueError("points of no size")
        if step is not None:
            layout["itemsize"] = step
        return np.dtype(layout)
    except (KeyError, ValueError, OverflowError, TypeError) as error:
        raise InputError(
            "a cloud's fields are repeated, of an unknown type or outside point_step;"
            " correct the publisher"
        ) from error
