"""Checking a verb's outputs, so that it never overwrites a recording or a file of another kind."""

import filecmp
import itertools
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from seq_nodes.atomic import atomic_write, is_stream, locked
from seq_nodes.errors import InputError
from seq_nodes.model_file import model_kind
from seq_nodes.recordings.bags.folders import is_bag

_HEAD_BYTES = 1024


@dataclass(frozen=True)
class FileKind:
    """A kind of output, which may replace only a file that it recognises as its own kind."""

    name: str
    recognises: Callable[[Path], bool]


def check_outputs(
    outputs: Iterable[tuple[Path | None, FileKind]], inputs: Iterable[Path | None]
) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    files = [(path, kind) for path, kind in outputs if path and not is_stream(path)]
    if len({path.resolve() for path, _ in files}) < len(files):
        raise InputError("two outputs have the same path; give each its own")
    sources = {path.resolve() for path in inputs if path}
    for path, kind in files:
        if path.resolve() in sources:
            raise InputError(f"{path} is an input and would be lost; write to another path")
        _check_writable(path)
        if path.exists() and path.stat().st_size and not kind.recognises(path):
            raise InputError(
                f"{path} is no {kind.name} and would be lost; remove it, or write to another path"
            )
        if is_bag(path):
            raise InputError(f"{path} is named like a part of a bag; write to another path")


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if path == Path("-"):
        raise InputError("to write to standard output, give /dev/stdout in place of -")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} would not open in a spreadsheet; tables are written as .csv")
    target = path.resolve()
    folder = next(parent for parent in target.parents if parent.exists())
    protected = target.exists() and not os.access(target, os.W_OK)
    if protected or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{path} cannot be written; choose another path")


def head_of(path: Path) -> bytes:
    """Return the first bytes of a file, which show its kind."""
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def html_page(title: str, name: str) -> FileKind:
    """Return the kind of page that has this title."""
    return FileKind(name, lambda path: f"<title>{title}</title>".encode() in head_of(path))


def model_file(kind: str) -> FileKind:
    """Return the kind of file that holds a `lidar`, a `tracker` or a `novelty` model."""
    return FileKind(f"{kind} model", lambda path: model_kind(path) == kind)


def save_model(save: Callable[[Path], None], path: Path) -> None:
    """Save a model. An earlier model at `path` is kept as `NAME.previous-1`, `-2` and so on.

    No other writer changes `path` while `save` runs.
    """
    with nullcontext() if is_stream(path) else locked(path):
        if path.is_file() and path.stat().st_size:
            print(f"The previous model is kept as {_keep_copy(path)}")
        save(path)


def _keep_copy(path: Path) -> Path:
    copies = (path.with_name(f"{path.name}.previous-{number}") for number in itertools.count(1))
    copy = next(c for c in copies if not c.exists() or filecmp.cmp(path, c, shallow=False))
    with atomic_write(copy, "wb") as file:
        file.write(path.read_bytes())
    return copy
