"""Running the two shipped networks, which `seq_nodes.novelty.general` makes."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.profile import STEP, Comparison, Profile, steps_of
from seq_nodes.streams import Array

FOLDER = Path(__file__).parents[1] / "shipped"
LAGS, STATE = 24, 80
SIGNATURE_SIZE, SIGNATURE_FRAMES = 48, 48
"""The numbers in a signature, and the most frames that one is made from."""
SIGNATURE_DEPTH = 0.003
"""The share of a sound's mean band power under which its detail does not count."""


@cache
def _session(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(
        str(FOLDER / f"{name}.onnx"), options, ["CPUExecutionProvider"]
    )


class Beliefs:
    """The general network, listening to one stream against one profile."""

    def __init__(self, profile: Profile) -> None:
        self.comparison = Comparison(profile)
        self._state = np.zeros((2, 1, STATE), np.float32)

    def log_odds(self, frames: Array, evidence: Array | None = None) -> Array:
        """[step, LAGS] that each of the last frames held a novel sound, oldest first."""
        if evidence is None:
            evidence = np.zeros((len(frames) // STEP, EVIDENCE_CHANNELS), np.float32)
        inputs = {
            "inputs": self.comparison.inputs(frames)[None],
            "site": self.comparison.profile.description[None],
            "evidence": evidence[None],
            "state": self._state,
        }
        log_odds, self._state = _session("general").run(None, inputs)
        return log_odds[0]


def signature_inputs(frames: Array, background: Array) -> tuple[Array, Array]:
    """What stands out of the background at any level, [step, 3 * band]; and each step's weight."""
    excess = np.maximum(steps_of(frames) - background, 0) + SIGNATURE_DEPTH * background.mean()
    unit = excess.mean()
    levels = np.log(excess / unit + SIGNATURE_DEPTH)
    changes = np.diff(levels, axis=0, prepend=levels[:1])
    hidden = np.broadcast_to(np.log(background / unit + SIGNATURE_DEPTH), levels.shape)
    weights = np.sqrt(excess.sum(axis=1))
    return np.hstack((levels / 3, changes, hidden / 3)), weights / weights.sum()


def signature(frames: Array, background: Array) -> Array:
    """A unit vector that is much the same for other moments of the same source."""
    inputs, weights = (
        each[None].astype(np.float32) for each in signature_inputs(frames, background)
    )
    return _session("signature").run(None, {"inputs": inputs, "weights": weights})[0][0]
