"""The general network's input from a site's VRNN: its surprise, on scales that suit any site."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.profile import steps_of
from seq_nodes.novelty.scoring.vrnn import Sizes
from seq_nodes.streams import Array

SITE_VRNN = Sizes(SPECTRUM.size, hidden=32, latent=8, memory=50, min_sigma=0.12)
EVIDENCE_CHANNELS = 3
LINEAR_NATS = 80.0
"""Evidence is linear in the surprise up to this many nats, and logarithmic beyond."""
MIN_EVIDENCE = 0.05
"""This is added before a ratio is taken, so that a very steady site gives no huge ratios."""


@dataclass(frozen=True)
class ScoreScale:
    """The log-probabilities of normal frames: their 95th, 50th and 2nd percentiles."""

    ceiling: float
    median: float
    threshold: float

    @classmethod
    def of(cls, log_probs: Array) -> "ScoreScale":
        return cls(*np.quantile(log_probs, [0.95, 0.5, 0.02]).tolist())

    def inputs(self, log_probs: Array) -> Array:
        """Return [step, EVIDENCE_CHANNELS]: a 1 for having a VRNN, and evidence on two scales."""
        evidence = steps_of(self._evidence(log_probs))
        usual, high = self._evidence(np.array([self.median, self.threshold]))
        over_high = np.log((evidence + MIN_EVIDENCE) / (high + MIN_EVIDENCE))
        return np.array([np.ones_like(evidence), evidence - usual, over_high], np.float32).T

    def _evidence(self, log_probs: Array) -> Array:
        return np.log1p(np.maximum(self.ceiling - log_probs, 0) / LINEAR_NATS)
