"""Evaluating the novelty detector on one recording."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty import findings as found
from seq_nodes.evaluation.novelty.findings import Findings
from seq_nodes.evaluation.novelty.listening import (
    MIN_NORMAL_S,
    RATE_HZ,
    Listener,
    Stretch,
    normal_audio,
    stretches,
)
from seq_nodes.evaluation.novelty.spans import as_spans, covered, overlapping, span_measures
from seq_nodes.evaluation.report.downsample import Timeline
from seq_nodes.evaluation.report.section import OURS, Section
from seq_nodes.evaluation.settings import Request
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.recorded import own_topic, read_statuses
from seq_nodes.recordings.files.tables import Label, read_labels
from seq_nodes.recordings.inputs import Recording, read_audio, read_sounds
from seq_nodes.streams import Array

MAX_LISTED = 200
_NO_SPANS = np.empty((0, 2))


@dataclass
class SoundSection(Section):
    trace: Timeline | None = None
    spectrogram: Timeline | None = None
    spans: dict[str, Array] = field(default_factory=dict)
    """The labels' and each method's onsets and offsets."""
    listed: list[int] = field(default_factory=list)
    """The events that the page lists: the most novel ones, by their place in the table."""
    clips: dict[int, bytes] = field(default_factory=dict)


def evaluate_sounds(recording: Recording, labels: Path | None, request: Request) -> SoundSection:
    section = SoundSection("sounds", str(recording))
    given = read_labels(labels) if labels else None
    findings, audible = _findings(recording, request, section)
    section.about |= {"truth": str(labels) if labels else None, "duration_s": findings.end_s}
    if given is None and isinstance(recording, Bag):
        given = _labels_in(recording, findings, request, section)
    given = None if given is None else _within(given, findings, section)
    truth = None if given is None else as_spans(label[:2] for label in given)

    _tabulate(findings, given, section)
    if request.novelty_model and not request.scoring.recorded:
        name, swept = found.swept_events(recording, request.novelty_model, request)
        section.about |= {name: getattr(request.detector, name)}
        section.tables["sensitivity"] = [
            {name: value, **span_measures(findings.spans(events), truth, findings.heard_s)}
            for value, events in swept.items()
        ]
    elif truth is not None:
        section.tables["sensitivity"] = _by_threshold(findings, truth)
    if audible:
        _listen(recording, findings, truth, request, section)
    section.methods = {
        name: span_measures(spans, truth, findings.heard_s) for name, spans in section.spans.items()
    }
    if truth is not None:
        section.spans = {"labels": truth, **section.spans}
    return section


def _findings(recording: Recording, request: Request, section: Section) -> tuple[Findings, bool]:
    """And whether the recording holds the audio behind them."""
    start_ns, scoring = None, request.scoring
    if isinstance(recording, Bag) and scoring.recorded:
        try:
            audio = read_audio(recording, request.audio, request.topic(recording, "audio"))
            start_ns = next(audio)[0].stamp_ns
        except InputError as error:
            cause = error if request.holds(recording, "audio") else "the bag holds no raw audio"
            section.notes.append(f"No spectrogram, baselines or clips: {cause}.")
        section.about["scores"] = own_topic(recording, "scores", scoring.namespace)
        findings = found.read_recorded(recording, start_ns, scoring.namespace)
    else:
        assert request.novelty_model
        section.about["scores"] = f"a new run ({request.novelty_model.summary()})"
        findings = found.run_again(recording, request.novelty_model, request)
    if not findings.frames:
        raise InputError(f"{recording} is too short to be scored, or all muted; record more")
    if findings.rewinds:
        section.notes.append(
            "Time goes back, as in a looping bag, so that the passes lie on top of each other."
        )
    return findings, not scoring.recorded or start_ns is not None


def _labels_in(
    bag: Bag, findings: Findings, request: Request, section: Section
) -> list[Label] | None:
    if not (topic := own_topic(bag, "truth/sounds", request.scoring.namespace)):
        return None
    section.about["truth"] = topic
    rows = read_statuses(bag, topic, onset_ns=int, offset_ns=int, label=str)
    times = findings.seconds
    return sorted({Label(times(r["onset_ns"]), times(r["offset_ns"]), r["label"]) for r in rows})


def _within(labels: list[Label], findings: Findings, section: Section) -> list[Label]:
    """The labels, cut to the recording."""
    end_s, start_s = findings.end_s, -findings.seconds(0)
    if labels and end_s < start_s / 2 < labels[0].onset_s:
        labels = [Label(a - start_s, b - start_s, name) for a, b, name in labels]
        section.notes.append("The labels' times are taken as stamps.")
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


def _tabulate(findings: Findings, labels: list[Label] | None, section: SoundSection) -> None:
    section.trace = findings.trace
    spans = section.spans[OURS] = findings.spans(findings.events)
    rows: list[dict[str, Any]] = [
        {
            "onset_s": onset_s,
            "offset_s": offset_s,
            "min_log_prob": event.min_log_prob,
            "mean_log_prob": event.mean_log_prob,
            "end_reason": event.end_reason,
        }
        for event, (onset_s, offset_s) in zip(findings.events, spans.tolist(), strict=True)
    ]
    section.tables["events"] = rows
    section.listed = sorted(np.argsort([row["min_log_prob"] for row in rows])[:MAX_LISTED].tolist())
    if labels is not None:
        truth = as_spans(label[:2] for label in labels)
        for row, span in zip(rows, spans, strict=True):
            under = np.flatnonzero(overlapping(truth, span[None]))
            row["labels"] = [labels[number].name for number in under]
        section.tables["labels"] = [
            {**label._asdict(), "found": hit}
            for label, hit in zip(labels, overlapping(truth, spans).tolist(), strict=True)
        ]


def _by_threshold(findings: Findings, truth: Array) -> list[dict[str, Any]]:
    """Precision and recall of the frames below each threshold. Events cannot be made again."""
    _, times, log_prob = findings.sample.rows.T
    labelled = covered(truth, times)
    thresholds = np.unique(np.quantile(log_prob, np.geomspace(0.002, 0.9, 40)))
    return [
        {
            "threshold": threshold,
            "frame_precision": 100 * float(labelled[below].mean()),
            "frame_recall": 100 * float(below[labelled].mean()) if labelled.any() else None,
        }
        for threshold in thresholds.tolist()
        for below in [log_prob <= threshold]
    ]


def _listen(
    recording: Recording,
    findings: Findings,
    truth: Array | None,
    request: Request,
    section: SoundSection,
) -> None:
    def heard() -> Iterator[Stretch]:
        sounds = read_sounds(recording, request.audio, request.topic(recording, "audio"))
        return stretches(sounds, findings.start_ns or 0)

    normal = _normal(heard(), truth, request, section) if request.scoring.baselines else None
    wanted = section.listed if request.scoring.embed_audio else []
    listener = Listener(normal, {number: section.spans[OURS][number] for number in wanted})
    for stretch in heard():
        listener.add(stretch)
    section.spectrogram, section.clips = listener.spectrogram, listener.clips()
    section.spans |= listener.baseline_events


def _normal(
    heard: Iterator[Stretch], truth: Array | None, request: Request, section: Section
) -> Array | None:
    """The audio that the baselines are fitted to, if there is enough."""
    if request.normal:
        sounds = (read_sounds(path, request.audio) for path in request.normal)
        normal = normal_audio(stretches(itertools.chain.from_iterable(sounds), 0), _NO_SPANS)
        origin = "the normal recordings"
    else:
        normal = normal_audio(heard, _NO_SPANS if truth is None else truth)
        origin = "this recording" + ", outside its labels" * (truth is not None)
    if len(normal) < MIN_NORMAL_S * RATE_HZ:
        section.notes.append(f"No baselines: they need {MIN_NORMAL_S} s of sound; give --normal.")
        return None
    section.about["baselines_fitted_to"] = f"{len(normal) / RATE_HZ:.0f} s of {origin}"
    return normal
