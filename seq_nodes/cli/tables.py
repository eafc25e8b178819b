"""The CSV tables that the verbs write. New columns go at the end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seq_nodes import activity
from seq_nodes.cli.outputs import FileKind, head_of
from seq_nodes.streams import NS, Array
from seq_nodes.user_text import text_cell

if TYPE_CHECKING:
    from seq_nodes.novelty import Event

Row = Sequence[object]
RECORDING = "recording"
"""The last column of a table made from several recordings."""
_POSTURES = [posture.name.lower() for posture in activity.Posture]


@dataclass(frozen=True)
class Table:
    """One kind of table."""

    name: str
    columns: tuple[str, ...]
    typical_column: str
    """A column that every release has written, and that a user's labels do not have."""

    @property
    def file_kind(self) -> FileKind:
        return FileKind(f"table of {self.name}", self._recognises)

    def _recognises(self, path: Path) -> bool:
        """Tell whether a file is an earlier output, to which the user has added no column."""
        header = head_of(path).decode(errors="replace").splitlines()[0].split(",")
        return self.typical_column in header and set(header) <= {*self.columns, RECORDING}


TRACKS = Table(
    "boxes",
    ("t", "id", "x", "y", "vx", "vy", "size_x", "size_y", "confidence", "heading", "posture"),
    "size_x",
)
ACTIVITY = Table("events of people", ("t", "id", "event", "zone", "x", "y"), "zone")
PATHS = Table(
    "path points", ("t", "id", "ahead_s", "x", "y", "cov_xx", "cov_xy", "cov_yy"), "ahead_s"
)
EVENTS = Table(
    "events",
    (
        *("onset_s", "offset_s", "min_log_prob", "mean_log_prob"),
        *("level_db", "over_background_db", "peak_hz", "kind", "context", "clip", "name"),
    ),
    "min_log_prob",
)
SCORES = Table("scores", ("t", "log_prob", "drift", "novelty"), "log_prob")


def track_rows(stamp_ns: int, tracks: Array) -> list[Row]:
    """Return the rows of TRACKS for one frame."""
    time = seconds_text(stamp_ns)
    rows = tracks[list(TRACKS.columns[1:])].tolist()
    return [
        (time, person, *[f"{value:.4f}" for value in numbers], _POSTURES[posture])
        for person, *numbers, posture in rows
    ]


def activity_rows(events: Iterable[activity.Event]) -> list[Row]:
    """Return the rows of ACTIVITY."""
    return [
        (seconds_text(e.stamp_ns), e.id, e.event, text_cell(e.zone), f"{e.x:.4f}", f"{e.y:.4f}")
        for e in events
    ]


def path_rows(stamp_ns: int, paths: Array) -> list[Row]:
    """Return the rows of PATHS for one frame. Covariances can be too small for fixed decimals."""
    time = seconds_text(stamp_ns)
    return [
        (time, person, f"{ahead_s:.1f}", f"{x:.4f}", f"{y:.4f}", *[f"{c:.5g}" for c in covariance])
        for person, ahead_s, x, y, *covariance in paths[list(PATHS.columns[1:])].tolist()
    ]


def event_row(event: "Event", start_ns: int, clip: str) -> Row:
    """Return the row of EVENTS for an event in a recording that starts at `start_ns`."""
    return (
        f"{(event.onset_ns - start_ns) / NS:.4f}",
        f"{(event.offset_ns - start_ns) / NS:.4f}",
        f"{event.min_log_prob:.3f}",
        f"{event.mean_log_prob:.3f}",
        f"{event.level_db:.1f}",
        f"{event.over_background_db:.1f}",
        f"{event.peak_hz:.0f}",
        event.kind,
        text_cell(event.context),
        text_cell(clip),
        event.name,
    )


def score_rows(scores: Array, start_ns: int) -> list[Row]:
    """Return the rows of SCORES for a recording that starts at `start_ns`."""
    times = (scores["time"] - start_ns / NS).round(4) + 0.0  # adding zero removes a minus zero
    rows = zip(times.tolist(), scores[list(SCORES.columns[1:])].tolist(), strict=True)
    return [
        (f"{time:.4f}", f"{log_prob:.3f}", f"{drift:.3f}", f"{novelty:.3f}")
        for time, (log_prob, drift, novelty) in rows
    ]


def seconds_text(stamp_ns: int) -> str:
    """Return a stamp as seconds, exactly and without needless zeros."""
    sign = "-" if stamp_ns < 0 else ""
    seconds, nanoseconds = divmod(abs(stamp_ns), NS)
    decimals = f"{nanoseconds:09}".rstrip("0") or "0"
    return f"{sign}{seconds}.{decimals}"
