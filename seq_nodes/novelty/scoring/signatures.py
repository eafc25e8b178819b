"""Signatures, by which a sound is known again."""

import numpy as np

from seq_nodes.inference import run_graph
from seq_nodes.novelty.scoring.beliefs import FOLDER
from seq_nodes.novelty.scoring.profile import STEP, steps_of
from seq_nodes.streams import Array

SIGNATURE_SIZE, SIGNATURE_FRAMES = 48, 48
"""The numbers in a signature, and the most frames that one is made from."""
SIGNATURE_CHANNELS = 3
DEPTH = 0.003
"""The share of a sound's mean band power under which its detail does not count."""


def signature(frames: Array, background: Array) -> Array:
    """A unit vector that is much the same for other moments of the same source."""
    inputs, weights = signature_inputs(frames, background)
    return run_graph(FOLDER / "signature.onnx", inputs=inputs[None], weights=weights[None])[0][0]


def signature_inputs(frames: Array, background: Array) -> tuple[Array, Array]:
    """[step, band, channel] what stands out of the background at any level; [step] its weight.

    A short sound is filled up with steps of no weight.
    """
    excess = np.maximum(steps_of(frames) - background, 0) + DEPTH * background.mean()
    unit = excess.mean()
    levels = np.log(excess / unit + DEPTH)
    count, bands = levels.shape
    inputs = np.zeros((SIGNATURE_FRAMES // STEP, bands, SIGNATURE_CHANNELS), np.float32)
    inputs[:count, :, 0] = levels / 3
    inputs[1:count, :, 1] = levels[1:] - levels[:-1]
    inputs[:count, :, 2] = np.log(background / unit + DEPTH) / 3
    weights = np.zeros(len(inputs), np.float32)
    weights[:count] = np.sqrt(excess.sum(axis=1))
    return inputs, weights / weights.sum()
