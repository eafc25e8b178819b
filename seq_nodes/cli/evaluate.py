"""`seq-nodes evaluate`: scores beside the baselines', as a table, JSON and a page."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from seq_nodes.atomic import atomic_write
from seq_nodes.cli.files import check_outputs, recordings_with
from seq_nodes.cli.flags import add_settings
from seq_nodes.errors import InputError
from seq_nodes.evaluation.settings import Request, Scoring
from seq_nodes.novelty import DetectorSettings, NoveltyModel
from seq_nodes.recordings.inputs import recordings_in
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.tracker import TrackerModel, TrackerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    many: dict = {"nargs": "+", "action": "extend", "default": [], "type": Path}
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="bags, files or folders of them")
    add("--report", type=Path, help="the HTML page to write")
    add("--json", type=Path, help="the JSON file to write (default: beside the page)")
    add("--labels", metavar="FILE", help="CSV files or Audacity label tracks", **many)
    add("--tracker-model", type=Path, metavar="MODEL", help="default: the shipped one")
    add("--novelty-model", type=Path, metavar="MODEL", help="needed to score audio anew")
    add("--model", type=Path, help="either kind of model")
    add("--normal", metavar="INPUT", help="normal sound, to fit the baselines to", **many)
    add_settings(parser, Scoring, TrackerSettings, SkeletonInput, DetectorSettings, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    request, recordings = _request(arguments), recordings_in(arguments.inputs)
    page_path = arguments.report
    json_path = arguments.json or (page_path and _json_beside(page_path))
    models = [arguments.tracker_model, arguments.novelty_model, arguments.model]
    check_outputs(
        [page_path, json_path], [*recordings, *arguments.labels, *request.normal, *models]
    )

    # Loading SciPy, pandas and matplotlib takes a second, which a mistake should not wait for.
    from seq_nodes.evaluation.report.summary import as_json, as_text, printable
    from seq_nodes.evaluation.session import evaluate

    report = evaluate(recordings, arguments.labels, request)
    print(as_text(report), flush=True)
    texts = {json_path: as_json(report)} if json_path else {}
    if page_path:
        from seq_nodes.evaluation.report.page import page

        texts[page_path] = page(report)
    with ExitStack() as drafts:
        for path, text in texts.items():
            drafts.enter_context(atomic_write(path)).write(text)
    for path in texts:
        print(printable(f"Wrote {path}"))


def _json_beside(page: Path) -> Path:
    """The user did not name this file, so it may replace only an earlier report's."""
    path = page.parent / f"{page.stem}.json"
    if path.is_file():
        with open(path, "rb") as file:
            if b'"seq_nodes": ' not in file.read(64):
                raise InputError(f"{path} is no report and would be lost; name another with --json")
    return path


def _request(arguments: argparse.Namespace) -> Request:
    given = vars(arguments)
    scoring = Scoring.pick(given)
    tracker, novelty = arguments.tracker_model, arguments.novelty_model
    rerun = {"model", "tracker_model", "novelty_model"}
    rerun |= TrackerSettings.declarations().keys() | DetectorSettings.declarations().keys()
    if scoring.recorded and (idle := sorted(n for n in rerun if given.get(n) is not None)):
        flag = "--" + idle[0].replace("_", "-")
        raise InputError(f"{flag} has no effect on what was recorded; omit it, or --recorded")
    tracker_model = TrackerModel.load(tracker) if tracker else None
    novelty_model = NoveltyModel.load(novelty) if novelty else None
    if arguments.model:
        try:
            tracker_model = TrackerModel.load(arguments.model)
        except InputError:
            novelty_model = NoveltyModel.load(arguments.model)
    return Request(
        scoring,
        tracker_model,
        TrackerSettings.pick(given),
        SkeletonInput.pick(given),
        novelty_model,
        DetectorSettings.pick(given),
        AudioInput.pick(given),
        tuple(recordings_with("audio", arguments.normal)),
    )
