"""`seq-nodes track`: the tracker node's work on recordings."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from seq_nodes.cli.batch import write_tables
from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.inputs import add_inputs, recordings_with
from seq_nodes.cli.outputs import check_outputs
from seq_nodes.cli.people_flags import (
    PEOPLE_KINDS,
    PEOPLE_RECORDINGS,
    add_people_flags,
    people_input,
)
from seq_nodes.cli.tables import PATHS, TRACKS, Row, Table, path_rows, track_rows
from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.evaluation.tracking.people_input import PeopleInput
from seq_nodes.evaluation.tracking.replay import tracks_in
from seq_nodes.tracker import TrackerModel, TrackerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, PEOPLE_RECORDINGS)
    parser.add_argument("--out", type=Path, required=True, help="the CSV file of boxes to write")
    parser.add_argument("--paths", type=Path, help="a CSV file for each person's next 3 s")
    parser.add_argument("--model", type=Path, help="a tracker model (default: the shipped one)")
    add_people_flags(parser)
    add_settings(parser, TrackerSettings)


def run(arguments: argparse.Namespace) -> None:
    settings = TrackerSettings.pick(vars(arguments))
    people = people_input(arguments)
    recordings = recordings_with(PEOPLE_KINDS, arguments.inputs)
    paths = {TRACKS: arguments.out}
    if arguments.paths:
        paths[PATHS] = arguments.paths
    outputs = [(path, table.file_kind) for table, path in paths.items()]
    check_outputs(outputs, [*recordings, arguments.model])
    if len(recordings) > 1:  # the recordings share the cores
        people = replace(people, jobs=1)
    job = partial(_rows, TrackerModel.load(arguments.model), settings, people, PATHS in paths)
    write_tables(job, recordings, paths, arguments.jobs)


def _rows(
    model: TrackerModel,
    settings: TrackerSettings,
    people: PeopleInput,
    with_paths: bool,
    recording: Path,
    feedback: Feedback,
) -> Iterator[dict[Table, list[Row]]]:
    for _, tracks, tracker in tracks_in(recording, model, settings, people, feedback):
        if tracker.advanced:  # else the frame was a delayed sensor's, and shows in the next boxes
            yield {TRACKS: track_rows(tracker.stamp_ns, tracks)}
            if with_paths:
                yield {PATHS: path_rows(tracker.stamp_ns, tracker.paths())}
