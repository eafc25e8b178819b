"""The report as one HTML page, with no script and nothing to fetch."""

import base64

import jinja2
from markupsafe import Markup

from seq_nodes import __version__
from seq_nodes.evaluation.report.figures import pictures
from seq_nodes.evaluation.report.section import MAX_LISTED, TITLE, Report
from seq_nodes.user_text import printable


def as_page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seq_nodes.evaluation.report", ""),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: Markup(base64.b64encode(content).decode())
    return environment.get_template("template.html").render(
        report=report, pictures=pictures, title=TITLE, version=__version__, max_listed=MAX_LISTED
    )
