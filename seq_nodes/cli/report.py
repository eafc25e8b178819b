"""`seq-nodes report`: one page that tells an operator what happened at a site."""

import argparse
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from seq_nodes.activity import ActivitySettings
from seq_nodes.atomic import atomic_write
from seq_nodes.cli.evaluate import add_request_flags, request_of
from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.outputs import check_outputs, html_page
from seq_nodes.cli.terminal import terminal_feedback, warn
from seq_nodes.evaluation.report.page import render
from seq_nodes.evaluation.settings import Request, Selection
from seq_nodes.evaluation.site.summarise import summarise
from seq_nodes.evaluation.site.walls import add_walls
from seq_nodes.streams import Scan
from seq_nodes.user_text import printable

TITLE = "What happened"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the HTML page to write")
    add_settings(parser, ActivitySettings, Selection)
    add_request_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    write_site_page(arguments.inputs, request_of(arguments), arguments.out)


def write_site_page(
    inputs: Sequence[Path], request: Request, path: Path, scans: Iterable[Scan] = ()
) -> None:
    """Write the page, and print its totals. `scans` give walls, if the inputs hold no scans."""
    check_outputs([(path, html_page(TITLE, "site page"))], inputs)
    with terminal_feedback() as feedback:
        summary = summarise(inputs, request, feedback.progress)
    add_walls(summary, scans, request.people.lidar)
    for note in summary.notes:
        warn(note)
    values = {"embed_audio": request.scoring.embed_audio, "time_zone": time.strftime("%Z")}
    page = render("site/page.html", TITLE, summary=summary, **values)
    with atomic_write(path) as file:
        file.write(page)
    print("\n".join(map(printable, summary.lines())))
    print(printable(f"Wrote {path}"))
