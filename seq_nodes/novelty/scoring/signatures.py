"""Signatures: embeddings that are alike for two excerpts of one source of sound."""

import numpy as np

from seq_nodes.inference import run_graph
from seq_nodes.novelty.scoring.general import FOLDER
from seq_nodes.novelty.scoring.profile import STEP, steps_of
from seq_nodes.streams import Array

SIGNATURE_SIZE, SIGNATURE_FRAMES = 48, 48
"""The numbers in a signature, and the most frames that one is made from."""
SIGNATURE_CHANNELS = 3
LOG_OFFSET = 0.003
"""This share of a sound's mean band power is added before the logarithm, to mask faint detail."""


def signature(frames: Array, background: Array) -> Array:
    """Return a unit vector for up to SIGNATURE_FRAMES of a sound over its `background`."""
    inputs, weights = signature_inputs(frames, background)
    return run_graph(FOLDER / "signature.onnx", inputs=inputs[None], weights=weights[None])[0][0]


def signature_inputs(frames: Array, background: Array) -> tuple[Array, Array]:
    """Return [step, band, channel] the sound over the background, and [step] its weights.

    The sound's level is taken out. A short sound is padded with steps of no weight.
    """
    excess = np.maximum(steps_of(frames) - background, 0) + LOG_OFFSET * background.mean()
    unit = excess.mean()
    levels = np.log(excess / unit + LOG_OFFSET)
    count, bands = levels.shape
    inputs = np.zeros((SIGNATURE_FRAMES // STEP, bands, SIGNATURE_CHANNELS), np.float32)
    inputs[:count, :, 0] = levels / 3
    inputs[1:count, :, 1] = levels[1:] - levels[:-1]
    inputs[:count, :, 2] = np.log(background / unit + LOG_OFFSET) / 3
    weights = np.zeros(len(inputs), np.float32)
    weights[:count] = np.sqrt(excess.sum(axis=1))
    return inputs, weights / weights.sum()
