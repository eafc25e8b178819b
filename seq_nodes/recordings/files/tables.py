"""The tables that users bring (labels and true paths) and those that the verbs write."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from seq_nodes.atomic import atomic_write
from seq_nodes.recordings.files.labels import Label, holds_paths, read_labels, read_places  # noqa: F401
from seq_nodes.streams import NS, Array

TRACK_COLUMNS = ("t", "id", "x", "y", "vx", "vy", "size_x", "size_y", "confidence")
EVENT_COLUMNS = ("onset_s", "offset_s", "min_log_prob", "mean_log_prob")
SCORE_COLUMNS = ("t", "log_prob")


@contextmanager
def table_writer(
    path: Path, columns: Sequence[str]
) -> Iterator[Callable[[Iterable[Sequence[object]]], None]]:
    """A function that appends rows. The file appears only once the block has succeeded."""
    with atomic_write(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield writer.writerows


def text_cell(text: str) -> str:
    """A user's text as a cell that a spreadsheet shows, and never runs as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def seconds_text(stamp_ns: int) -> str:
    """Exact, and without needless zeros."""
    whole, part = divmod(abs(stamp_ns), NS)
    return f"{'-' * (stamp_ns < 0)}{whole}.{f'{part:09}'.rstrip('0') or 0}"


def track_rows(stamp_ns: int, tracks: Array) -> list[Sequence[object]]:
    """Rows of TRACK_COLUMNS for one frame's result."""
    time = seconds_text(stamp_ns)
    rows = tracks[list(TRACK_COLUMNS[1:])].tolist()
    return [(time, person, *[f"{value:.4f}" for value in rest]) for person, *rest in rows]


def event_row(
    onset_ns: int, offset_ns: int, min_log_prob: float, mean_log_prob: float
) -> Sequence[object]:
    """A row of EVENT_COLUMNS; the times count from the start of the input."""
    times = (f"{onset_ns / NS:.4f}", f"{offset_ns / NS:.4f}")
    return (*times, f"{min_log_prob:.3f}", f"{mean_log_prob:.3f}")


def score_rows(scores: Array, start_ns: int) -> list[Sequence[object]]:
    """Rows of SCORE_COLUMNS, for an input that starts at `start_ns`."""
    times = (scores["time"] - start_ns / NS).round(4) + 0.0
    pairs = zip(times.tolist(), scores["log_prob"].tolist(), strict=True)
    return [(f"{time:.4f}", f"{log_prob:.3f}") for time, log_prob in pairs]
