"""The labels of one recording's sounds, from a file or from its bag."""

from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.report.section import Section
from seq_nodes.recordings.bags.recorded import read_statuses
from seq_nodes.recordings.files.labels import Label, read_labels
from seq_nodes.streams import NS
from seq_nodes.user_text import printable


def true_sounds(
    section: Section, reader: Reader, file: Path | None, output: DetectorOutput
) -> list[Label] | None:
    """Return the labels in seconds from the start, cut to the recording. None means no truth."""
    source = section.about["truth"] = printable(file or reader.topic("truth/sounds")) or None
    start_ns, end_s = output.start_ns or 0, section.about["duration_s"]
    if not source:
        return None
    if file:
        labels = read_labels(file, reader.name_in_labels("audio"))
    else:
        types = {"onset_ns": int, "offset_ns": int, "label": str}
        labels = sorted(
            {
                Label((s["onset_ns"] - start_ns) / NS, (s["offset_ns"] - start_ns) / NS, s["label"])
                for s in read_statuses(reader.bag, source, reader.feedback.warn, **types)
            }
        )
    origin_s = 0.0
    if labels and end_s < start_ns / NS / 2 < labels[0].onset_s:
        section.notes.append("The labels' times are taken as stamps.")
        origin_s = start_ns / NS
    inside = [
        Label(max(onset_s - origin_s, 0), min(offset_s - origin_s, end_s), name)
        for onset_s, offset_s, name in labels
        if onset_s - origin_s < end_s and offset_s >= origin_s
    ]
    if labels and not inside:
        raise InputError(
            f"{source} begins at {labels[0].onset_s - origin_s:g} s, and {reader.path}"
            f" lasts {end_s:.1f} s; give labels in seconds from its start"
        )
    if len(inside) < len(labels):
        section.notes.append(
            f"{len(labels) - len(inside)} labels lie outside the recording's {end_s:.1f} s."
        )
    if early := sum(label.offset_s < output.first_s for label in inside):
        section.notes.append(
            f"{early} labels end before the first score, at {output.first_s:.1f} s,"
            " and count as missed."
        )
    if late := sum(label.onset_s > output.end_s for label in inside):
        section.notes.append(
            f"{late} labels begin after the last score, at {output.end_s:.1f} s,"
            " and count as missed."
        )
    return inside
