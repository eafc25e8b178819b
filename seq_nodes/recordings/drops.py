"""Offline, what a live node would drop is counted, and reported once."""

import logging
from collections import Counter

from seq_nodes.errors import InputError

_MAX_CAUSES = 100
_log = logging.getLogger(__name__)


class SetupError(InputError):
    """The settings do not suit the source as a whole, so dropping one message will not help."""


class Drops:
    """As a context around the work on one message, it swallows and counts an InputError."""

    def __init__(self, source: object) -> None:
        self._source = source
        self._causes: Counter[str] = Counter()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, SetupError):
            raise InputError(f"{self._source}: {error}") from error
        if isinstance(error, InputError):
            known = len(self._causes) < _MAX_CAUSES or str(error) in self._causes
            self._causes[str(error) if known else next(iter(self._causes))] += 1
        return isinstance(error, InputError)

    @property
    def count(self) -> int:
        return self._causes.total()

    @property
    def cause(self) -> str:
        """The commonest reason for a drop."""
        return self._causes.most_common(1)[0][0] if self._causes else ""

    def report(self, usable: bool, otherwise: str = "") -> None:
        """Warn of any drops; raise if nothing was `usable` and they, or `otherwise`, say why."""
        if not usable and (cause := self.cause or otherwise):
            raise InputError(f"{self._source}: {cause}")
        if self._causes:
            _log.warning("%s: dropped %d messages: %s", self._source, self.count, self.cause)
