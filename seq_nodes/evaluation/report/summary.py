"""The report as text for a terminal, and as JSON."""

import json
from dataclasses import fields

from seq_nodes import __version__
from seq_nodes.evaluation.report.section import Report, Section
from seq_nodes.user_text import printable

FORMAT = 1


def as_text(report: Report) -> str:
    lines = []
    for section in report.sections:
        lines += [section.title, "; ".join(section.about_lines()), ""]
        lines += _aligned(section.cells())
        lines += [f"Note: {note}" for note in section.notes]
        lines += [""]
    lines += [f"Note: {note}" for note in report.notes]
    return "\n".join(map(printable, lines))


def _aligned(cells: list[list[str]]) -> list[str]:
    name_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        "  ".join([name.ljust(name_width), *map(str.rjust, numbers, widths)])
        for name, *numbers in cells
    ]


def as_json(report: Report) -> str:
    sections = [
        {field.name: getattr(section, field.name) for field in fields(Section)}
        for section in report.sections
    ]
    content = {
        "seq_nodes": __version__,
        "format": FORMAT,
        "settings": report.settings,
        "notes": report.notes,
        "sections": sections,
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"
