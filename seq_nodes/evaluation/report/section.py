"""The results of an evaluation: a section for the people or the sounds of each recording."""

from dataclasses import dataclass, field
from typing import Any

TITLE = "seq_nodes evaluation"
OURS = "seq_nodes"
MAX_LISTED = 200
"""The most rows of one list on the page. The JSON file has them all."""

MEASURES = {
    "rmse_cm": ("RMSE, cm", "Root mean square distance of the matched boxes from their people"),
    "success_rate": ("Success, %", "True positions with a box within success_m; a miss fails"),
    "f1": ("F1, %", "Harmonic mean of precision and recall"),
    "precision": ("Precision, %", "Boxes that have a person within match_m"),
    "recall": ("Recall, %", "True positions that have a box within match_m"),
    "mota": ("MOTA, %", "100, less misses, false boxes and switches per 100 true positions"),
    "idf1": ("IDF1, %", "F1 of the boxes, when each person may have one id only"),
    "switches": ("Switches", "Times that a person's id changed"),
    "misses": ("Misses", "True positions without a box"),
    "false_boxes": ("False boxes", "Boxes without a person"),
    "ids": ("Ids", "Different ids given out"),
    "median_track_s": ("Track, s", "Median time from an id's first box to its last"),
    "jitter_cm": ("Jitter, cm", "RMS distance of a box from the line between its neighbours"),
    "frame_f1": ("F1, %", "Harmonic mean of precision and recall"),
    "frame_precision": ("Precision, %", "Time in events that is labelled, in frames of 10 ms"),
    "frame_recall": ("Recall, %", "Labelled time that is in events, in frames of 10 ms"),
    "event_recall": ("Found, %", "Labelled sounds that an event overlaps"),
    "false_events": ("False events", "Events that overlap no label"),
    "onset_error_s": ("Onset, s", "Median time from a sound's onset to that of its first event"),
    "events": ("Events", "Events in all"),
    "events_per_hour": ("An hour", "Events for each hour of sound"),
    "novel_share": ("Novel, %", "Time in events"),
}
"""Each measure's heading and meaning."""

Measures = dict[str, float | None]
"""A measure is None if it has no value. For example, precision has none without events."""


@dataclass
class Section:
    """Several methods' measures on the people or the sounds of one recording."""

    kind: str
    """`people` or `sounds`."""
    recording: str
    about: dict[str, Any] = field(default_factory=dict)
    """What was scored, and against what."""
    methods: dict[str, Measures] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Further rows, such as the events."""

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} in {self.recording}"

    def about_lines(self) -> list[str]:
        """Return `about` as lines to read."""
        return [_about_line(name, value) for name, value in self.about.items()]

    def cells(self) -> list[list[str]]:
        """Return the table of measures, with its headings."""
        names = list(self.methods[OURS])
        rows = [
            [method, *(_number_text(name, measures[name]) for name in names)]
            for method, measures in self.methods.items()
        ]
        return [["Method", *(heading for heading, _ in self.meanings())], *rows]

    def meanings(self) -> list[tuple[str, str]]:
        """Return the heading and the meaning of each measure in the table."""
        return [MEASURES[name] for name in self.methods[OURS]]


@dataclass(frozen=True)
class Report:
    sections: list[Section]
    settings: dict[str, Any]
    """The settings that had an effect."""
    notes: list[str]
    """What was left out or dropped."""


def _about_line(name: str, value: Any) -> str:
    if name == "duration_s":
        return f"duration: {value:.1f} s"
    words = name if name == "false_events_per_hour" else name.replace("_", " ")
    return f"{words}: {'none' if value is None else as_words(value)}"


def as_words(value: Any) -> Any:
    """Return a list of names, or a dict of counts, as one text. Other values stay as they are."""
    if isinstance(value, dict):
        return ", ".join(f"{name} ({count})" for name, count in value.items())
    if isinstance(value, list):
        return ", ".join(str(each) or "unnamed" for each in value) or "none"
    return value


def _number_text(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    places = 2 if name.endswith("_s") else 1
    return f"{round(value, places) + 0:.{places}f}"  # adding zero removes a minus zero
