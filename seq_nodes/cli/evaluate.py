"""`seq-nodes evaluate`: scores beside the baselines', as a table, JSON and a page."""

import argparse
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from seq_nodes.activity import ActivitySettings
from seq_nodes.atomic import atomic_write
from seq_nodes.cli.flags import add_settings, flag_of
from seq_nodes.cli.inputs import recordings_with
from seq_nodes.cli.outputs import FileKind, check_outputs, head_of, html_page
from seq_nodes.cli.people_flags import add_people_flags, people_input
from seq_nodes.cli.terminal import terminal_feedback
from seq_nodes.errors import InputError
from seq_nodes.evaluation.report.section import TITLE
from seq_nodes.evaluation.report.summary import as_json, as_text
from seq_nodes.evaluation.settings import Request, Scoring
from seq_nodes.model_file import model_kind
from seq_nodes.novelty import DetectorSettings, NoveltyModel
from seq_nodes.settings import declarations_of
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.tracker import TrackerModel, TrackerSettings
from seq_nodes.user_text import printable

_PAGE = html_page(TITLE, "report")
_JSON = FileKind("report", lambda path: head_of(path).startswith(b'{\n "seq_nodes": '))
_MODELS = ("model", "tracker_model", "novelty_model")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    many: dict = {"nargs": "+", "action": "extend", "default": [], "type": Path}
    add("--report", "--out", type=Path, help="the HTML page to write")
    add("--json", type=Path, help="the JSON file to write (default: beside the page)")
    add("--labels", metavar="FILE", help="CSV files or Audacity label tracks", **many)
    add("--ignore", type=Path, metavar="FILE", help="a CSV file of areas with unlabelled people")
    add("--normal", metavar="INPUT", help="normal sound, to fit the baselines to", **many)
    add_settings(parser, Scoring)
    add_request_flags(parser)


def add_request_flags(parser: argparse.ArgumentParser) -> None:
    """Add the recordings, the models and their settings, which `request_of` reads."""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="bags, files or folders of them")
    add("--tracker-model", type=Path, metavar="MODEL", help="default: the shipped one")
    add(
        "--novelty-model", type=Path, metavar="MODEL", help="default: take the first 30 s as normal"
    )
    add("--model", type=Path, help="either kind of model")
    add_settings(parser, TrackerSettings, DetectorSettings, AudioInput)
    add_people_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    request = request_of(arguments)
    write_report(arguments.inputs, arguments.labels, request, arguments.report, arguments.json)


def write_report(
    inputs: Sequence[Path],
    labels: Sequence[Path],
    request: Request,
    page_path: Path | None,
    json_path: Path | None = None,
) -> None:
    """Evaluate, print the tables, and write the page and the JSON file where paths are given."""
    if page_path and not json_path:
        json_path = page_path.parent / f"{page_path.stem}.json"
    read = [*inputs, *labels, *request.normal, request.ignore]
    check_outputs([(page_path, _PAGE), (json_path, _JSON)], read)

    # Importing SciPy and pandas takes a second, so it comes after the checks.
    from seq_nodes.evaluation.evaluate import evaluate

    with terminal_feedback() as feedback:
        report = evaluate(inputs, labels, request, feedback.progress)
    print(as_text(report), flush=True)
    texts = {json_path: as_json(report)} if json_path else {}
    if page_path:
        from seq_nodes.evaluation.report.figures import pictures
        from seq_nodes.evaluation.report.page import render

        texts[page_path] = render("report/template.html", TITLE, report=report, pictures=pictures)
    with ExitStack() as drafts:
        for path, text in texts.items():
            drafts.enter_context(atomic_write(path)).write(text)
    for path in texts:
        print(printable(f"Wrote {path}"))


def request_of(arguments: argparse.Namespace) -> Request:
    given = vars(arguments)
    scoring = Scoring.pick(given)
    if scoring.recorded:
        for name in (*_MODELS, *declarations_of(TrackerSettings, DetectorSettings)):
            if given.get(name) is not None:
                raise InputError(
                    f"{flag_of(name)} has no effect on what was recorded; omit it, or --recorded"
                )
    models = {"tracker": arguments.tracker_model, "novelty": arguments.novelty_model}
    if arguments.model:
        kind = "tracker" if model_kind(arguments.model) == "tracker" else "novelty"
        if models[kind]:
            raise InputError(f"--model and --{kind}-model are both {kind} models; give one")
        models[kind] = arguments.model
    return Request(
        scoring=scoring,
        tracker_model=models["tracker"] and TrackerModel.load(models["tracker"]),
        tracker=TrackerSettings.pick(given),
        activity=ActivitySettings.pick(given),
        people=people_input(arguments),
        novelty_model=models["novelty"] and NoveltyModel.load(models["novelty"]),
        novelty_model_path=models["novelty"],
        detector=DetectorSettings.pick(given),
        audio=AudioInput.pick(given),
        normal=tuple(recordings_with(["audio"], given.get("normal", []))),
        ignore=given.get("ignore"),
    )
