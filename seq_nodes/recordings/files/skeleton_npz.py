"""Reading and writing skeletons as .npz files."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note
from seq_nodes.recordings.file_errors import errors_about
from seq_nodes.recordings.files.times import seconds_per_unit, stamp_ns_of
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.skeletons.joint_layouts import NATIVE, Layout, joint_index
from seq_nodes.sources.skeletons.layout_choice import LayoutChoice, sample_indices
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.streams import JOINT_NAMES, NS, Array, Skeletons

MAX_BYTES = 2**31
_MARK = b"seq_nodes"
_LEVEL = np.eye(3)
_KEYS = ("t", "joints", "joint_names", "confidence", "levelling")


def holds_joints(path: Path) -> bool:
    """Whether an .npz file has joints, or is damaged. A model, for example, has no joints."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return "joints.npy" in archive.namelist()
    return True  # so that reading it reports the damage


def written_by_us(path: Path) -> bool:
    """Whether `skeleton_writer` made the file, so that it may be overwritten."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return archive.comment == _MARK
    return False


def npz_sightings(path: Path, settings: SkeletonInput, note: Note) -> Iterator[Sighting]:
    """Yield the file's frames. Its arrays are loaded whole."""
    remedy = "save plain numbers with numpy.savez"
    with errors_about(path, "is cut off, pickled or no .npz file", remedy):
        arrays = _load(path)
        _check_arrays(arrays)
        yield from _sightings(path, arrays, settings, note)


def _load(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        sizes = {item.filename.removesuffix(".npy"): item.file_size for item in archive.filelist}
    if "t" not in sizes or "joints" not in sizes:
        raise InputError("it lacks the arrays t and joints; save both with numpy.savez")
    keys = [key for key in _KEYS if key in sizes]
    if sum(sizes[key] for key in keys) > MAX_BYTES:
        raise InputError(f"its arrays are over the limit of {MAX_BYTES >> 30} GB; split it")
    with np.load(path, allow_pickle=False) as arrays:
        return {key: arrays[key] for key in keys}


def _sightings(
    path: Path, arrays: dict[str, Array], settings: SkeletonInput, note: Note
) -> Iterator[Sighting]:
    joints = arrays["joints"] if arrays["joints"].ndim == 4 else arrays["joints"][:, None]
    confidence = arrays["confidence"].reshape(joints.shape[:3]) if "confidence" in arrays else None
    levelling = arrays.get("levelling")

    present = np.array([np.isfinite(frame).any(axis=(1, 2)) for frame in joints], bool)
    present = present.reshape(joints.shape[:2])
    layout = _named_layout(arrays.get("joint_names"), joints.shape[2])
    if layout is None:
        frames, slots = np.nonzero(present)
        sample = sample_indices(len(frames))
        bodies = joints[frames[sample], slots[sample]].astype(float)
        layouts = LayoutChoice(settings.joint_layout)
        layout = layouts.for_skeletons(bodies)
        for cause in layouts.health().causes:
            note(f"{path}: {cause}")

    times = arrays["t"].astype(float)
    steps = np.abs(np.diff(times))
    step = float(np.median(steps)) if len(steps) else 0.0
    times *= seconds_per_unit(path, times, step, note)
    for frame, seconds in enumerate(times.tolist()):
        ours = np.ix_(present[frame], layout.picks)
        rated = None if confidence is None else confidence[frame][ours].astype(np.float32)
        people = joints[frame][ours]
        with np.errstate(all="ignore"):
            people = people if levelling is None else people @ levelling[frame].T
            people = people.astype(np.float32)
        yield Sighting(people, None, stamp_ns_of(seconds), confidence=rated)


def _check_arrays(arrays: dict[str, Array]) -> None:
    times, joints = arrays["t"], arrays["joints"]
    if joints.ndim in (3, 4) and joints.shape[-1] == 2:
        raise InputError("joints have no z, so they are probably pixels; save x, y, z in metres")
    if joints.ndim not in (3, 4) or joints.shape[-1] != 3 or times.shape != joints.shape[:1]:
        raise InputError(
            f"t is {list(times.shape)} and joints is {list(joints.shape)};"
            " they must be [frame] and [frame, 13, 3] or [frame, slot, 13, 3]"
        )
    numbers = joints.dtype.kind in "fiu" and times.dtype.kind in "fiu"
    if not (numbers and np.isfinite(times).all()):
        raise InputError("t and joints must be numbers, with t finite and in seconds")
    rated = arrays.get("confidence")
    if rated is not None and (rated.size * 3 != joints.size or rated.dtype.kind not in "fiub"):
        raise InputError("confidence must have a number for each joint; correct or remove it")
    rotations = arrays.get("levelling")
    if rotations is not None and (
        rotations.shape != (len(times), 3, 3) or rotations.dtype.kind != "f"
    ):
        raise InputError("levelling must be a 3 x 3 rotation for each frame; correct or remove it")


def _named_layout(names: Array | None, size: int) -> Layout | None:
    """Return the layout of the file's own joint_names, if they include all of our joints."""
    if names is None or names.dtype.kind not in "US" or names.size != size:
        return None
    ours = [joint_index(name) for name in names.astype(str).flat]
    picks = tuple(ours.index(joint) for joint in NATIVE.picks if joint in ours)
    return Layout(size, picks) if len(picks) == NATIVE.size else None


@contextmanager
def skeleton_writer(path: Path) -> Iterator[Callable[..., None]]:
    """Yield a function that appends a frame. The file appears only when the block succeeds.

    The function takes Skeletons and, for a tilted sensor, the rotation that levelled them.
    The file stores that rotation, and the joints in the sensor's own frame.

    Frames wait in a temporary file, because the number of slots is known only at the end.
    """
    times: list[float] = []
    counts: list[int] = []
    rotations: list[Array] = []
    with atomic_write(path, "wb") as file, tempfile.TemporaryFile() as spool:

        def write(seen: Skeletons, levelling: Array | None = None) -> None:
            rotations.append(_LEVEL if levelling is None else levelling)
            rated = np.ones(seen.joints.shape[:2]) if seen.confidence is None else seen.confidence
            spool.write(np.dstack([seen.joints @ rotations[-1], rated]).astype("<f4").tobytes())
            times.append(seen.stamp_ns / NS)
            counts.append(len(seen.joints))

        yield write
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = _MARK
            small: dict[str, Any] = {"t": times, "joint_names": JOINT_NAMES}
            if any(rotation is not _LEVEL for rotation in rotations):
                small["levelling"] = rotations
            for key, values in small.items():
                with archive.open(f"{key}.npy", "w") as member:
                    np.lib.format.write_array(member, np.array(values))
            for key, axes in (("joints", slice(3)), ("confidence", 3)):
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    _copy_padded(spool, member, counts, axes)


def _copy_padded(spool: IO[bytes], member: IO[bytes], counts: list[int], axes: slice | int) -> None:
    """Write some `axes` of the spooled frames as one array, with NaN in the empty slots."""
    frame = np.empty((max([1, *counts]), NATIVE.size, 4), "<f4")
    shape = (len(counts), *frame[..., axes].shape)
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    spool.seek(0)
    for count in counts:
        people = frame[:count]
        people[:] = np.frombuffer(spool.read(people.nbytes), "<f4").reshape(people.shape)
        frame[count:] = np.nan
        member.write(frame[..., axes].tobytes())
