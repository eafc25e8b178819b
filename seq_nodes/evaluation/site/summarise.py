"""Choosing what to read in each recording for the operator's page."""

from collections.abc import Sequence
from pathlib import Path

from seq_nodes.activity import Zones
from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import Feedback, Progress
from seq_nodes.evaluation.novelty.detector_output import read_recorded, run_detector
from seq_nodes.evaluation.reader import OUTPUT_TOPICS, Reader, readers_of
from seq_nodes.evaluation.settings import Request
from seq_nodes.evaluation.site.outages import Spans, add_node_faults
from seq_nodes.evaluation.site.people import read_people, track_people
from seq_nodes.evaluation.site.sampling import SampledBag
from seq_nodes.evaluation.site.sounds import add_sounds
from seq_nodes.evaluation.site.summary import Summary
from seq_nodes.evaluation.site.walls import add_walls
from seq_nodes.novelty import DetectorSettings
from seq_nodes.recordings.inputs import read_scans


def summarise(inputs: Sequence[Path], request: Request, progress: Progress) -> Summary:
    """Return what happened in the recordings. Raises InputError if none of them can be used."""
    summary = Summary(Zones.load(request.activity.zones))
    with readers_of(inputs, request, Feedback(summary.notes.append, progress)) as readers:
        for reader in readers:
            summary.begin(str(reader.path) if len(readers) > 1 else "")
            summary.recordings.append(str(reader.path))
            _add_recording(summary, reader)
    if not summary.watched:
        raise InputError(summary.notes[-1])
    summary.notes = list(dict.fromkeys(summary.notes))
    return summary


def _add_recording(summary: Summary, reader: Reader) -> None:
    request, feedback, spans = reader.request, reader.feedback, Spans(summary)
    changes_detector = bool(request.novelty_model) or request.detector != DetectorSettings()
    people = _origin(reader, "people", wants_new_run=not request.scoring.recorded)
    sounds = _origin(reader, "audio", wants_new_run=changes_detector)
    if not (people or sounds):
        feedback.warn(f"{reader.path} has no scans, skeletons or audio; try `doctor` on it")
    with feedback.noting_empty():
        if people:
            (read_people if people == "recorded" else track_people)(summary, reader, spans)
    with feedback.noting_empty():
        if sounds == "recorded":
            add_sounds(summary, reader, read_recorded(reader, SampledBag(reader)), spans)
        elif sounds:
            add_sounds(summary, reader, run_detector(reader, sweep=False), spans)
    scan_stamps = []
    if "scans" in reader.forms:
        source, topic = reader.people.source, reader.people.lidar_topic
        scans = read_scans(reader.recording, source, topic, note=lambda text: None)
        try:
            scan_stamps = add_walls(summary, scans, reader.people.lidar)
        except InputError as error:
            feedback.warn(f"the plan has no walls: {error}")
    spans.finish(scan_stamps)
    add_node_faults(summary, reader)


def _origin(reader: Reader, kind: str, wants_new_run: bool) -> str:
    """Return whether the people or the sounds are `recorded` or `new`; empty if there are none.

    If the recording allows only the other choice, that is taken, with a note.
    """
    has_input, ending = kind in reader.inputs, OUTPUT_TOPICS[kind]
    if has_input and wants_new_run:
        return "new"
    if reader.topic(ending):
        if wants_new_run:
            reader.feedback.warn(
                f"{reader.path} holds {ending} but not their input, so the node's own events are"
                " shown; models and settings have no effect on them"
            )
        return "recorded"
    if has_input and reader.request.scoring.recorded:
        reader.feedback.warn(f"{reader.path} holds no {ending}, so the model was run")
    return "new" if has_input else ""
