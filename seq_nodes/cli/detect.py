"""`seq-nodes detect`: the novelty node's work on recordings."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seq_nodes.cli.batch import Rows, add_jobs, write_tables
from seq_nodes.cli.files import add_inputs, check_outputs, recordings_with
from seq_nodes.cli.flags import add_settings
from seq_nodes.evaluation.replay import detections_in
from seq_nodes.novelty import DetectorSettings, NoveltyModel
from seq_nodes.recordings.files.tables import EVENT_COLUMNS, SCORE_COLUMNS, event_row, score_rows
from seq_nodes.sources.audio.decoder import AudioInput


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "audio")
    parser.add_argument("--model", type=Path, required=True, help="a novelty model")
    parser.add_argument("--out", type=Path, required=True, help="the CSV file of events to write")
    parser.add_argument("--scores", type=Path, help="a CSV file for each frame's log-probability")
    add_jobs(parser)
    add_settings(parser, DetectorSettings, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    settings, source = DetectorSettings.pick(vars(arguments)), AudioInput.pick(vars(arguments))
    recordings = recordings_with("audio", arguments.inputs)
    check_outputs([arguments.out, arguments.scores], [*recordings, arguments.model])
    tables: dict[Path, tuple[str, ...]] = {arguments.out: EVENT_COLUMNS}
    if arguments.scores:
        tables[arguments.scores] = SCORE_COLUMNS
    model = NoveltyModel.load(arguments.model)
    job = partial(_rows, model, settings, source, arguments.topic, bool(arguments.scores))
    count = write_tables(job, recordings, tables, arguments.jobs)
    print(f"{arguments.out}: {count} events", file=sys.stderr)


def _rows(
    model: NoveltyModel,
    settings: DetectorSettings,
    source: AudioInput,
    topic: str,
    with_scores: bool,
    path: Path,
) -> Iterator[list[Rows]]:
    for start_ns, found in detections_in(path, model, settings, source, topic):
        events = [
            event_row(
                e.onset_ns - start_ns, e.offset_ns - start_ns, e.min_log_prob, e.mean_log_prob
            )
            for e in found.events
            if e.phase == "end"
        ]
        yield [events, score_rows(found.scores, start_ns)] if with_scores else [events]
