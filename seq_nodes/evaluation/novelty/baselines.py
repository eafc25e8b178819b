"""Simple novelty scores to compare the detector with.

Each is fitted to the first four fifths of the normal audio, and is averaged over nine frames.
Its threshold lies three standard deviations below its mean on the last fifth.
"""

from collections.abc import Callable

import numpy as np
from scipy.cluster.vq import vq
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp, softmax

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.raw_audio import HOP, RATE_HZ
from seq_nodes.novelty.frontend.features import MelBands
from seq_nodes.streams import Array

WIDTH = 512
BANDS = 48
SMOOTHING = 9
MAX_EXAMPLES = 4000
MIN_VARIANCE = 1e-3
BLOCK = 4096

Score = Callable[[Array], Array]
"""Takes levels as [frame, band], and returns a score for each frame. Lower is more novel."""
Fit = Callable[[Array], Score]


def log_mels(samples: Array) -> Array:
    """Return the levels as [frame, band], for every 10 ms of audio at 16 kHz."""
    padded = np.pad(np.asarray(samples, np.float32), ((WIDTH - HOP) // 2, WIDTH))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WIDTH)[::HOP]
    return _in_blocks(MelBands(WIDTH, BANDS).levels, windows[: len(samples) // HOP])


def fitted(fit: Fit, normal: Array) -> tuple[Score, float]:
    """Fit a baseline to normal samples. Return its smoothed score and its threshold."""
    if len(normal) < RATE_HZ:
        raise InputError("the baselines need a second or more of normal audio")
    levels = log_mels(normal)
    train, held_out = np.split(levels, [len(levels) * 4 // 5])
    score = fit(train)

    def smoothed(frames: Array) -> Array:
        return uniform_filter1d(_in_blocks(score, frames), SMOOTHING)

    usual = smoothed(held_out)
    return smoothed, float(usual.mean() - 3 * usual.std())


def judge(fit: Fit, normal: Array, audio: Array) -> tuple[Array, Array, float]:
    """Return the times of the frames of `audio`, their scores, and the threshold."""
    score, threshold = fitted(fit, normal)
    scores = score(log_mels(audio))
    return np.arange(len(scores)) * HOP / RATE_HZ, scores, threshold


def loudness(_: Array) -> Score:
    """Score by minus the level of the whole frame."""
    return lambda levels: -logsumexp(levels, axis=1)


def gaussian_mixture(train: Array, components: int = 16, rounds: int = 30) -> Score:
    """Score by the log-density under diagonal Gaussians, fitted by expectation-maximisation."""
    centre = train.mean(axis=0, dtype=float)
    examples = _evenly_spaced(train, 5 * MAX_EXAMPLES) - centre
    mean = _evenly_spaced(examples, components)
    variance = np.tile(examples.var(axis=0) + MIN_VARIANCE, (components, 1))
    weight = np.ones(components)

    def joint(x: Array) -> Array:
        distance = x**2 @ (1 / variance).T - 2 * x @ (mean / variance).T
        constant = (mean**2 / variance + np.log(2 * np.pi * variance)).sum(axis=1)
        return np.log(weight / weight.sum()) - (distance + constant) / 2

    for _ in range(rounds):
        share = softmax(joint(examples), axis=1).T + 1e-12
        weight = share.sum(axis=1)
        mean = share @ examples / weight[:, None]
        variance = share @ examples**2 / weight[:, None] - mean**2 + MIN_VARIANCE
    return lambda levels: logsumexp(joint(levels - centre), axis=1)


def nearest_neighbour(train: Array) -> Score:
    """Score by minus the distance to the nearest normal frame."""
    examples = _evenly_spaced(train, MAX_EXAMPLES)
    return lambda levels: -vq(levels, examples)[1]


def _evenly_spaced(rows: Array, most: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _in_blocks(function: Score, rows: Array) -> Array:
    return np.concatenate([function(rows[i : i + BLOCK]) for i in range(0, len(rows) or 1, BLOCK)])


BASELINES: dict[str, Fit] = {
    "loudness": loudness,
    "Gaussian mixture": gaussian_mixture,
    "nearest neighbour": nearest_neighbour,
}
