"""Scoring events against labels, in frames of 10 ms, as Nguyen et al. do."""

from collections.abc import Iterable

import numpy as np

from seq_nodes.evaluation.report.section import Measures
from seq_nodes.streams import Array

_FRAMES_A_SECOND = 100


def as_spans(pairs: Iterable[Iterable[float]]) -> Array:
    """Return [span, 2] of onset and offset in seconds."""
    return np.array([tuple(pair) for pair in pairs], float).reshape(-1, 2)


def covered(spans: Array, times_s: Array) -> Array:
    """Tell whether each time lies in some span."""
    begun, ended = (np.searchsorted(np.sort(edge), times_s, "right") for edge in spans.T)
    return begun > ended


def span_measures(events: Array, labels: Array | None, heard_s: float) -> Measures:
    """Return the measures of events in `heard_s` seconds of sound, with labels or without."""
    found = _frames(events)
    novel = _length(found)
    unlabelled: Measures = {
        "events": len(events),
        "events_per_hour": 3600 * len(events) / heard_s,
        "novel_share": min(100 * novel / _FRAMES_A_SECOND / heard_s, 100.0),
    }
    if labels is None:
        return unlabelled
    real = _frames(labels)
    labelled = _length(real)
    hits = novel + labelled - _length(np.concatenate([found, real]))
    onsets = _first_onsets(real, found)
    delays = (onsets - real[:, 0])[~np.isnan(onsets)] / _FRAMES_A_SECOND
    return {
        "frame_f1": 200 * hits / (novel + labelled) if labelled else None,
        "frame_precision": 100 * hits / novel if novel else None,
        "frame_recall": 100 * hits / labelled if labelled else None,
        "event_recall": 100 * len(delays) / len(real) if labelled else None,
        "false_events": int((~overlapping(events, labels)).sum()),
        "onset_error_s": float(np.median(delays)) if len(delays) else None,
        **unlabelled,
    }


def overlapping(spans: Array, others: Array) -> Array:
    """Tell whether each of `spans` shares a frame with one of `others`."""
    return ~np.isnan(_first_onsets(_frames(spans), _frames(others)))


def _frames(spans: Array) -> Array:
    """Return the spans in whole frames. A span of no length gets one frame."""
    frames = np.round(spans * _FRAMES_A_SECOND)
    frames[:, 1] = np.maximum(frames[:, 1], frames[:, 0] + 1)
    return frames


def _in_order(spans: Array) -> tuple[Array, Array]:
    """Return the onsets in order, and for each the latest offset of all spans up to it."""
    onsets, offsets = spans[np.argsort(spans[:, 0])].T
    return onsets, np.maximum.accumulate(offsets)


def _length(spans: Array) -> float:
    """Return the length of the spans' union."""
    onsets, latest = _in_order(spans)
    return float((latest - np.maximum(onsets, np.r_[-np.inf, latest][:-1])).sum())


def _first_onsets(spans: Array, others: Array) -> Array:
    """Return for each span the onset of the first of `others` that overlaps it, or NaN."""
    onsets, latest = _in_order(others)
    first = np.r_[onsets, np.inf][np.searchsorted(latest, spans[:, 0], "right")]
    return np.where(first < spans[:, 1], first, np.nan)
