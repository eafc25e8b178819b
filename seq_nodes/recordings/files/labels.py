"""Reading ground truth: labels of sounds, and people's true positions."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note, log_note
from seq_nodes.recordings.files.tables import NO_ID as NO_ID
from seq_nodes.recordings.files.tables import (
    PLACES,
    Columns,
    Table,
    has_columns,
    lines_of,
    read_table,
)
from seq_nodes.recordings.files.times import seconds_per_unit
from seq_nodes.streams import Array

MAX_LABELS = 100_000
MAX_AREAS = 1000
_SLOWEST_TRUTH_S = 15.0
_AREAS = {"x": (), "y": (), "radius": ("r",)}
_PERSON = {"id": ("person", "personid", "trackid", "track", "name")}
_SPANS = {
    "onset": ("start", "starttime", "begin", "begintime", "onsettime", "from"),
    "offset": ("end", "endtime", "stop", "stoptime", "offsettime", "to"),
}
_NAME = {"label": ("name", "class", "event", "eventlabel", "text")}
_FILE = {
    "file": (
        "filename", "fname", "audiofilename", "audiofile", "soundfile", "beginfile", "filepath",
        "path", "recording", "input", "wav", "wavfile", "audio", "bag", "segmentid",
    )
}  # fmt: skip


class Label(NamedTuple):
    """A labelled sound, in seconds from the start of the input."""

    onset_s: float
    offset_s: float
    name: str = ""


def holds_paths(path: Path) -> bool:
    """Whether a label file is about people. Any other label file is about sounds."""
    return has_columns(path, PLACES)


def names_recordings(path: Path) -> bool:
    """Whether a label file has a column that says which recording each row is about."""
    return has_columns(path, _SPANS | _FILE) or has_columns(path, PLACES | _FILE)


def read_places(
    path: Path, recording: Path | None = None, note: Note = log_note
) -> Iterator[tuple[float, int, float, float]]:
    """Return rows of t, id, x, y. A row without an id has NO_ID. A time with nobody has NaN."""
    table = _rows_about(recording, read_table(path, PLACES, _PERSON | _FILE))
    x, y = table.ground_positions()
    times = table.numbers("t")
    distinct = np.unique(times)
    if len(distinct) > 1 and "t" not in table.units:
        step = float(np.median(np.diff(distinct)))
        step = 0 if step == 1 else step  # labels once a second are usual, and need no warning
        times *= seconds_per_unit(path, times, step, note, _SLOWEST_TRUTH_S)
    return zip(times.tolist(), table.ids("id", {}).tolist(), x.tolist(), y.tolist(), strict=True)


def read_areas(path: Path, recording: Path | None = None) -> Array:
    """Return [area, 3]: the x, y and radius of each disc."""
    table = _without_placeholders(_rows_about(recording, read_table(path, _AREAS, _FILE)), _AREAS)
    table.refuse(table.numbers("radius") <= 0, "radius", "give a length over 0")
    if len(table.rows) > MAX_AREAS:
        problem = f"areas are over the limit of {MAX_AREAS}; give fewer and larger ones"
        raise table.error(MAX_AREAS, problem)
    return np.column_stack([table.numbers(name) for name in _AREAS])


def read_labels(path: Path, recording: Path | None = None) -> list[Label]:
    """Read a CSV file with onset_s, offset_s and optionally label, or an Audacity label track."""
    if has_columns(path, _SPANS):
        table = _rows_about(recording, read_table(path, _SPANS, _NAME | _FILE))
        table = _without_placeholders(table, _SPANS)
    else:
        table = _audacity_table(path)
    if len(table.rows) > MAX_LABELS:
        problem = f"labels are over the limit of {MAX_LABELS}; give one row a sound"
        raise table.error(MAX_LABELS, problem)
    onsets, offsets = table.numbers("onset"), table.numbers("offset")
    for row in np.flatnonzero((onsets < 0) | (offsets < onsets)).tolist():
        problem = f"a label runs from {onsets[row]:g} to {offsets[row]:g} s; correct the times"
        raise table.error(row, problem)
    return sorted(map(Label, onsets.tolist(), offsets.tolist(), table.texts("label")))


def _without_placeholders(table: Table, columns: Columns) -> Table:
    """Leave out rows that only name a recording. In DCASE's tables it has no events."""
    return table.where(np.any([~table.filled("file"), *map(table.filled, columns)], axis=0))


def _rows_about(recording: Path | None, table: Table) -> Table:
    """Return the rows of one recording if a column names the recordings, or else all rows."""
    names = table.texts("file")
    for row in range(1, len(names)):  # a spreadsheet may name a recording only on its first row
        names[row] = names[row] or names[row - 1]
    scores = {n: _match_score(n, recording) if recording else 0 for n in dict.fromkeys(names)}
    if not any(scores) or (recording is None and len(scores) == 1):
        return table
    best_score = max(scores.values())
    best = [name for name in scores if scores[name] == best_score]
    if not best_score or len({name.casefold() for name in best}) > 1:
        raise InputError(
            f"{table.path} has rows for {', '.join(best[:3])}{', ...' * (len(best) > 3)}, and it is"
            f" unclear which are about {recording or 'the recording'}; name it there, with empty"
            " times if it has no labels"
        )
    return table.where(np.isin(names, best))


def _match_score(name: str, recording: Path) -> float:
    """Score how well a name matches a recording: 0 for none, and more for each matching folder."""
    written = PureWindowsPath(name.removeprefix("'").casefold())  # takes either kind of slash
    actual = PureWindowsPath(str(recording.absolute()).casefold())
    if actual.stem not in (written.stem, written.name):
        return 0
    folders = zip(reversed(written.parent.parts), reversed(actual.parent.parts), strict=False)
    agreeing = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], folders))
    return 1 + agreeing + (written.name == actual.name) / 2


def _audacity_table(path: Path) -> Table:
    lines = [
        line.strip().lstrip("\ufeff") for line in itertools.islice(lines_of(path), 3 * MAX_LABELS)
    ]
    if not any(lines):
        raise InputError(f"{path} is empty; to say that no sound is novel, write onset_s,offset_s")
    table = Table(path, [], [], {"onset": 0, "offset": 1, "label": 2}, {}, decimal_comma=True)
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter="\t"))]
        if not any(cells) or line.startswith(("\\", "# ")):  # a backslash begins a frequency range
            continue
        if not 2 <= len(cells) <= 3 or not all(cell[:1].isdigit() for cell in cells[:2]):
            raise InputError(
                f"{path}, line {number}: this is no Audacity label (start, end and text between"
                " tabs), and there is no header row; add one with onset_s, offset_s for sounds or"
                " t, x, y for people; areas go after --ignore"
            )
        table.rows.append([*cells, ""])
        table.lines.append(number)
    return table
