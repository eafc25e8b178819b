"""Counting offline the messages that a live node would drop, and reporting them once."""

import logging
import math
from collections import Counter
from collections.abc import Callable

from seq_nodes.errors import InputError, SetupError

Note = Callable[[str], None]
"""Receives a one-line warning about input that was left out or may be wrong."""
log_note: Note = logging.getLogger("seq_nodes").warning

_MAX_CAUSES = 100
_NAMED_CAUSES = 3


class Drops:
    """A context manager for the work on one message. It catches and counts an InputError.

    A SetupError ends the work, and so does a drop beyond `limit`.
    """

    def __init__(self, source: object, note: Note = log_note, limit: float = math.inf) -> None:
        self.note = note
        self.latest = ""
        """The reason for the latest drop."""
        self._source = source
        self._limit = limit
        self._causes: Counter[str] = Counter()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, SetupError):
            raise InputError(f"{self._source}: {error}") from error
        if isinstance(error, InputError):
            self.latest = str(error)
            known = len(self._causes) < _MAX_CAUSES or str(error) in self._causes
            self._causes[str(error) if known else self.cause] += 1
            if self.count > self._limit:
                self.report(usable=False)
        return isinstance(error, InputError)

    @property
    def count(self) -> int:
        return self._causes.total()

    @property
    def cause(self) -> str:
        """The commonest reason for a drop."""
        return self._causes.most_common(1)[0][0] if self._causes else ""

    def report(self, usable: bool, otherwise: str = "") -> None:
        """Report the drops. If nothing was `usable`, raise their cause, or else `otherwise`."""
        if not usable and (cause := self.cause or otherwise):
            raise InputError(f"{self._source}: {cause}")
        if self._causes:
            reasons = "; or ".join(cause for cause, _ in self._causes.most_common(_NAMED_CAUSES))
            self.note(f"{self._source}: dropped {self.count} messages: {reasons}")
