"""Reading tables of skeletons, with one row per joint, and of detections, with one per person."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note
from seq_nodes.recordings.file_errors import errors_about
from seq_nodes.recordings.files.tables import NO_ID, PLACES, Table, has_columns, read_blocks
from seq_nodes.recordings.files.times import seconds_per_unit, stamp_ns_of
from seq_nodes.sources.settings import METRES, SkeletonInput
from seq_nodes.sources.skeletons.joint_layouts import NATIVE, POINTS, Layout, joint_index
from seq_nodes.sources.skeletons.layout_choice import LayoutChoice, sample_indices
from seq_nodes.sources.skeletons.proportions import could_be_people
from seq_nodes.sources.skeletons.sighting import Sighting, by_person, picked
from seq_nodes.streams import JOINT_NAMES, Array

_JOINT = {"joint": ("jointid", "jointname", "keypoint", "landmark"), "z": ()}
_PERSON = {"person": ("personid", "id", "body", "bodyid", "trackid")}
_CONFIDENCE = {"confidence": ("score",)}
_UNUSED = -1  # the joint number of a row that only marks a frame's time
_SAME_FRAME_S = 0.005  # detections this close in time are one frame
_MAX_PERIOD_S = 0.2
_MAX_JOINT_NUMBER = 999
_BLOCK_ROWS = 4096
_JUDGED_FRAMES = 200
_ROW = np.dtype([("t", "f8"), ("person", "i4"), ("joint", "i2"), ("values", "f4", 4)])
"""A parsed row. Its values are x, y, z and the confidence."""


def holds_skeletons(path: Path) -> bool:
    """Whether a text table has a skeleton file's columns."""
    return has_columns(path, PLACES | _JOINT)


def holds_detections(path: Path) -> bool:
    """Whether a table has positions without ids. With ids, it is ground truth or a result."""
    return has_columns(path, PLACES) and not has_columns(path, PLACES | _PERSON)


def csv_sightings(path: Path, settings: SkeletonInput, note: Note) -> Iterator[Sighting]:
    """Yield a table's frames in time order. The whole table is loaded, to sort its rows."""
    file = _File(path)
    with errors_about(path):
        period = _period(file.rows)
        unit_s = 1.0 if file.has_time_unit else seconds_per_unit(path, file.rows["t"], period, note)
        period = min(period, (_MAX_PERIOD_S if file.has_joints else _SAME_FRAME_S) / unit_s)
        layout = file.layout(settings, period, lambda text: note(f"{path}: {text}"))
        for time, people, ids in file.frames(period):
            yield picked(people, layout, ids)._replace(stamp_ns=stamp_ns_of(time * unit_s))


class _File:
    """The rows of one table in time order, and what they show about its ids and joint names."""

    def __init__(self, path: Path) -> None:
        self.has_joints = has_columns(path, PLACES | {"joint": _JOINT["joint"]})
        self._has_confidence = False
        self._named_people: dict[str, int] = {}
        self._joint_names: set[str] = set()
        self._joint_numbers: set[int] = set()
        required = PLACES | _JOINT if self.has_joints else PLACES
        blocks = []
        for table in read_blocks(path, required, _JOINT | _PERSON | _CONFIDENCE, _BLOCK_ROWS):
            blocks.append(self._parsed(table))
            self.has_time_unit = "t" in table.units
        self.rows = np.concatenate(blocks)
        blocks.clear()  # sorting needs the memory
        self.rows = self.rows[np.argsort(self.rows["t"], kind="stable")]
        self._has_ids = (self.rows["person"] != NO_ID).any()

    @np.errstate(over="ignore")
    def _parsed(self, table: Table) -> Array:
        rows = np.ones(len(table.rows), _ROW)
        rows["t"] = table.numbers("t")
        rows["person"] = table.ids("person", self._named_people)
        if self.has_joints:
            x, y = (table.numbers(axis, required=False) for axis in "xy")
            table.refuse(~table.filled("joint") & ~np.isnan(x), "joint", "give a name or a number")
            rows["joint"] = self._joints(table)
        else:
            x, y = table.ground_positions()
            rows["joint"] = np.where(np.isnan(x), _UNUSED, 0)
        rows["values"][:, :3] = np.column_stack([x, y, table.numbers("z", required=False)])
        if (rated := table.filled("confidence")).any():
            rows["values"][rated, 3] = table.where(rated).numbers("confidence", required=False)
            self._has_confidence = True
        return rows

    def _joints(self, table: Table) -> Array:
        """Return each row's joint: its number, our index for its name, or _UNUSED."""
        names = table.texts("joint")
        joints = np.array(list(map(joint_index, names)), float)
        numbered = np.array([name[:1].isdigit() for name in names], bool)
        joints[numbered] = table.where(numbered).numbers("joint")
        wrong = (joints > np.floor(joints)) | (joints > _MAX_JOINT_NUMBER)
        table.refuse(wrong, "joint", "give a name or a whole number")
        self._joint_names.update(name for name in set(names) if name and not name[0].isdigit())
        self._joint_numbers.update(joints[numbered].astype(int).tolist())
        return np.nan_to_num(joints, nan=_UNUSED)

    def frames(self, period: float) -> Iterator[tuple[float, Array, Array | None]]:
        """Yield each frame's time, its people as [person, joint, axis], and their ids."""
        for rows in _split_into_frames(self.rows, period, self.has_joints):
            time = float(rows["t"][0])
            rows = rows[rows["joint"] != _UNUSED]
            values = rows["values"][:, : 4 if self._has_confidence else 3]
            people, ids = values[:, None], rows["person"].astype(np.int64)
            try:
                if self.has_joints:
                    people, ids = by_person(values, ids, rows["joint"])
            except InputError as error:
                hint = " in a person column" if "twice" in str(error) and not self._has_ids else ""
                raise InputError(f"at t = {time:g}, {error}{hint}") from error
            yield time, people, ids if self._has_ids else None

    def layout(self, settings: SkeletonInput, period: float, note: Note) -> Layout:
        """Return the joint layout, as the first frames with people show it."""
        frames = (people for _, people, _ in self.frames(period) if len(people))
        sample = list(itertools.islice(frames, _JUDGED_FRAMES))
        if not self.has_joints:
            metres = METRES[settings.length_unit]
            apart = [could_be_people(people[:, 0, :3] * metres) for people in sample]
            if settings.joint_layout != "points" and sum(apart) < len(apart) / 2:
                raise InputError(
                    "its rows are spaced like joints and not like people in metres; add a joint"
                    " column, or set joint_layout to points"
                )
            return POINTS
        highest = max(self._joint_numbers, default=0)
        self._check_names(highest, note)
        if not self._joint_numbers:
            return NATIVE
        bodies = np.concatenate(sample)
        complete = len(self._joint_numbers) > highest
        layouts = LayoutChoice(settings.joint_layout)
        layout = layouts.for_numbered(bodies[sample_indices(len(bodies))], highest, complete)
        for cause in layouts.health().causes:
            note(cause)
        return layout

    def _check_names(self, highest_number: int, note: Note) -> None:
        unknown = min((n for n in self._joint_names if joint_index(n) is None), default="")
        known = set(map(joint_index, self._joint_names)) - {None}
        if unknown and (not known or highest_number >= NATIVE.size):
            raise InputError(
                f"it has joints named like {unknown!r}; use head, l_knee... or numbers"
            )
        if unknown and (lacking := [joint for joint in NATIVE.picks if joint not in known]):
            note(f"it has no {JOINT_NAMES[lacking[0]]}, and names such as {unknown!r} are unknown")


def _keys(rows: Array) -> Array:
    """Return a number for each row that identifies its person and joint, or _UNUSED."""
    keys = (rows["person"].astype(np.int64) - NO_ID) * (_MAX_JOINT_NUMBER + 1) + rows["joint"]
    return np.where(rows["joint"] == _UNUSED, _UNUSED, keys)


def _period(rows: Array) -> float:
    """Return the median time between two measurements of the commonest joint, or 0."""
    keys = _keys(rows)
    values, counts = np.unique(keys[keys != _UNUSED], return_counts=True)
    if not len(values):
        return 0.0
    times = np.unique(rows["t"][keys == values[counts.argmax()]])
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def _split_into_frames(rows: Array, period: float, has_joints: bool) -> Iterator[Array]:
    """Yield the rows of each frame. A frame ends at a pause, a period or a repeated joint."""
    times, keys = rows["t"], _keys(rows)
    first = 0
    seen: set[int] = set()
    edges = np.flatnonzero(np.diff(times, prepend=-np.inf, append=np.inf))  # where the time changes
    for start, end in itertools.pairwise(map(int, edges)):
        joints = set(keys[start:end].tolist()) - {_UNUSED} if has_joints else set()
        paused = times[start] - times[start - 1] >= period / 2
        if start and (paused or times[start] - times[first] >= 0.99 * period or seen & joints):
            yield rows[first:start]
            first, seen = start, set()
        seen |= joints
    if len(rows):
        yield rows[first:]
