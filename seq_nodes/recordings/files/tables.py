"""The tables that users bring (labels and true paths) and those that the verbs write."""

import csv
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.recordings.files.csv_rows import Row, has_columns, lines_of, open_text, read_rows
from seq_nodes.streams import NS, Array

MAX_LABELS = 100_000
MAX_SECONDS = 9e9
TIME = {"t": ("time", "timestamp", "stamp", "seconds")}
TRACK_COLUMNS = ("t", "id", "x", "y", "vx", "vy", "size_x", "size_y", "confidence")
EVENT_COLUMNS = ("onset_s", "offset_s", "min_log_prob", "mean_log_prob")
SCORE_COLUMNS = ("t", "log_prob")
_PATHS = {**TIME, "x": (), "y": ()}
_PERSON = {"id": ("person", "personid", "trackid", "track", "name")}
_SPANS = {
    "onset": ("start", "starttime", "begin", "begintime", "onsettime", "from"),
    "offset": ("end", "endtime", "stop", "stoptime", "offsettime", "to"),
}
_NAME = {"label": ("name", "class", "event", "eventlabel", "text")}


class Label(NamedTuple):
    """A stretch of sound, in seconds from the start of the input."""

    onset_s: float
    offset_s: float
    name: str = ""


def holds_paths(path: Path) -> bool:
    """Whether a label file is about people; if not, it is taken to be about sounds."""
    return has_columns(path, _PATHS)


def read_places(path: Path) -> Iterator[tuple[float, int, float, float]]:
    """Rows of t, id, x, y. Ids that are names get numbers; a time with nobody has NaN."""
    numbers: dict[str, int] = {}
    for row in read_rows(path, _PATHS, _PERSON):
        x, y = row.number_or_nan("x"), row.number_or_nan("y")
        if not (math.isnan(x) and math.isnan(y)):
            x, y = row.number("x"), row.number("y")
        yield row.number("t"), identity(row.cells["id"], numbers), x, y


def identity(text: str, numbers: dict[str, int]) -> int:
    """A person's own number, or for a name one beyond those that people write."""
    digits = text.replace(",", ".").removesuffix(".0").removesuffix(".00")
    if digits.isdecimal() and len(digits) < 10:
        return int(digits)
    return numbers.setdefault(text.casefold(), 10**9 + len(numbers)) if text else 0


def read_labels(path: Path) -> list[Label]:
    """From a CSV file with onset_s, offset_s and perhaps label, or an Audacity label track."""
    rows = read_rows(path, _SPANS, _NAME) if has_columns(path, _SPANS) else _audacity_rows(path)
    labels: list[Label] = []
    for row in rows:
        label = Label(row.number("onset"), row.number("offset"), row.cells["label"])
        if not 0 <= label.onset_s <= label.offset_s:
            raise row.error(f"a label runs from {label[0]:g} to {label[1]:g} s; correct the times")
        if len(labels) == MAX_LABELS:
            raise row.error(f"labels are over the limit of {MAX_LABELS}; give one row a sound")
        labels.append(label)
    return sorted(labels)


def _audacity_rows(path: Path) -> Iterator[Row]:
    with open_text(path) as file:
        lines = [line.strip() for line in itertools.islice(lines_of(file, path), 3 * MAX_LABELS)]
    if not any(lines):
        raise InputError(f"{path} is empty; to say that no sound is novel, write onset_s,offset_s")
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter="\t"))]
        if not any(cells) or line.startswith(("\\", "# ")):  # a backslash begins a frequency range
            continue
        if not 2 <= len(cells) <= 3 or not all(cell[:1].isdigit() for cell in cells[:2]):
            raise InputError(
                f"{path}, line {number}: this is no Audacity label (start, end and text between"
                " tabs), and there is no header row; add one with onset_s, offset_s for sounds or"
                " t, id, x, y for people"
            )
        named = dict(zip(("onset", "offset", "label"), [*cells, ""], strict=False))
        yield Row(path, number, named, dict.fromkeys(_SPANS, 1.0), decimal_comma=True)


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


def stamp_ns_of(seconds: float) -> int:
    """In two parts, since a float of nanoseconds would be rounded at today's dates."""
    whole = math.floor(seconds)
    return whole * NS + round((seconds - whole) * NS)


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
