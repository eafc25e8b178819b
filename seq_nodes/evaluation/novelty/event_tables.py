"""The rows that a report gives for events and for labels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.novelty.spans import as_spans, overlapping
from seq_nodes.evaluation.report.section import MAX_LISTED
from seq_nodes.novelty import Event
from seq_nodes.recordings.files.labels import Label
from seq_nodes.streams import Array

Row = dict[str, Any]
_NUMBERS = ("min_log_prob", "mean_log_prob")


def event_table(output: DetectorOutput, labels: Sequence[Label] | None) -> list[Row]:
    rows = [_event_row(event, output) for event in output.events]
    if labels is not None:
        truth = as_spans(label[:2] for label in labels)
        for row, span in zip(rows, output.spans(output.events), strict=True):
            under = np.flatnonzero(overlapping(truth, span[None]))
            row["labels"] = [labels[number].name for number in under.tolist()]
    return rows


def _event_row(event: Event, output: DetectorOutput) -> Row:
    numbers = {name: getattr(event, name) for name in _NUMBERS}
    return {
        "onset_s": output.seconds(event.onset_ns),
        "offset_s": output.seconds(event.offset_ns),
        **{name: value if math.isfinite(value) else None for name, value in numbers.items()},
        "end_reason": event.end_reason,
    }


def most_novel(events: Sequence[Event]) -> list[int]:
    """Return the places of the events that the page lists."""
    return sorted(np.argsort([event.min_log_prob for event in events])[:MAX_LISTED].tolist())


def label_table(labels: Sequence[Label], events: Array) -> list[Row]:
    found = overlapping(as_spans(label[:2] for label in labels), events).tolist()
    return [label._asdict() | {"found": hit} for label, hit in zip(labels, found, strict=True)]
