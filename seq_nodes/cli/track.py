"""`seq-nodes track`: the tracker node's work on recordings."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from seq_nodes.activity import ActivityMonitor, ActivitySettings, Zones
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
from seq_nodes.cli.tables import (
    ACTIVITY,
    PATHS,
    TRACKS,
    Row,
    Table,
    activity_rows,
    path_rows,
    track_rows,
)
from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.evaluation.tracking.people_input import PeopleInput
from seq_nodes.evaluation.tracking.replay import tracks_in
from seq_nodes.streams import Skeletons
from seq_nodes.tracker import TrackerModel, TrackerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, PEOPLE_RECORDINGS)
    parser.add_argument("--out", type=Path, help="the CSV file of boxes to write")
    parser.add_argument("--events", type=Path, help="a CSV file for falls and zone events")
    parser.add_argument("--paths", type=Path, help="a CSV file for each person's next 3 s")
    parser.add_argument(
        "--model", "--tracker-model", type=Path, help="a tracker model (default: the shipped one)"
    )
    add_people_flags(parser)
    add_settings(parser, TrackerSettings, ActivitySettings)


def run(arguments: argparse.Namespace) -> None:
    settings = TrackerSettings.pick(vars(arguments))
    activity = ActivitySettings.pick(vars(arguments))
    monitor = partial(ActivityMonitor, activity, Zones.load(activity.zones))
    people = people_input(arguments)
    recordings = recordings_with(PEOPLE_KINDS, arguments.inputs)
    wanted = {TRACKS: arguments.out, PATHS: arguments.paths, ACTIVITY: arguments.events}
    paths = {table: path for table, path in wanted.items() if path}
    if not paths:
        raise InputError("there is nothing to write; give --out, --events or --paths")
    outputs = [(path, table.file_kind) for table, path in paths.items()]
    check_outputs(outputs, [*recordings, arguments.model])
    if len(recordings) > 1:  # the recordings share the cores
        people = replace(people, jobs=1)
    job = partial(_rows, TrackerModel.load(arguments.model), settings, people, monitor, set(paths))
    write_tables(job, recordings, paths, arguments.jobs)


def _rows(
    model: TrackerModel,
    settings: TrackerSettings,
    people: PeopleInput,
    new_monitor: Callable[[], ActivityMonitor],
    tables: set[Table],
    recording: Path,
    feedback: Feedback,
) -> Iterator[dict[Table, list[Row]]]:
    monitor = new_monitor()
    has_joints = False
    for frame, boxes, tracker in tracks_in(recording, model, settings, people, feedback):
        has_joints |= isinstance(frame, Skeletons)
        activity = monitor.update(tracker.stamp_ns, boxes, tracker.bodies().measured)
        if ACTIVITY in tables:
            yield {ACTIVITY: activity_rows(activity.events)}
        # A delayed sensor's frame does not advance the tracker, and shows in the next boxes.
        if TRACKS in tables and tracker.advanced:
            yield {TRACKS: track_rows(tracker.stamp_ns, activity.tracks)}
        if PATHS in tables and tracker.advanced:
            yield {PATHS: path_rows(tracker.stamp_ns, activity.rows_of(tracker.paths()))}
    if ACTIVITY in tables:
        yield {ACTIVITY: activity_rows(monitor.finish())}
        if not has_joints:
            feedback.warn(f"{recording} gives one point for each person, which cannot show a fall")
