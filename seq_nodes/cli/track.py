"""`seq-nodes track`: the tracker node's work on recordings."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seq_nodes.cli.batch import Rows, add_jobs, write_tables
from seq_nodes.cli.files import add_inputs, check_outputs, recordings_with
from seq_nodes.cli.flags import add_settings
from seq_nodes.evaluation.replay import tracks_in
from seq_nodes.recordings.files.tables import TRACK_COLUMNS, track_rows
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.tracker import TrackerModel, TrackerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "skeletons")
    parser.add_argument("--out", type=Path, required=True, help="the CSV file of boxes to write")
    parser.add_argument("--model", type=Path, help="a tracker model (default: the shipped one)")
    add_jobs(parser)
    add_settings(parser, TrackerSettings, SkeletonInput)


def run(arguments: argparse.Namespace) -> None:
    settings, source = TrackerSettings.pick(vars(arguments)), SkeletonInput.pick(vars(arguments))
    recordings = recordings_with("skeletons", arguments.inputs)
    check_outputs([arguments.out], [*recordings, arguments.model])
    job = partial(_rows, TrackerModel.load(arguments.model), settings, source, arguments.topic)
    count = write_tables(job, recordings, {arguments.out: TRACK_COLUMNS}, arguments.jobs)
    print(f"{arguments.out}: {count} boxes", file=sys.stderr)


def _rows(
    model: TrackerModel, settings: TrackerSettings, source: SkeletonInput, topic: str, path: Path
) -> Iterator[list[Rows]]:
    for skeletons, tracks in tracks_in(path, model, settings, source, topic):
        yield [track_rows(skeletons.stamp_ns, tracks)]
