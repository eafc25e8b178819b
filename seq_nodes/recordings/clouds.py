"""PointCloud2 as a table, and the stamp that messages carry."""

from functools import lru_cache
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import MAX_MESSAGE_BYTES, NS, Array

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_FORMATS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "?"], 1))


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
    fields = tuple([(f.name, f.offset, f.datatype, f.count) for f in message.fields])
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


@lru_cache(maxsize=32)
def _dtype(fields: tuple[tuple[str, int, int, int], ...], step: int | None, big: bool) -> Any:
    # Hand-filled fields often leave count at 0; a name with `=` is a note and holds no data.
    columns = [field for field in fields if "=" not in field[0]]
    try:
        formats = [np.dtype("<>"[big] + _FORMATS[kind]) for _, _, kind, _ in columns]
        layout: Any = {
            "names": [name for name, *_ in columns],
            "offsets": [offset for _, offset, *_ in columns],
            "formats": formats,
        }
        if step == 0:
            raise ValueError("points of no size")
        return np.dtype(layout if step is None else {**layout, "itemsize": step})
    except (KeyError, ValueError, OverflowError, TypeError) as error:
        raise InputError(
            "a cloud's fields are repeated, of an unknown type or outside point_step;"
            " correct the publisher"
        ) from error
