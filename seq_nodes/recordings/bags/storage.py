"""What the three kinds of bag file have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

MAX_RECORD_BYTES = 2**30

Record = tuple[int, bytes]
"""A message's log time in nanoseconds, and its serialized form."""


class DamageError(Exception):
    """The file is not what its format prescribes."""


@dataclass
class Topic:
    """A topic as one file describes it."""

    type_name: str
    definition: str = ""
    serialization: str = "cdr"
    count: int = 0


class Storage(Protocol):
    """One file of a bag. It keeps nothing open between calls."""

    topics: dict[str, Topic]
    cut_off: bool
    """The recorder never closed it."""

    def records(self, topic: str) -> Iterator[Record]:
        """One topic's messages in the order of their recording."""


def decompress(method: str, data: bytes, size: int = MAX_RECORD_BYTES) -> bytes:
    """At most `size` bytes out of a compressed block, whatever the block itself claims."""
    import bz2

    import lz4.frame
    import zstandard

    if size > MAX_RECORD_BYTES:
        raise DamageError(f"a block claims {size} bytes")
    try:
        if method == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
            blocks = []
            while size > 0 and (block := reader.read(min(size, 2**22))):
                blocks.append(block)
                size -= len(block)
            return b"".join(blocks)
        if method == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
        if method == "bz2":
            return bz2.BZ2Decompressor().decompress(data, size)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamageError(f"a {method} block does not decompress") from error
    raise DamageError(f"compression {method!r} is unknown")
