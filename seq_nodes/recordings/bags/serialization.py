"""Deserializing messages by the bag's own definitions, or else by those that we know."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.definitions import PACKAGES
from seq_nodes.streams import MAX_SCAN_BYTES

_IDL_HEADING = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_CONSTANT = re.compile(r"\S+ \w+ *=")
_MALFORMED = (SerdeError, ValueError, LookupError, AssertionError, OverflowError, TypeError)
_MAX_DEFINITION_CHARS = 2**18
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class TopicType(NamedTuple):
    """A topic's messages, as a bag describes them."""

    name: str
    definition: str
    serialization: str

    @property
    def ros2_name(self) -> str:
        name = self.name.replace("/", "/msg/") if self.name.count("/") == 1 else self.name
        return "tf2_msgs/msg/TFMessage" if name == "tf/msg/tfMessage" else name


def known_types(type_name: str) -> Iterator[Typestore]:
    """Yield each of our type stores that has the type, the most likely first."""
    package = type_name.partition("/")[0]
    for distro in (Stores.ROS2_HUMBLE, Stores.ROS2_FOXY, Stores.LATEST):  # their types differ
        for messages in PACKAGES.get(package, ({},)):
            store = get_typestore(distro)
            types: dict[str, Any] = {}
            for name, fields in messages.items():
                types |= get_types_from_msg(fields.replace("; ", "\n"), f"{package}/msg/{name}")
            store.register(types)
            if type_name in store.types:
                yield store


def definition_of(type_name: str, installed: str = "") -> str:
    """Return the concatenated .msg text for a bag, or an empty text for an unknown type.

    Our own definition has the constants, which `installed` lacks. It is used only if the fields are
    the same, because even standard types differ between distributions.
    """
    for store in known_types(type_name):
        ours = store.generate_msgdef(type_name, ros_version=2)[0]
        if not installed or _fields(ours) == _fields(installed):
            return ours
    return installed


def _fields(definition: str) -> set[tuple[str, ...]]:
    """Return the lines of each type, without constants."""
    sections = (section.strip().splitlines() for section in definition.split("=" * 80))
    return {tuple(line for line in lines if not _CONSTANT.match(line)) for lines in sections}


class Codec:
    """Reads the messages of one type. Its methods raise InputError for a malformed one."""

    def __init__(self, kind: TopicType) -> None:
        if kind.serialization not in ("cdr", "ros1"):
            raise InputError(
                f"its messages are stored as {kind.serialization!r}; record them as cdr"
            )
        self._definition = kind.definition
        self._name = kind.ros2_name
        self._ros1 = kind.serialization == "ros1"
        self._migrations: dict[str, object] = {}

    def message(self, data: bytes) -> Any:
        if not self._stores:
            raise InputError(f"the bag does not define {self._name}; record it with Iron or newer")
        for store in self._stores:
            try:
                if self._ros1:
                    return store.deserialize_ros1(data, self._name)
                return store.deserialize_cdr(self.cdr(data), self._name)
            except _MALFORMED:
                continue
        raise InputError(f"a message is not a whole {self._name}; check the publisher's version")

    def cdr(self, data: bytes) -> bytes:
        """Return the message as ROS 2 would send it."""
        if self._ros1:
            from rosbags.convert.converter import migrate_message  # a slow import

            old, name, store = self.message(data), self._name, self._ros2_store
            new = migrate_message(self._stores[0], store, name, name, self._migrations, old)
            return bytes(store.serialize_cdr(new, name))
        if data[:4] != _ZSTD_MAGIC:
            return data
        try:  # the bag was compressed message by message
            return zstandard.decompress(data, MAX_SCAN_BYTES)
        except zstandard.ZstdError as error:
            raise InputError("a message does not decompress; copy the bag again") from error

    @cached_property
    def _stores(self) -> list[Typestore]:
        if embedded := self._embedded():
            stores = [embedded]
        else:
            stores = [] if self._ros1 else list(known_types(self._name))
        for store in stores:
            store.max_sequence_length = 2 * MAX_SCAN_BYTES
        return stores

    @cached_property
    def _ros2_store(self) -> Typestore:
        store = next(known_types(self._name), None)
        if store is None:
            raise InputError(f"{self._name} has no known form in ROS 2; use rosbags-convert")
        return store

    def _embedded(self) -> Typestore | None:
        text = self._definition
        if not 0 < len(text) < _MAX_DEFINITION_CHARS:
            return None
        store = get_typestore(Stores.EMPTY)
        try:
            if _IDL_HEADING.match(text):
                parts = [get_types_from_idl(part) for part in _IDL_HEADING.split(text)[1:]]
                store.register({name: kind for part in parts for name, kind in part.items()})
            else:
                store.register(get_types_from_msg(text, self._name))
            store.get_msgdef(self._name)
        except (TypesysError, SyntaxError, NameError, RecursionError, *_MALFORMED):
            return None
        return store


@lru_cache(maxsize=64)
def codec_of(kind: TopicType) -> Codec:
    return Codec(kind)
