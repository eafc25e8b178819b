"""Skeleton .npz files, a frame at a time."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.files.tables import MAX_SECONDS, stamp_ns_of
from seq_nodes.sources.skeletons.joint_layouts import NATIVE, Layout, LayoutChoice, joint_index
from seq_nodes.sources.skeletons.messages import Sighting, from_blocks
from seq_nodes.streams import MAX_PEOPLE, Array

_MAX_WHOLE_BYTES = 2**29
_BLOCK_ROWS = 2**14
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError,
    SyntaxError, TypeError, ValueError,
)  # fmt: skip


def npz_sightings(path: Path, layout_name: str) -> Iterator[Sighting]:
    try:
        with zipfile.ZipFile(path) as archive:
            if not {"t.npy", "joints.npy"} <= set(archive.namelist()):
                raise InputError("it lacks the arrays t and joints; save both with numpy.savez")
            with archive.open("t.npy") as member:
                times = _whole(member, *_header(member))
            with archive.open("joints.npy") as member:
                yield from _npz_frames(member, times, layout_name, _named_picks(archive))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is cut off or no .npz file; copy or save it again") from error


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = np.lib.format.read_magic(member) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return read(member)


def _whole(member: IO[bytes], shape: tuple[int, ...], by_column: bool, dtype: np.dtype) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if dtype.hasobject or not 0 <= size <= _MAX_WHOLE_BYTES:
        raise InputError("an array is pickled or too large; save plain numbers in C order")
    return np.frombuffer(member.read(size), dtype).reshape(shape, order="F" if by_column else "C")


def _named_picks(archive: zipfile.ZipFile) -> Layout | None:
    """The layout that the file's own joint_names give, if they name all of our joints."""
    if "joint_names.npy" not in archive.namelist():
        return None
    with archive.open("joint_names.npy") as member:
        shape, by_column, dtype = _header(member)
        if dtype.kind not in "US" or math.prod(shape) > 1000:
            return None
        ours = [
            joint_index(name) for name in _whole(member, shape, by_column, dtype).astype(str).flat
        ]
    picks = tuple(ours.index(joint) for joint in NATIVE.picks if joint in ours)
    return Layout(len(ours), picks) if len(picks) == NATIVE.size else None


def _npz_frames(
    member: IO[bytes], times: Array, layout_name: str, named: Layout | None
) -> Iterator[Sighting]:
    shape, by_column, dtype = _header(member)
    if len(shape) in (3, 4) and shape[-1] == 2:
        raise InputError("joints have no z, so they are probably pixels; save x, y, z in metres")
    if len(shape) not in (3, 4) or shape[-1] != 3 or times.shape != shape[:1]:
        raise InputError(
            f"t is {list(times.shape)} and joints is {list(shape)};"
            " they must be [frame] and [frame, 13, 3] or [frame, slot, 13, 3]"
        )
    numbers = dtype.kind in "fiu" and times.dtype.kind in "fiu"
    if not (numbers and (abs(times.astype(float)) < MAX_SECONDS).all()):
        raise InputError("t and joints must be numbers, with t finite and in seconds")
    if len(shape) == 4 and shape[1] > 10 * MAX_PEOPLE:
        raise InputError(f"{shape[1]} slots are over the limit of {10 * MAX_PEOPLE}; reuse slots")
    fits = named is not None and named.size == shape[-2]
    layout = named if named and fits else LayoutChoice(layout_name).for_skeleton(shape[-2])
    whole = _whole(member, shape, by_column, dtype) if by_column else None
    step = max(_BLOCK_ROWS // max(math.prod(shape[1:-1]), 1), 1)
    for start in range(0, len(times), step):
        stamps = times[start : start + step].tolist()
        if whole is None:
            block = _whole(member, (len(stamps), *shape[1:]), False, dtype)
        else:
            block = whole[start : start + step]
        with np.errstate(all="ignore"):
            people = from_blocks(block.astype(np.float32).reshape(-1, 3), layout)
        people = people.reshape(len(stamps), math.prod(shape[1:-2]), 13, 3)
        present = (~np.isnan(people)).sum(axis=(2, 3)) > 0
        for seconds, joints, here in zip(stamps, people, present, strict=True):
            yield Sighting(joints[here], None, stamp_ns_of(seconds))
