"""Serialized clouds, read without rebuilding the description that they share."""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

_STAMP = struct.Struct("<4xiI")  # after CDR's encapsulation, or ROS 1's sequence number
_MAX_LAYOUTS, _MAX_PREFIX_BYTES = 256, 4096


class _Stamp(NamedTuple):
    sec: int
    nanosec: int


class _Header(NamedTuple):
    stamp: _Stamp
    frame_id: str


class _Field(NamedTuple):
    name: str
    offset: int
    datatype: int


class _Cloud(NamedTuple):
    header: _Header
    data: memoryview
    fields: list[_Field]
    height: int
    width: int
    is_bigendian: bool
    point_step: int
    row_step: int


class CloudReader:
    """A topic's clouds mostly differ in stamp and points alone, yet their fields cost the most to
    deserialize. So `deserialize` sees only a cloud whose bytes between the two are new.
    """

    def __init__(self, deserialize: Callable[[bytes], Any]) -> None:
        self._deserialize = deserialize
        self._layouts: dict[int, tuple[bytes, slice, str, list[Any]]] = {}

    def __call__(self, data: bytes) -> Any:
        if layout := self._layouts.get(len(data)):
            prefix, points, frame_id, description = layout
            if data[_STAMP.size : points.start] == prefix:
                header = _Header(_Stamp(*_STAMP.unpack_from(data)), frame_id)
                return _Cloud(header, memoryview(data)[points], *description)
        cloud = self._deserialize(data)
        self._remember(data, cloud)
        return cloud

    def _remember(self, data: bytes, cloud: Any) -> None:
        """The points follow their size, and precede one flag and up to three bytes of padding."""
        size = len(cloud.data)
        last = len(data) - size - 1
        if not size or last > _MAX_PREFIX_BYTES:
            return
        sized = size.to_bytes(4, "little") + bytes(cloud.data)
        starts = [at for at in range(last - 3, last + 1) if data[at - 4 : at + size] == sized]
        stamp = cloud.header.stamp
        if len(starts) != 1 or _STAMP.unpack_from(data) != (stamp.sec, stamp.nanosec):
            return  # big-endian, or otherwise not as expected
        if len(self._layouts) >= _MAX_LAYOUTS:
            self._layouts.clear()
        fields = [_Field(field.name, field.offset, field.datatype) for field in cloud.fields]
        self._layouts[len(data)] = (
            bytes(data[_STAMP.size : starts[0]]),
            slice(starts[0], starts[0] + size),
            cloud.header.frame_id,
            [fields, *(getattr(cloud, name) for name in _Cloud._fields[3:])],
        )
