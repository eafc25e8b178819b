"""Writing a file so that readers, and a crash, see the old one or the new one and nothing else."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from seq_nodes.errors import InputError


def is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe, a device or standard output, which cannot be replaced."""
    if path.parent in (Path("/dev"), Path("/dev/fd")):
        return path.exists() and not path.is_dir()
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def atomic_write(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a stand-in that replaces `path` once the block has succeeded. Text is UTF-8."""
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if is_stream(path):
        with open(path, mode.replace("w", "a"), **text) as file:
            yield file
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, mode, **text) as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
