"""Finding which paths are recordings, and what they hold."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.recordings.advice import advice_for
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Recording, Topics, opened
from seq_nodes.recordings.bags.topics import KINDS, candidate_topics
from seq_nodes.recordings.drops import Note, log_note
from seq_nodes.recordings.files.audio import holds_audio
from seq_nodes.recordings.files.scan_files import scan_files
from seq_nodes.recordings.files.skeleton_csv import holds_detections, holds_skeletons
from seq_nodes.recordings.files.skeleton_npz import holds_joints

TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
_NAMED_FILES = 10


def kinds_in(path: Recording) -> set[str]:
    """Return which of `skeletons`, `scans` and `audio` a file, bag or folder holds.

    People given as one point each count as skeletons.
    """
    if isinstance(path, Topics) or is_bag(path):
        with opened(path, _ignore) as bag:
            return {kind for kind in KINDS if candidate_topics(bag, kind)}
    _check_exists(path)
    if scan_files(path):
        return {"scans"}
    if path.is_dir():
        return {kind for found in recordings_in([path], _ignore) for kind in kinds_in(found)}
    if advice := advice_for([path.suffix]):
        raise InputError(f"{path} holds no clouds; {advice}")
    if path.suffix.lower() in (".npz", *TABLE_SUFFIXES):
        return {"skeletons"}
    return {"audio"} if holds_audio(path) else set()


def recordings_in(paths: Iterable[Path], note: Note = log_note) -> list[Path]:
    """Replace each folder by the recordings in and below it. Bags and scan folders stay whole."""
    found = []
    for path in paths:
        _check_exists(path)
        if not path.is_dir():
            found.append(path)
            continue
        judged = {file: _is_recording(file) for file in _below(path, set())}
        skipped = [str(file.relative_to(path)) for file in judged if not judged[file]]
        names = ", ".join(skipped[:_NAMED_FILES])
        if len(skipped) > _NAMED_FILES:
            names += f" and {len(skipped) - _NAMED_FILES} more"
        if not any(judged.values()):
            others = f", only {names}" if names else ""
            raise InputError(
                f"{path} holds no audio file, skeleton file, scan file or bag{others};"
                f" {advice_for(Path(name).suffix for name in skipped) or 'check the path'}"
            )
        if skipped:
            note(f"{path}: skipped {names}, which hold no audio, skeletons, detections or bag")
        found += filter(judged.__getitem__, judged)
    return found


def _below(path: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield every bag, folder of scans and other file that is not hidden."""
    if not path.is_dir() or is_bag(path):
        yield path
    elif path.resolve() not in visited:  # a link may lead back up
        visited.add(path.resolve())
        if scans := set(scan_files(path)):
            yield path
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child not in scans:
                yield from _below(child, visited)


def _is_recording(path: Path) -> bool:
    if path.is_dir() or is_bag(path):
        return True
    if not path.is_file():
        return False
    if path.suffix.lower() == ".npz":
        return holds_joints(path)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return holds_audio(path)
    try:
        return holds_skeletons(path) or holds_detections(path)
    except InputError:
        return False


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise InputError(f"there is no file or bag at {path}; check the path")


def _ignore(_: str) -> None:
    """Discard a note. It is given again when the recording is read."""
