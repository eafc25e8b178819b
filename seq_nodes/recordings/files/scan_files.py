"""Reading scans that have one file each: .pcd, .ply, KITTI's .bin and .npy."""

import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note
from seq_nodes.recordings.file_errors import errors_about
from seq_nodes.sources.point_cloud import xyz_of
from seq_nodes.streams import MAX_SCAN_BYTES, NS, Array

_MAX_COLUMNS = 16
_STEP_NS = (NS // 200, 5 * NS)  # spans a factor of 1000, so that only one unit fits
_DATE = re.compile(r"\d{4}\D?\d\d\D?\d\d\D(\d\d)\D?(\d\d)\D?(\d\d)\D(\d+)\D*$")
_NUMBER = re.compile(r"(?:(\d{9,})[_-](\d+)|(\d+\.\d+|[1-9]\d{8,}))\D*$")


def read_scan_file(path: Path) -> Array:
    """Return the points of one file as float32 [point, 3], or raise InputError."""
    with errors_about(path, "is no readable scan", "export it again"):
        if not 0 < path.stat().st_size <= MAX_SCAN_BYTES:
            raise ValueError(f"it is empty, or over the limit of {MAX_SCAN_BYTES >> 20} MB")
        table = _READERS[path.suffix.lower()](path)
        if table.dtype.names:
            return xyz_of(table.ravel())
        if table.ndim not in (2, 3) or not 3 <= table.shape[-1] <= _MAX_COLUMNS:
            raise ValueError(f"its shape is {table.shape}, not a row of x, y, z for each point")
        return np.ascontiguousarray(table[..., :3], np.float32).reshape(-1, 3)


def scan_files(path: Path) -> list[Path]:
    """Return a folder's scans in the order of their numbers, or the one scan that `path` is.

    They are the files of the commonest scan format. The list is empty if `path` holds no scans.
    """
    if not path.is_dir():
        return [path] if path.suffix.lower() in _READERS else []
    files = [file for file in sorted(path.glob("[!.]*")) if file.is_file()]
    formats = Counter(file.suffix.lower() for file in files if file.suffix.lower() in _READERS)
    if not formats:
        return []
    suffix = formats.most_common(1)[0][0]
    scans = [file for file in files if file.suffix.lower() == suffix]
    if 2 * len(scans) <= len(files) and not _are_readable(scans):
        return []  # a few .bin or .npy files beside other recordings may be anything
    return sorted(scans, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def timed_scan_files(path: Path, rate_hz: float, note: Note) -> list[tuple[int, Path]]:
    """Return each scan's stamp and file. Stamps come from the names, or else from `rate_hz`."""
    files = scan_files(path)
    if len(files) == 1:
        note(f"{path} is a single scan; to follow people, give a folder with a file for each scan")
    elif timed := _timed_by_name(files):
        return timed
    else:
        note(f"{path}: the names are not times, so the scans are taken at rate_hz, {rate_hz:g} Hz")
    return [(round(number * NS / rate_hz), file) for number, file in enumerate(files)]


def _are_readable(files: Sequence[Path]) -> bool:
    with suppress(InputError):
        return len([read_scan_file(file) for file in files[:2]]) == 2
    return False


def _timed_by_name(files: Sequence[Path]) -> list[tuple[int, Path]]:
    """Return stamps and files if the names are times, in the unit that gives a usual scan rate."""
    times = _times_in([file.stem for file in files])
    if len(set(times)) < len(files):
        return []
    step = median(later - time for time, later in pairwise(sorted(times)))
    for unit_ns in NS, 10**6, 10**3, 1:
        if _STEP_NS[0] <= step * unit_ns < _STEP_NS[1] and max(times) * unit_ns < 2**31 * NS:
            return sorted(zip((int(time * unit_ns) for time in times), files, strict=True))
    return []


def _times_in(names: Sequence[str]) -> list[Decimal]:
    """Return the time of day, decimal number or long number that ends each name, if any."""
    if dates := [match.groups() for name in names if (match := _DATE.search(name))]:
        days = [3600 * int(h) + 60 * int(m) + Decimal(f"{s}.{part}") for h, m, s, part in dates]
        return [time + 86_400 * (time < days[0] - 43_200) for time in days]  # past midnight
    numbers = [match.groups("") for name in names if (match := _NUMBER.search(name))]
    digits = max((len(part) for _, part, _ in numbers), default=0)  # nanoseconds may lack zeros
    return [Decimal(whole or f"{seconds}.{part.zfill(digits)}") for seconds, part, whole in numbers]


def _read_pcd(path: Path) -> Array:
    from pypcd4 import PointCloud

    head, mark, rows = path.read_bytes().partition(b"DATA ascii")
    rows = b"\n".join(b" ".join(row.split()) for row in rows.splitlines())  # pypcd4 needs one space
    cloud = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(head + mark + rows)))
    if cloud.pc_data.size != cloud.metadata.points:
        raise ValueError(f"it holds {cloud.pc_data.size} of {cloud.metadata.points} points")
    return cloud.pc_data


def _read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    # PCL declares faces that have no properties, which trimesh cannot read.
    file = io.BytesIO(path.read_bytes().replace(b"element face 0\nelement", b"element", 1))
    return np.asarray(load_ply(file, fix_texture=False, skip_materials=True)["vertices"])


def _read_bin(path: Path) -> Array:
    """KITTI has x, y, z and intensity. The .pcd.bin of nuScenes adds the ring."""
    columns = 5 if path.name.lower().endswith(".pcd.bin") else 4
    values = np.frombuffer(path.read_bytes(), "<f4")
    if len(values) % columns or (values[3::columns] < 0).any():
        raise ValueError("it is not float32 rows of x, y, z and intensity, as in KITTI")
    return values.reshape(-1, columns)


_READERS: dict[str, Callable[[Path], Array]] = {
    ".pcd": _read_pcd,
    ".ply": _read_ply,
    ".bin": _read_bin,
    ".npy": np.load,
}
