"""Skeleton .npz and .csv files, a frame at a time."""

import array
import functools
import itertools
import math
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.csv_rows import has_columns, read_rows
from seq_nodes.recordings.joint_layouts import NATIVE, Layout, LayoutChoice, joint_index
from seq_nodes.recordings.skeleton_sources import Sighting, from_blocks, from_rows
from seq_nodes.recordings.tables import TIME, identity
from seq_nodes.streams import MAX_PEOPLE, NS, Array

_MAX_WHOLE_BYTES = 2**29
_MAX_SECONDS = 9e9
_BLOCK_ROWS = 2**14
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError,
    SyntaxError, TypeError, ValueError,
)  # fmt: skip
_REQUIRED = {**TIME, "joint": ("jointid", "jointname", "keypoint"), "x": (), "y": (), "z": ()}
_OPTIONAL = {"person": ("personid", "id", "body", "bodyid"), "confidence": ("score",)}


def holds_skeletons(path: Path) -> bool:
    """Whether a text table has a skeleton file's columns."""
    return has_columns(path, _REQUIRED)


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
    if not (
        dtype.kind in "fiu" and times.dtype.kind in "fiu" and (abs(times) < _MAX_SECONDS).all()
    ):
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
        people = (
            people.reshape(len(stamps), -1, 13, 3)
            if people.size
            else np.empty((len(stamps), 0, 13, 3), "f4")
        )
        present = (~np.isnan(people)).sum(axis=(2, 3)) > 0
        for seconds, joints, here in zip(stamps, people, present, strict=True):
            yield Sighting(joints[here], None, _stamp_ns(seconds))


def _stamp_ns(seconds: float) -> int:
    whole = math.floor(seconds)
    return whole * NS + round((seconds - whole) * NS)


def csv_sightings(path: Path, layout_name: str, min_confidence: float) -> Iterator[Sighting]:
    """Rows pass through a temporary file, and are held in memory only if they need sorting."""
    with tempfile.TemporaryFile() as spool:
        ordered, numbers, identified = _spool_rows(path, min_confidence, spool)
        spool.seek(0)
        blocks: Iterator[Array] = (
            np.frombuffer(data).reshape(-1, 6)
            for data in iter(
                functools.partial(spool.read, 48 * _BLOCK_ROWS if ordered else -1), b""
            )
        )
        if not ordered:
            blocks = (rows[np.argsort(rows[:, 0], kind="stable")] for rows in blocks)
        try:
            layout = NATIVE
            if numbers:
                layout = LayoutChoice(layout_name).for_indices(
                    max(numbers), len(numbers) > max(numbers)
                )
            for rows in _frames(blocks):
                seconds, rows = rows[0, 0], rows[rows[:, 2] >= 0]
                people, joints = rows[:, 1:3].astype(np.int64).T
                try:
                    with np.errstate(all="ignore"):
                        skeletons, ids = from_rows(rows[:, 3:], people, joints, layout)
                except InputError as error:
                    raise InputError(f"at t = {seconds:g}, {error} in a person column") from error
                yield Sighting(skeletons, ids if identified else None, _stamp_ns(float(seconds)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _spool_rows(path: Path, min_confidence: float, spool: IO[bytes]) -> tuple[bool, set[int], bool]:
    """Write t, person, joint, x, y, z. Returns: in time order, joint numbers used, has ids."""
    values, latest, ordered, identified = array.array("d"), -math.inf, True, False
    people: dict[str, int] = {}
    numbers: set[int] = set()
    index_of, named, unknown = functools.lru_cache(256)(joint_index), False, ""
    for row in read_rows(path, _REQUIRED, _OPTIONAL):
        seconds, name = row.number("t"), row.cells["joint"]
        if abs(seconds) > _MAX_SECONDS:
            raise row.error(f"t is {seconds:g}; give seconds, or name the unit as in t_ns")
        if not name[:1].isdigit():
            joint = index_of(name)
            named, unknown = named or joint is not None, unknown or name
        elif (number := row.number("joint")).is_integer() and number < 1000:
            numbers.add(joint := int(number))
        else:
            raise row.error(f"joint is {name!r}; give a name or a whole number")
        point = [row.number_or_nan(axis) for axis in "xyz"]
        if row.cells["confidence"] and row.number_or_nan("confidence") < min_confidence:
            point = [math.nan] * 3
        ordered, latest = ordered and seconds >= latest, seconds
        identified |= bool(row.cells["person"])
        person = identity(row.cells["person"], people)
        values.extend((seconds, person, -1 if joint is None else joint, *point))
        if len(values) >= 6 * _BLOCK_ROWS:
            spool.write(values)
            del values[:]
    spool.write(values)
    if unknown and (not named or (numbers and max(numbers) >= NATIVE.size)):
        raise InputError(
            f"{path} has joints named like {unknown!r}; use head, l_knee... or numbers"
        )
    return ordered, numbers, identified


def _frames(blocks: Iterator[Array]) -> Iterator[Array]:
    """Runs of rows that share a time."""
    rest = np.empty((0, 6))
    for block in blocks:
        rows = np.concatenate([rest, block])
        edges = [0, *(np.flatnonzero(np.diff(rows[:, 0])) + 1).tolist()]
        yield from (rows[start:end] for start, end in itertools.pairwise(edges))
        rest = rows[edges[-1] :]
    if len(rest):
        yield rest
