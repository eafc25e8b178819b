"""Serialized clouds, read without rebuilding the description that they share."""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

_MAX_KNOWN, _MAX_FIELDS = 256, 100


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
    deserialize. So `deserialize` sees only a cloud whose values between the two are new.
    """

    def __init__(self, deserialize: Callable[[bytes], Any], ros1: bool = False) -> None:
        self._deserialize, self._ros1 = deserialize, ros1
        self._known: dict[int, tuple[struct.Struct, tuple[Any, ...], str, list[Any]]] = {}

    def __call__(self, data: bytes) -> Any:
        if known := self._known.get(len(data)):
            head, expected, frame_id, description = known
            values = head.unpack_from(data)
            if values[2:] == expected:
                points = memoryview(data)[head.size : head.size + values[-1]]
                return _Cloud(_Header(_Stamp(*values[:2]), frame_id), points, *description)
        cloud = self._deserialize(data)
        if len(cloud.data) and len(cloud.fields) <= _MAX_FIELDS:
            self._remember(data, cloud)
        return cloud

    def _remember(self, data: bytes, cloud: Any) -> None:
        head = self._head(cloud)
        if head.size + len(cloud.data) >= len(data):
            return
        values = head.unpack_from(data)
        if values[-1] != len(cloud.data):  # big-endian, or otherwise not as expected
            return
        if len(self._known) >= _MAX_KNOWN:
            self._known.clear()
        fields = [_Field(field.name, field.offset, field.datatype) for field in cloud.fields]
        description = [fields, *(getattr(cloud, name) for name in _Cloud._fields[3:])]
        self._known[len(data)] = (head, values[2:], cloud.header.frame_id, description)

    def _head(self, cloud: Any) -> struct.Struct:
        """All from the stamp to the points' size. CDR pads with arbitrary bytes."""

        def text(value: str) -> str:
            size = len(value.encode())
            return f"I{size}s" if self._ros1 else f"I{size + 1}s{~size % 4}x"

        flag = "B" if self._ros1 else "B3x"
        fields = "".join(f"{text(field.name)}I{flag}I" for field in cloud.fields)
        return struct.Struct(f"<4xiI{text(cloud.header.frame_id)}III{fields}{flag}III")
