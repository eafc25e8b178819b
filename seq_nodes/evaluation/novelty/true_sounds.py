"""The labels of one recording's sounds, from a file or from its bag."""

from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.report.section import Section
from seq_nodes.evaluation.settings import Request
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.recorded import own_topic, read_statuses
from seq_nodes.recordings.drops import Note
from seq_nodes.recordings.files.labels import Label, read_labels
from seq_nodes.user_text import printable


def true_sounds(
    section: Section,
    recording: Path | Bag,
    file: Path | None,
    output: DetectorOutput,
    request: Request,
    note: Note,
) -> list[Label] | None:
    """Return the labels in seconds from the start, cut to the recording; or None without any."""
    section.about["truth"] = None
    namespace = request.scoring.namespace
    if file:
        section.about["truth"] = printable(file)
        labels = read_labels(file, request.labelled_name(recording, {"audio"}))
    elif isinstance(recording, Bag) and (topic := own_topic(recording, "truth/sounds", namespace)):
        section.about["truth"] = topic
        rows = read_statuses(recording, topic, note, onset_ns=int, offset_ns=int, label=str)
        seconds = output.seconds
        labels = sorted(
            {
                Label(seconds(row["onset_ns"]), seconds(row["offset_ns"]), row["label"])
                for row in rows
            }
        )
    else:
        return None
    return _cut(section, _from_start(section, labels, output), output.end_s)


def _from_start(section: Section, labels: list[Label], output: DetectorOutput) -> list[Label]:
    """Return labels that give stamps as seconds from the start, and others as they are."""
    start_s = -output.seconds(0)
    if labels and output.end_s < start_s / 2 < labels[0].onset_s:
        section.notes.append("The labels' times are taken as stamps.")
        return [Label(onset - start_s, offset - start_s, name) for onset, offset, name in labels]
    return labels


def _cut(section: Section, labels: list[Label], end_s: float) -> list[Label]:
    inside = [
        Label(max(onset_s, 0), min(offset_s, end_s), name)
        for onset_s, offset_s, name in labels
        if onset_s < end_s and offset_s >= 0
    ]
    if labels and not inside:
        raise InputError(
            f"{section.about['truth']} begins at {labels[0].onset_s:g} s, and {section.recording}"
            f" lasts {end_s:.1f} s; give labels in seconds from its start"
        )
    if len(inside) < len(labels):
        section.notes.append(f"{len(labels) - len(inside)} labels lie outside the recording.")
    return inside
