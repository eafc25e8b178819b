"""Reading what our nodes and the player published: tracks, scores, events and truth."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import Topics
from seq_nodes.recordings.drops import Drops, Note, log_note
from seq_nodes.sources.point_cloud import CLOUD_TYPE, read_cloud, stamp_of
from seq_nodes.streams import Array

_STATUS_TYPE = "diagnostic_msgs/msg/DiagnosticArray"
_TYPES = {
    "tracks": CLOUD_TYPE,
    "scores": CLOUD_TYPE,
    "events": _STATUS_TYPE,
    "truth/people": CLOUD_TYPE,
    "truth/sounds": _STATUS_TYPE,
}


class Table(NamedTuple):
    """One cloud."""

    rows: Array
    stamp_ns: int
    frame_id: str


def own_topic(bag: Topics, ending: str, namespace: str = "") -> str:
    """Return the topic whose name has this ending and that has messages, or an empty text."""
    prefix = f"/{namespace.strip('/')}/" if namespace.strip("/") else "/"
    found = [
        name
        for name, kind in sorted(bag.topics.items())
        if kind == _TYPES[ending] and bag.counts[name] and name.endswith(f"/{ending}")
    ]
    found = [n for n in found if n.startswith(prefix)] or [n for n in found if n == f"/{ending}"]
    if len(found) > 1:
        raise InputError(f"{bag} has {', '.join(found)}; choose among them with --namespace")
    return found[0] if found else ""


def read_tables(
    bag: Topics, topic: str, columns: tuple[str, ...], note: Note = log_note
) -> Iterator[Table]:
    """Yield each cloud of a topic that has finite numbers in `columns`."""
    drops = Drops(f"{bag}, {topic}", note)
    usable = False
    for _, log_time_ns, message in bag.messages([topic]):
        with drops:
            rows = read_cloud(message)
            if not len(rows):
                rows = np.empty(0, [(name, float) for name in columns])
            fields = rows.dtype.names or ()
            if not all(name in fields and np.isfinite(rows[name]).all() for name in columns):
                raise InputError(f"a cloud lacks finite {', '.join(columns)}; check the publisher")
            usable = True
            yield Table(rows, stamp_of(message.header) or log_time_ns, message.header.frame_id)
    drops.report(usable)


def read_statuses(
    bag: Topics, topic: str, note: Note = log_note, **kinds: type
) -> list[dict[str, Any]]:
    """Return each status of a topic as a dict. `kinds` converts values; the others stay text."""
    drops = Drops(f"{bag}, {topic}", note)
    found = []
    for *_, message in bag.messages([topic]):
        for status in message.status:
            with drops:
                found.append(_converted({pair.key: pair.value for pair in status.values}, kinds))
    drops.report(usable=bool(found))
    return found


def _converted(texts: dict[str, str], kinds: dict[str, type]) -> dict[str, Any]:
    try:
        values = {key: kind(texts.get(key, "")) for key, kind in kinds.items()}
        if not all(isinstance(value, str) or abs(value) < 2**63 for value in values.values()):
            raise ValueError("not finite")
    except ValueError as error:
        raise InputError(f"a status lacks one of {', '.join(kinds)}; check the topic") from error
    return texts | values
