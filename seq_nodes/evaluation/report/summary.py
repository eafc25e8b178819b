"""The report as text for a terminal, and as JSON."""

import json
import unicodedata
from dataclasses import asdict, fields
from typing import Any

from seq_nodes import __version__
from seq_nodes.evaluation.report.section import Section
from seq_nodes.evaluation.session import Report

FORMAT = 1


def as_text(report: Report) -> str:
    lines = []
    for section in report.sections:
        cells = section.cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines += [section.title, "; ".join(about_lines(section)), ""]
        lines += [
            "  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in cells
        ]
        lines += [*(f"Note: {note}" for note in section.notes), ""]
    return "\n".join(map(printable, lines + [f"Note: {note}" for note in report.notes]))


def as_json(report: Report) -> str:
    sections = [
        {field.name: getattr(section, field.name) for field in fields(Section)}
        for section in report.sections
    ]
    whole = {"seq_nodes": __version__, "format": FORMAT, "settings": settings_of(report)}
    whole |= {"notes": report.notes, "sections": sections}
    return json.dumps(whole, indent=1, allow_nan=False) + "\n"


def settings_of(report: Report) -> dict[str, Any]:
    """Those that had an effect. A recorded node had its own."""
    request = report.request
    groups = [request.scoring, request.skeletons, request.audio]
    groups += [] if request.scoring.recorded else [request.tracker, request.detector]
    return {name: value for group in groups for name, value in asdict(group).items()}


def about_lines(section: Section) -> list[str]:
    def line(name: str, value: Any) -> str:
        if name == "duration_s":
            return f"duration: {value:.1f} s"
        return f"{name if name == 'false_events_per_hour' else name.replace('_', ' ')}: {value}"

    return [line(name, "none" if value is None else value) for name, value in section.about.items()]


def printable(text: str) -> str:
    """Without what a terminal would obey, or UTF-8 cannot hold."""
    hidden = ("Cc", "Cs")
    return "".join(
        "\N{REPLACEMENT CHARACTER}" if unicodedata.category(c) in hidden else c for c in text
    )
