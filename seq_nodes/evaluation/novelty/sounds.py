"""Evaluating the novelty detector on one recording."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from seq_nodes.evaluation.novelty.accept_commands import accept_command, accept_hint
from seq_nodes.evaluation.novelty.clips import event_clips
from seq_nodes.evaluation.novelty.detector_output import (
    SERIES,
    DetectorOutput,
    read_recorded,
    run_detector,
)
from seq_nodes.evaluation.novelty.event_tables import (
    Row,
    count_names,
    kind_table,
    most_novel,
    wall_clock,
)
from seq_nodes.evaluation.novelty.raw_audio import RATE_HZ, extent, stretches
from seq_nodes.evaluation.novelty.spans import as_spans, covered, overlapping, span_measures
from seq_nodes.evaluation.novelty.spectra import analyse, normal_audio
from seq_nodes.evaluation.novelty.true_sounds import true_sounds
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.report.downsample import Timeline
from seq_nodes.evaluation.report.section import MAX_LISTED, OURS, Section
from seq_nodes.recordings.files.labels import Label
from seq_nodes.recordings.inputs import read_sounds
from seq_nodes.streams import Array
from seq_nodes.user_text import printable

_MIN_NORMAL_S = 5
_THRESHOLD_QUANTILES = np.geomspace(0.002, 0.9, 40)


@dataclass(kw_only=True)
class SoundSection(Section):
    """A section, with what its part of the page is drawn from."""

    trace: Timeline
    spans: dict[str, Array]
    """The onsets and offsets of the labels and of each method's events."""
    listed: dict[int, Row]
    """The events that the page lists, by their indices."""
    accept_hint: str
    spectrogram: Timeline | None = None
    clips: dict[int, bytes] = field(default_factory=dict)


def evaluate_sounds(reader: Reader, label_file: Path | None) -> SoundSection:
    recorded = reader.request.scoring.recorded
    output = read_recorded(reader, reader.bag) if recorded else run_detector(reader, sweep=True)
    section = SoundSection(
        "sounds",
        printable(reader.path),
        trace=output.trace,
        spans={OURS: _spans(output.events)},
        listed=most_novel(dict(enumerate(output.events)), MAX_LISTED),
        accept_hint=accept_hint(reader, output),
    )
    sounds = () if output.why_no_audio else reader.sounds()
    audio_s, audio_end_s = extent(sounds, output.start_ns or 0)
    section.about["duration_s"] = max(output.end_s, audio_end_s)  # the scores may stop early
    _describe(section, reader, output)
    section.tables["events"] = output.events
    section.tables["kinds"] = kind_table(output.events, partial(accept_command, reader, output))
    labels = true_sounds(section, reader, label_file, output)
    truth = None if labels is None else _match_labels(section, labels)
    if name := output.sensitivity_name:
        section.about[name] = getattr(reader.request.detector, name)
        section.tables["sensitivity"] = [
            {name: value, **span_measures(_spans(events), truth, output.scored_s)}
            for value, events in output.events_by_sensitivity.items()
        ]
    elif truth is not None:
        section.tables["sensitivity"] = list(_by_threshold(output, truth))
    if not output.why_no_audio:
        _add_spectra(section, reader, output, truth)
    section.clips = event_clips(reader, output, section.listed, section.notes)
    for method, spans in section.spans.items():
        heard_s = output.scored_s if method == OURS else audio_s
        section.methods[method] = span_measures(spans, truth, heard_s)
    if truth is not None:
        section.spans = {"labels": truth, **section.spans}
    return section


def _spans(events: list[Row]) -> Array:
    return as_spans((event["onset_s"], event["offset_s"]) for event in events)


def _describe(section: Section, reader: Reader, output: DetectorOutput) -> None:
    model = reader.request.novelty_model
    new_run = f"a new run ({model.summary() if model else 'no model'})"
    section.about["scores"] = output.topic or new_run
    if start := wall_clock(output.start_ns or 0):
        section.about["start"] = start
    if np.isfinite(drift := output.trace.mean[:, SERIES.index("drift")]).any():
        section.about["greatest_drift"] = round(float(np.nanmax(drift)), 2)
    if names := count_names(event["name"] for event in output.events):
        section.about["named_sounds"] = names
    if output.why_no_audio:
        section.notes.append(f"No spectrogram or baselines: {output.why_no_audio}.")
    if any(after_s < before_s for before_s, after_s in output.jumps_s):
        section.notes.append("Time goes back, as in a looping bag, so that the passes overlap.")


def _match_labels(section: SoundSection, labels: list[Label]) -> Array:
    """Give each event its labels, list which labels were found, and return the labels' spans."""
    truth, ours = as_spans(label[:2] for label in labels), section.spans[OURS]
    for event, span in zip(section.tables["events"], ours, strict=True):
        own = itertools.compress(labels, overlapping(truth, span[None]))
        event["labels"] = [label.name for label in own]
    pairs = zip(labels, overlapping(truth, ours).tolist(), strict=True)
    section.tables["labels"] = [label._asdict() | {"found": found} for label, found in pairs]
    return truth


def _by_threshold(output: DetectorOutput, truth: Array) -> Iterator[Row]:
    """Yield the precision and recall of single frames. Recorded scores cannot give new events."""
    rows = output.sample.rows
    _, times, log_prob = rows[np.isfinite(rows[:, 2])].T
    labelled = covered(truth, times)
    thresholds = np.unique(np.quantile(log_prob, _THRESHOLD_QUANTILES)) if len(times) else ()
    for threshold in thresholds:
        below = log_prob <= threshold
        yield {
            "threshold": float(threshold),
            "frame_precision": 100 * float(labelled[below].mean()),
            "frame_recall": 100 * float(below[labelled].mean()) if labelled.any() else None,
        }


def _add_spectra(
    section: SoundSection, reader: Reader, output: DetectorOutput, truth: Array | None
) -> None:
    """Add the spectrogram and the baselines' events."""
    start_ns = output.start_ns or 0
    with_baselines = reader.request.scoring.baselines
    normal = _normal_audio(section, reader, start_ns, truth) if with_baselines else None
    pieces = reader.feedback.counted(
        stretches(reader.sounds(), start_ns), None, "spectrogram parts"
    )
    section.spectrogram, baseline_events = analyse(pieces, normal)
    section.spans |= baseline_events


def _normal_audio(
    section: Section, reader: Reader, start_ns: int, truth: Array | None
) -> Array | None:
    """Return the audio that the baselines are fitted to, or None if there is too little."""
    request, sounds, labels = reader.request, reader.sounds(), as_spans([])
    origin = "this recording"
    if request.normal:
        files = (read_sounds(p, request.audio, note=reader.feedback.warn) for p in request.normal)
        sounds, origin = itertools.chain.from_iterable(files), "the normal recordings"
    elif truth is not None:
        labels, origin = truth, "this recording, outside its labels"
    normal = normal_audio(stretches(sounds, start_ns), labels)
    if len(normal) < _MIN_NORMAL_S * RATE_HZ:
        section.notes.append(f"No baselines: they need {_MIN_NORMAL_S} s of sound; give --normal.")
        return None
    section.about["baselines_fitted_to"] = f"{len(normal) / RATE_HZ:.0f} s of {origin}"
    return normal
