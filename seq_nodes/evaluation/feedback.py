"""Warnings and progress reports, from a long task to its caller."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from seq_nodes.errors import EmptyResultError
from seq_nodes.recordings.drops import Note, log_note

Item = TypeVar("Item")
Progress = Callable[[float | None, str], None]
"""Takes the fraction done, or None where the length is not known, and a few words."""


def _ignore_progress(fraction: float | None, text: str) -> None:
    pass


@dataclass(frozen=True)
class Feedback:
    """The caller's two functions. By default, warnings are logged, and progress is ignored."""

    warn: Note = log_note
    progress: Progress = _ignore_progress

    @contextmanager
    def noting_empty(self) -> Iterator[None]:
        """Turn an EmptyResultError into a warning, so that the other recordings are still read."""
        try:
            yield
        except EmptyResultError as error:
            self.warn(str(error))

    def counted(self, items: Iterable[Item], total: int | None, unit: str) -> Iterator[Item]:
        """Yield the items, and report each as progress."""
        for done, item in enumerate(items, 1):
            self.progress(done / total if total else None, f"{done} {unit}")
            yield item


LOGGED = Feedback()
