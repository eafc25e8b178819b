"""The spectrogram of a recording and the baselines' events, which come from the same spectra."""

from collections.abc import Iterable

import numpy as np

from seq_nodes.evaluation.novelty.baselines import BANDS, BASELINES, fitted, log_mels
from seq_nodes.evaluation.novelty.raw_audio import HOP, RATE_HZ, Stretch
from seq_nodes.evaluation.novelty.spans import covered
from seq_nodes.evaluation.report.downsample import Timeline
from seq_nodes.novelty.clips import loudest_channel
from seq_nodes.streams import Array

_NORMAL_SAMPLES = 180 * RATE_HZ
_FRAME_S = HOP / RATE_HZ
_LABEL_MARGINS_S = np.array([-0.1, 0.1])


def normal_audio(pieces: Iterable[Stretch], labels: Array) -> Array:
    """Return the first three minutes that lie outside the labels."""
    kept = np.empty(0, np.float32)
    for stretch in pieces:
        hops, times_s = stretch.hops()
        if len(outside := hops[~covered(labels + _LABEL_MARGINS_S, times_s)]):
            kept = np.r_[kept, loudest_channel(np.concatenate(outside))]
        if len(kept) >= _NORMAL_SAMPLES:
            break
    return kept[:_NORMAL_SAMPLES]


def analyse(pieces: Iterable[Stretch], normal: Array | None) -> tuple[Timeline, dict[str, Array]]:
    """Return the power in each band and, if there is `normal` audio, each baseline's events."""
    spectrogram = Timeline(BANDS, 2 * _FRAME_S)
    baselines = {} if normal is None else {n: fitted(fit, normal) for n, fit in BASELINES.items()}
    found = {name: [np.empty((0, 2))] for name in baselines}
    for stretch in (piece for piece in pieces if len(piece.samples) >= HOP):
        times_s, levels = stretch.hops()[1], log_mels(loudest_channel(stretch.samples))
        spectrogram.add(times_s, np.exp(levels))
        for name, (score, threshold) in baselines.items():
            novel_s = times_s[score(levels) < threshold]
            found[name].append(_joined(np.column_stack([novel_s, novel_s + _FRAME_S])))
    return spectrogram, {name: _joined(np.concatenate(spans)) for name, spans in found.items()}


def band_of(frequency_hz: float) -> int:
    """Return the band of the spectrogram in which a tone lies."""
    tone = np.sin(2 * np.pi * frequency_hz * np.arange(10 * HOP) / RATE_HZ)
    return int(log_mels(tone).mean(axis=0).argmax())


def _joined(spans: Array) -> Array:
    """Join each span to the next one if less than a frame lies between them."""
    apart = abs(np.r_[spans[:, 0], np.inf] - np.r_[-np.inf, spans[:, 1]]) > 0.9 * _FRAME_S
    return np.column_stack([spans[apart[:-1], 0], spans[apart[1:], 1]])
