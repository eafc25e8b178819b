"""Filling in an HTML page, which has no script and fetches nothing."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
from markupsafe import Markup

from seq_nodes import __version__
from seq_nodes.evaluation.report.section import MAX_LISTED, as_words
from seq_nodes.user_text import printable


def render(template: str, title: str, **values: Any) -> str:
    """Fill in a template of the evaluation package. Every value is shown as plain text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seq_nodes.evaluation", ""),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: Markup(base64.b64encode(content).decode())
    environment.filters |= {"cells": _cells, "duration": duration}
    return environment.get_template(template).render(
        title=title, version=__version__, max_listed=MAX_LISTED, **values
    )


def duration(seconds: float) -> str:
    """Return a length of time in seconds, minutes or hours."""
    if seconds < 120:
        return f"{max(seconds, 1) if seconds else 0:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _cells(rows: Sequence[Mapping[str, Any]], formats: Mapping[str, str]) -> list[Sequence[str]]:
    """Return a table with a column for each heading in `formats`. Empty columns are left out."""
    columns = [[heading, *(_cell(row, form) for row in rows)] for heading, form in formats.items()]
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def _cell(row: Mapping[str, Any], form: str) -> str:
    """Return a format filled in with a row's values, or an empty text if the row lacks one."""
    try:
        return form.format_map({k: as_words(v) for k, v in row.items() if v is not None})
    except KeyError:
        return ""
