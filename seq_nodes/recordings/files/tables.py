"""Reading named columns from a text table that a person or a spreadsheet has saved."""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import Array

Columns = Mapping[str, Sequence[str]]
"""Our name for each column, and the other headings that are accepted for it."""
PLACES = {"t": ("time", "timestamp", "stamp", "seconds"), "x": (), "y": ()}
NO_ID = -1
_FIRST_NAMED_ID = 10**9
_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN_LINES = 30
_MAX_LINE_CHARS = 2**16
_MAX_NUMBER = 1e19
_SAMPLE_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNIT = re.compile(r"(.+?)(?:\s*[(\[]\s*(\w+)\s*[)\]]|[\s_](m?s|secs?|seconds|[cm]?m|[nu]s))")
_SCALES = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "cm": 1e-2, "mm": 1e-3, "min": 60.0} | dict.fromkeys(
    ("", "s", "sec", "secs", "seconds", "m", "metres", "meters"), 1.0
)
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d*)?)")
_THOUSANDS = re.compile(r"[+-]?\d{1,3}([,. '])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def lines_of(path: Path) -> Iterator[str]:
    """Yield a text file's lines, in any of the usual encodings. Valid UTF-8 is read as UTF-8."""
    from charset_normalizer import from_bytes

    try:
        with open(path, "rb") as raw:
            start = raw.read(_SAMPLE_BYTES)
        if len(start) == _SAMPLE_BYTES:
            start = start[: start.rfind(b"\n")]
        guesses = from_bytes(start, cp_isolation=_ENCODINGS, threshold=1)
        guess = min(guesses, key=lambda each: each.encoding != "utf_8", default=None)
        if guess is None:
            raise InputError(f"{path} is not a text table; save it as CSV in UTF-8")
        with open(path, encoding=guess.encoding, errors="replace", newline="") as file:
            while line := file.readline(_MAX_LINE_CHARS):
                if len(line) == _MAX_LINE_CHARS or "\0" in line:
                    raise InputError(f"{path} is not a text table; save it as CSV")
                yield line
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path") from error


@dataclass
class Table:
    """Rows of text. A column that the file lacks reads as empty cells."""

    path: Path
    rows: list[list[str]]
    lines: list[int]
    """Each row's line number in the file."""
    columns: Mapping[str, int]
    """The index of each column that the file has."""
    units: Mapping[str, float]
    """For each column whose heading states a unit, the factor to seconds or metres."""
    decimal_comma: bool

    def where(self, chosen: Array) -> "Table":
        """Return the rows for which `chosen` is true."""
        rows = list(itertools.compress(self.rows, chosen))
        return replace(self, rows=rows, lines=list(itertools.compress(self.lines, chosen)))

    def texts(self, column: str) -> list[str]:
        index = self.columns.get(column)
        return [""] * len(self.rows) if index is None else [row[index].strip() for row in self.rows]

    def filled(self, column: str) -> Array:
        """Return for each row whether its cell has any text."""
        return np.array(list(map(bool, self.texts(column))), bool)

    def numbers(self, column: str, required: bool = True) -> Array:
        """Return a column in seconds or metres. Unless `required`, an empty cell is NaN."""
        texts = self.texts(column)
        try:
            values = np.array(list(map(float, texts)))
        except ValueError:
            values = np.array([self._parse(column, *cell) for cell in enumerate(texts)])
        self.refuse(required & ~(np.abs(values) < _MAX_NUMBER), column, "give a number")
        return values * self.units.get(column, 1.0)

    def ground_positions(self) -> tuple[Array, Array]:
        """Return the columns x and y. A row has both or, for a time with nobody, neither."""
        x, y = (self.numbers(axis, required=False) for axis in "xy")
        somebody = ~(np.isnan(x) & np.isnan(y))
        for axis, values in ("x", x), ("y", y):
            self.refuse(somebody & ~(np.abs(values) < _MAX_NUMBER), axis, "give a number")
        return x, y

    def ids(self, column: str, named: dict[str, int]) -> Array:
        """Return a column of people's ids as integers. `named` collects the numbers of names."""
        texts = self.texts(column)
        numbers = {text: _id_of(text, named) for text in dict.fromkeys(texts)}
        return np.array([numbers[text] for text in texts], np.int64)

    def refuse(self, wrong: Array, column: str, remedy: str) -> None:
        """Raise InputError for the first row that is `wrong`, if there is one."""
        for row in np.flatnonzero(wrong).tolist():
            raise self.error(row, f"{column} is {self.texts(column)[row]!r}; {remedy}")

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def _parse(self, column: str, row: int, text: str) -> float:
        """Read a number in any of the forms in which spreadsheets write it."""
        if text.lower() in _MISSING:
            return math.nan
        if not self.decimal_comma and _GROUPED.fullmatch(text):
            problem = f"{column} is {text!r}, which has two readings; use a decimal point"
            raise self.error(row, problem)
        plain = unicodedata.normalize("NFKC", text).lstrip("'").replace("\N{MINUS SIGN}", "-")
        if thousands := _THOUSANDS.fullmatch(plain):
            plain = plain.replace(thousands[1], "")
        plain = plain.replace(",", ".")
        if clock := _CLOCK.fullmatch(plain):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
        try:
            return float(plain)
        except ValueError:
            problem = f"{column} is {text!r}; give a plain number, such as 1234.5"
            raise self.error(row, problem) from None


def has_columns(path: Path, required: Columns) -> bool:
    return _find_header(lines_of(path), required) is not None


def read_table(path: Path, required: Columns, optional: Columns) -> Table:
    """Return all the rows under the header."""
    return next(read_blocks(path, required, optional, math.inf))


def read_blocks(path: Path, required: Columns, optional: Columns, size: float) -> Iterator[Table]:
    """Yield the rows under the header, `size` at a time. The last block may be empty."""
    lines = lines_of(path)
    found = _find_header(lines, required)
    if found is None:
        raise InputError(
            f"{path} has no header row with the columns {', '.join(required)}; add one"
        )
    skipped, separator, header = found
    columns, units = _find_columns(path, header, {**required, **optional})
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    needed = max(columns[name] for name in required) + 1
    table = Table(path, [], [], columns, units, decimal_comma=separator != ",")
    try:
        for cells in reader:
            if not "".join(cells).strip() or _is_comment(cells) or cells == header:
                continue
            if len(cells) != len(header):
                if "".join(cells[len(header) :]).strip() or 1 < len(cells) < needed:
                    raise csv.Error(f"there are {len(cells)} cells under {len(header)} headings")
                cells += [""] * (len(header) - len(cells))
            table.rows.append(cells)
            table.lines.append(skipped + reader.line_num)
            if len(table.rows) >= size:
                yield table
                table = replace(table, rows=[], lines=[])
    except csv.Error as error:
        line = skipped + reader.line_num
        raise InputError(f"{path}, line {line}: {error}; correct the row") from error
    yield table


def _id_of(text: str, named: dict[str, int]) -> int:
    digits = text.replace(",", ".").removesuffix(".0").removesuffix(".00")
    if digits in ("", "-1"):  # detectors write -1 for an unknown id
        return NO_ID
    if digits.isdecimal() and len(digits) < 10:
        return int(digits)
    return named.setdefault(text.casefold(), _FIRST_NAMED_ID + len(named))


def _is_comment(cells: list[str]) -> bool:
    """Whether a row is a comment. A spreadsheet's #N/A or #VALUE! is not one."""
    return cells[0].startswith("#") and (cells[0][1:2] in ("", " ") or not any(cells[1:]))


def _find_header(lines: Iterator[str], required: Columns) -> tuple[int, str, list[str]] | None:
    """Return the header's line number, the separator and the headings, if there is a header."""
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN_LINES), 1):
        for separator in _SEPARATORS:
            header = next(
                csv.reader([line.lstrip("#\ufeff")], delimiter=separator, skipinitialspace=True), []
            )
            names = {_heading(cell)[0] for cell in header}
            if all(names & {name, *others} for name, others in required.items()):
                return number, separator, header
    return None


def _heading(cell: str) -> tuple[str, str]:
    """Return a heading's name, reduced to letters and digits, and its unit."""
    text = cell.strip().lower().replace("-", "_")
    name, unit = (m[1], m[2] or m[3]) if (m := _UNIT.fullmatch(text)) else (text, "")
    if camel := re.fullmatch(r"(.*[a-z])S", cell.strip()):
        name = camel[1].lower()
    return re.sub(r"[\W_]", "", name), unit


def _find_columns(
    path: Path, header: list[str], columns: Columns
) -> tuple[dict[str, int], dict[str, float]]:
    """Return the index of each column that is there, and the factors of the stated units."""
    headings = [_heading(cell) for cell in header]
    names = [name for name, _ in headings]
    indices = {}
    units = {}
    for column, others in columns.items():
        if name := next((name for name in (column, *others) if name in names), ""):
            indices[column] = names.index(name)
            unit = headings[indices[column]][1]
            if names.count(name) > 1 or unit not in _SCALES:
                raise InputError(
                    f"{path}: the column {header[indices[column]]!r} is repeated or in an unknown"
                    " unit; keep one, in seconds or metres"
                )
            if unit or name == "seconds":
                units[column] = _SCALES[unit]
    return indices, units
