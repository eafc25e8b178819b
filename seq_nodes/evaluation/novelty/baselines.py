"""Simple novelty scores to hold the detector against.

Each is fitted to the first four fifths of the normal audio, averaged over nine frames, and cut at
three deviations of its values on the last fifth.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.cluster.vq import vq
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp, softmax

from seq_nodes.errors import InputError
from seq_nodes.novelty.frontend.features import MelBands
from seq_nodes.novelty.presets import RATE_HZ
from seq_nodes.streams import Array

HOP, WIDTH, BANDS = 160, 512, 48
SMOOTHING = 9
MAX_EXAMPLES = 4000
BLOCK = 4096

Score = Callable[[Array], Array]
Baseline = Callable[[Array, Array], tuple[Array, Array, float]]


def log_mels(samples: Array) -> Array:
    """[frame, band] for every 10 ms of audio at 16 kHz."""
    padded = np.pad(np.asarray(samples, np.float32), ((WIDTH - HOP) // 2, WIDTH))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WIDTH)[::HOP]
    return _in_blocks(MelBands(WIDTH, BANDS).levels, windows[: len(samples) // HOP])


def judge(fit: Callable[[Array], Score], normal: Array, audio: Array) -> tuple[Array, Array, float]:
    """Frame times in seconds, scores (lower is more novel) and the threshold, for `audio`."""
    if len(normal) < RATE_HZ:
        raise InputError("the baselines need a second or more of normal audio")
    levels = log_mels(normal)
    train, held = np.split(levels, [len(levels) * 4 // 5])
    score = fit(train)
    usual, scores = (
        uniform_filter1d(_in_blocks(score, x), SMOOTHING) for x in (held, log_mels(audio))
    )
    return np.arange(len(scores)) * HOP / RATE_HZ, scores, float(usual.mean() - 3 * usual.std())


def loudness(_: Array) -> Score:
    """Minus the level of the whole frame."""
    return lambda levels: -logsumexp(levels, axis=1)


def gaussian_mixture(train: Array, components: int = 16, rounds: int = 30) -> Score:
    """The log-density under diagonal Gaussians, fitted by expectation-maximisation."""
    centre = train.mean(axis=0, dtype=float)
    examples = _thinned(train, 5 * MAX_EXAMPLES) - centre
    mean = _thinned(examples, components)
    variance, weight = np.tile(examples.var(axis=0) + 1e-3, (components, 1)), np.ones(components)

    def joint(x: Array) -> Array:
        distance = x**2 @ (1 / variance).T - 2 * x @ (mean / variance).T
        constant = (mean**2 / variance + np.log(2 * np.pi * variance)).sum(axis=1)
        return np.log(weight / weight.sum()) - (distance + constant) / 2

    for _ in range(rounds):
        share = softmax(joint(examples), axis=1).T + 1e-12
        weight = share.sum(axis=1)
        mean = share @ examples / weight[:, None]
        variance = share @ examples**2 / weight[:, None] - mean**2 + 1e-3
    return lambda levels: logsumexp(joint(levels - centre), axis=1)


def nearest_neighbour(train: Array) -> Score:
    """Minus the distance to the nearest normal frame."""
    examples = _thinned(train, MAX_EXAMPLES)
    return lambda levels: -vq(levels, examples)[1]


def _thinned(rows: Array, most: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _in_blocks(function: Score, rows: Array) -> Array:
    return np.concatenate([function(rows[i : i + BLOCK]) for i in range(0, len(rows) or 1, BLOCK)])


BASELINES: dict[str, Baseline] = {
    "loudness": partial(judge, loudness),
    "Gaussian mixture": partial(judge, gaussian_mixture),
    "nearest neighbour": partial(judge, nearest_neighbour),
}
