"""Finding the files of a bag. If they disagree with metadata.yaml, the files are trusted."""

import re
from pathlib import Path

from seq_nodes.errors import InputError

METADATA = "metadata.yaml"
_STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_ENDING = re.compile(r"\.(mcap|db3|bag)(\.zstd|\.active|-\w+)?$", re.IGNORECASE)
_TIME = r"\d{4}(?:[-_]\d\d){5}"
_PART_NAMES = (
    re.compile(rf"(?P<counter>\d+)_(?P<stem>.+)_{_TIME}"),  # newer rosbag2
    re.compile(rf"(?P<stem>.*?)_?{_TIME}_(?P<counter>\d+)"),  # ROS 1, and rosbag2's default name
    re.compile(r"(?P<stem>.+)_(?P<counter>\d+)"),
)


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's folder or one of its files. A folder of several bags is not."""
    if not path.is_dir():
        return path.name == METADATA or bool(_STORAGE_NAME.fullmatch(path.name))
    if (path / METADATA).is_file():
        return True
    parts = [_part(file.name) for file in _storage_files(path)]
    if len({stem for stem, _ in parts}) != 1 or len(set(parts)) < len(parts):
        return False
    stem, counter = parts[0]
    named_after_folder = re.fullmatch(rf"{re.escape(stem)}(_{_TIME})?", path.name)
    alone = all(_ENDING.search(file.name) for file in path.glob("[!.]*"))
    return alone or bool(counter and named_after_folder)


def contents(path: Path) -> tuple[list[Path], int]:
    """Return a bag's storage files in order, and the number of messages in its metadata."""
    if not path.exists():
        raise InputError(f"there is no bag at {path}; check the path")
    if not path.is_dir():
        return [path], 0
    files = _storage_files(path)
    listed, stated_count = _metadata(path / METADATA)
    if not files:
        raise InputError(f"{path} has no .mcap, .db3 or .bag file; name a bag's own folder")
    present = {file.name.removesuffix(".zstd") for file in files}
    missing = [name for name in listed if name not in present]
    if listed and not missing:
        parts = set(map(_part, listed))
        stems = {stem for stem, _ in parts}

        def belongs(name: str) -> bool:
            """A crash may have left further parts that the metadata does not list."""
            return name in listed or (_part(name)[0] in stems and _part(name) not in parts)

        return [file for file in files if belongs(file.name.removesuffix(".zstd"))], stated_count
    if len(files) < len(listed):
        raise InputError(
            f"{path} lacks {missing[0]}; copy it, or remove {METADATA} to read the rest"
        )
    return files, stated_count


def _part(name: str) -> tuple[str, str]:
    """Return the stem that the files of one bag share, and this file's counter, if it has one."""
    name = _ENDING.sub("", name)
    for pattern in _PART_NAMES:
        if found := pattern.fullmatch(name):
            return found["stem"], found["counter"]
    return name, ""


def _storage_files(folder: Path) -> list[Path]:
    """Return the files in numerical order. A compressed copy of a plain file is left out."""
    names = {path.name for path in folder.iterdir() if _STORAGE_NAME.fullmatch(path.name)}
    names -= {f"{name}.zstd" for name in names}
    padded = {name: re.sub(r"\d+", lambda number: number[0].zfill(20), name) for name in names}
    return [folder / name for name in sorted(names, key=padded.__getitem__)]


def _metadata(path: Path) -> tuple[list[str], int]:
    import yaml

    try:
        about = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        names = [Path(name).name.removesuffix(".zstd") for name in about["relative_file_paths"]]
        return names, int(about["message_count"])
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return [], 0  # missing or half written, as after a crash
