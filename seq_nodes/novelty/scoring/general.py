"""Running the general network, which `recipes/novelty` makes."""

from pathlib import Path

import numpy as np

from seq_nodes.inference import run_graph
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.profile import STEP, Comparison, Profile
from seq_nodes.streams import Array

FOLDER = Path(__file__).parents[1] / "shipped"
GRAPH = FOLDER / "general.onnx"
LAGS = 24
"""At each step, the network gives the log-odds of this many of the last frames."""
STATE, MEMBERS = 80, 2


class GeneralNetwork:
    """The general network, listening to one stream against one profile."""

    def __init__(self, profile: Profile) -> None:
        self.comparison = Comparison(profile)
        self._state = np.zeros((MEMBERS, 2, 1, STATE), np.float32)

    def log_odds(self, frames: Array, evidence: Array | None = None) -> Array:
        """Return [step, LAGS] the log-odds that each frame was novel, oldest frame first."""
        if evidence is None:
            evidence = np.zeros((len(frames) // STEP, EVIDENCE_CHANNELS), np.float32)
        log_odds, self._state = run_graph(
            GRAPH,
            inputs=self.comparison.inputs(frames)[None],
            site=self.comparison.profile.description[None],
            evidence=evidence[None],
            state=self._state,
        )
        return log_odds[0]
