"""Skeleton .csv files, a frame at a time."""

import functools
import itertools
import logging
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.files.csv_rows import Row, has_columns, read_rows
from seq_nodes.recordings.files.tables import MAX_SECONDS, TIME, identity, stamp_ns_of
from seq_nodes.sources.skeletons.joint_layouts import NATIVE, Layout, LayoutChoice, joint_index
from seq_nodes.sources.skeletons.messages import MAX_JOINTS, Sighting, from_rows
from seq_nodes.streams import JOINT_NAMES

_REQUIRED = {**TIME, "joint": ("jointid", "jointname", "keypoint"), "x": (), "y": (), "z": ()}
_OPTIONAL = {"person": ("personid", "id", "body", "bodyid"), "confidence": ("score",)}
_UNUSED = -1
_log = logging.getLogger(__name__)


def holds_skeletons(path: Path) -> bool:
    """Whether a text table has a skeleton file's columns."""
    return has_columns(path, _REQUIRED)


def csv_sightings(path: Path, layout_name: str, min_confidence: float) -> Iterator[Sighting]:
    """Rows pass through a temporary database, which sorts any number of them in little memory."""
    table = _Table(path, min_confidence)
    try:
        with closing(sqlite3.connect("")) as base:
            base.execute("CREATE TABLE joint (t, person, number, x, y, z)")
            base.executemany("INSERT INTO joint VALUES (?,?,?,?,?,?)", table.rows())
            layout, ordered = (
                table.layout(layout_name),
                base.execute("SELECT * FROM joint ORDER BY t"),
            )
            for seconds, frame in itertools.groupby(ordered, itemgetter(0)):
                yield table.sighting(seconds, frame, layout)
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be sorted ({error}); check TMPDIR") from error


class _Table:
    """Reading the rows shows how the file names its people and joints."""

    def __init__(self, path: Path, min_confidence: float) -> None:
        self._path, self._min_confidence = path, min_confidence
        self._identified = False
        self._numbered: set[int] = set()
        self._named: set[int] = set()
        self._unknown_name = ""

    def rows(self) -> Iterator[tuple[float, ...]]:
        people: dict[str, int] = {}
        for row in read_rows(self._path, _REQUIRED, _OPTIONAL):
            if abs(seconds := row.number("t")) > MAX_SECONDS:
                raise row.error(f"t is {seconds:g}; give seconds, or name the unit as in t_ns")
            point = [row.number_or_nan(axis) for axis in "xyz"]
            if row.cells["confidence"] and row.number_or_nan("confidence") < self._min_confidence:
                point = [math.nan] * 3
            self._identified |= bool(row.cells["person"])
            yield seconds, identity(row.cells["person"], people), self._joint(row), *point

    def layout(self, name: str) -> Layout:
        highest, unknown = max(self._numbered, default=0), self._unknown_name
        if unknown and (not self._named or highest >= NATIVE.size):
            raise InputError(
                f"{self._path} has joints named like {unknown!r}; use head, l_knee... or numbers"
            )
        if unknown and (lacking := set(NATIVE.picks) - self._named):
            ours = JOINT_NAMES[min(lacking)]
            _log.warning(
                "%s has no %s, and names such as %r are unknown", self._path, ours, unknown
            )
        if not self._numbered:
            return NATIVE
        try:
            return LayoutChoice(name).for_indices(highest, len(self._numbered) > highest)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from error

    def sighting(self, seconds: float, frame: Iterator[tuple], layout: Layout) -> Sighting:
        used = (row for row in frame if row[2] != _UNUSED)
        rows = np.array(list(itertools.islice(used, MAX_JOINTS + 1)), float).reshape(-1, 6)
        people, joints = rows[:, 1:3].astype(np.int64).T
        try:
            with np.errstate(all="ignore"):
                skeletons, ids = from_rows(rows[:, 3:], people, joints, layout)
        except InputError as error:
            hint = "" if self._identified else " in a person column"
            raise InputError(f"{self._path}: at t = {seconds:g}, {error}{hint}") from error
        return Sighting(skeletons, ids if self._identified else None, stamp_ns_of(seconds))

    def _joint(self, row: Row) -> int:
        name = row.cells["joint"]
        if name[:1].isdigit():
            if not ((number := row.number("joint")).is_integer() and number < 1000):
                raise row.error(f"joint is {name!r}; give a name or a whole number")
            self._numbered.add(int(number))
            return int(number)
        if (index := _index_of(name)) is not None:
            self._named.add(index)
            return index
        if not name and not math.isnan(row.number_or_nan("x")):
            raise row.error("the joint is empty; give its name or number")
        self._unknown_name = self._unknown_name or name
        return _UNUSED


_index_of = functools.lru_cache(256)(joint_index)
