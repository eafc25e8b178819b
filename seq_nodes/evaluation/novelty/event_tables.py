"""The tables of a recording's sound events, and of their kinds. The JSON file holds their rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from seq_nodes.novelty import URGENT_NAMES
from seq_nodes.novelty.events import WALL_CLOCK_NS
from seq_nodes.streams import NS

Row = dict[str, Any]
Announcement = Mapping[str, Any]
"""The fields of the detector's Event, or the values of a node's message, which are texts."""
KILLED, UNFINISHED = "restart", "end_of_recording"
"""The `end_reason` of an event whose end was never announced."""
_DESCRIPTION = ("level_db", "over_background_db", "peak_hz")
_NUMBERS = ("min_log_prob", "mean_log_prob", *_DESCRIPTION, "x", "y", "z")
_TEXTS = ("end_reason", "context", "frame_id", "clip", "name")
_LAST_DATE_NS = 9 * 10**9 * NS


def event_table(announcements: Iterable[Announcement], start_ns: int, end_s: float) -> list[Row]:
    """Return a row for each event, in the order of the onsets. Times count from `start_ns`."""
    rows: list[Row] = []
    runs = _split_at_restarts(announcements)
    for run in runs:
        earlier_kinds = max((row["kind"] for row in rows), default=0)
        for latest in {each["event_id"]: each for each in run}.values():
            row = _event_row(latest, start_ns)
            row["kind"] += earlier_kinds if row["kind"] else 0
            if latest.get("phase") == "onset" and run is runs[-1]:
                row |= {"end_reason": UNFINISHED, "offset_s": max(end_s, row["offset_s"])}
            elif latest.get("phase") == "onset":
                row["end_reason"] = KILLED
            rows.append(row)
    return rows


def _split_at_restarts(announcements: Iterable[Announcement]) -> list[list[Announcement]]:
    """Return the announcements of each start of the node. Each start numbers its kinds from 1.

    An earlier release sent no `started_ns`. Its restarts show as ids that begin again.
    """
    runs: list[list[Announcement]] = []
    last_id = 0
    for each in announcements:
        is_onset, started = each.get("phase") == "onset", each.get("started_ns")
        id_is_reused = is_onset and each["event_id"] <= last_id and not started
        if not runs or id_is_reused or started != runs[-1][-1].get("started_ns"):
            runs.append([])
        runs[-1].append(each)
        last_id = each["event_id"] if is_onset else last_id
    return runs


def _event_row(values: Announcement, start_ns: int) -> Row:
    """Return one row. A value that the announcement lacks is None, 0 or an empty text."""
    return {
        "onset_s": (values["onset_ns"] - start_ns) / NS,
        "offset_s": (values["offset_ns"] - start_ns) / NS,
        "time": wall_clock(values["onset_ns"]),
        "event_id": values["event_id"],
        "kind": _finite(int, values.get("kind", "")) or 0,
        "started_ns": _finite(int, values.get("started_ns", "")) or None,
        **{name: _finite(float, values.get(name, "")) for name in _NUMBERS},
        **{name: values.get(name, "") for name in _TEXTS},
    }


def _finite(number_type: type, value: object) -> Any:
    with suppress(ValueError, OverflowError):
        if math.isfinite(number := number_type(value)):
            return number
    return None


def wall_clock(stamp_ns: int) -> str | None:
    """Return a stamp as local date and time, or None if it counts from a recording's start."""
    if not WALL_CLOCK_NS < stamp_ns < _LAST_DATE_NS:
        return None
    return datetime.fromtimestamp(stamp_ns // NS).astimezone().isoformat(" ")


def kind_table(events: Sequence[Row], accept_command: Callable[[list[Row]], str]) -> list[Row]:
    """Return a row for each kind of event, the urgent ones first, and then the most frequent."""
    indices_by_kind = defaultdict(list)
    for index, event in enumerate(events):
        if event["kind"]:  # the paper preset gives no kinds
            indices_by_kind[event["kind"]].append(index)
    rows = []
    for kind, indices in indices_by_kind.items():
        own = [events[index] for index in indices]
        rows.append(
            {
                "kind": kind,
                "count": len(own),
                "total_s": sum(event["offset_s"] - event["onset_s"] for event in own),
                "first": own[0]["time"] or f"{own[0]['onset_s']:.2f} s",
                "last": own[-1]["time"] or f"{own[-1]['onset_s']:.2f} s",
                **{name: _median([event[name] for event in own]) for name in _DESCRIPTION},
                "contexts": sorted({event["context"] for event in own}),
                "names": count_names(event["name"] for event in own),
                "events": indices,
                "accept": accept_command(own),
            }
        )
    return sorted(rows, key=lambda row: (not any(map(is_urgent, row["names"])), -row["count"]))


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else None


def is_urgent(name: str) -> bool:
    return name in URGENT_NAMES


def count_names(names: Iterable[str]) -> dict[str, int]:
    """Return how often each name occurs: the urgent names first, and then the most frequent."""
    counts = Counter(filter(None, names)).most_common()
    return dict(sorted(counts, key=lambda pair: not is_urgent(pair[0])))


def most_novel(events: Mapping[int, Row], limit: int) -> dict[int, Row]:
    """Return the events to list on a page, by their indices: the urgent ones first, then by time.

    Names, and the kinds of unnamed events, take turns, so that no frequent sound fills the list.
    """
    counts: Counter[object] = Counter()
    ranks = {}
    for index, event in sorted(events.items(), key=lambda pair: -novelty(pair[1])):
        group = event["name"] or event["kind"]
        counts[group] += 1
        ranks[index] = not is_urgent(event["name"]), counts[group]
    chosen = sorted(ranks, key=ranks.__getitem__)[:limit]
    return {index: events[index] for index in sorted(chosen, key=lambda i: (ranks[i][0], i))}


def novelty(event: Row) -> float:
    """Return the level over the background or, for an event without one, minus its score."""
    if event["over_background_db"] is not None:
        return float(event["over_background_db"])
    return -float(event["min_log_prob"] or 0)
