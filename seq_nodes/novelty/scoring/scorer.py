"""From frames to log-probabilities."""

import math
import operator

import numpy as np

from seq_nodes.novelty.frontend.background import Background
from seq_nodes.novelty.frontend.features import SILENCE, STRETCH_S, Spectrum, features_of
from seq_nodes.novelty.presets import Preset
from seq_nodes.novelty.scoring.vrnn import State, Vrnn, layer_shapes
from seq_nodes.streams import Array

QUIET_MARGIN, LOUD_MARGIN, LOUDNESS_SIGMA = 1.2, 0.8, 0.15
"""How far a frame's level may leave its usual range for nothing, and its deviation beyond that."""
LOUDNESS_MASK = 0.05
"""Only this share of the mask hides loudness, so that a machine that stops is heard."""
DEAD_POWER, DEAD_RATIO = 1e-7, 0.01
"""A microphone is dead under -70 dB of full scale, if that is 20 dB under the site's quiet too."""
MOST_SPANS = 32


class Loudness:
    """The density of a frame's level: flat over the site's usual range, with Gaussian tails."""

    def __init__(self, norms: dict[str, Array]) -> None:
        self._mask = LOUDNESS_MASK * float(norms["mask"].sum())
        low, high = np.log(norms["loudness"] + self._mask).tolist()
        low, high = low - QUIET_MARGIN, high + LOUD_MARGIN
        self._middle, self._reach = (low + high) / 2, (high - low) / 2
        self._flat = -math.log(high - low + LOUDNESS_SIGMA * math.sqrt(2 * math.pi))

    def log_prob(self, power: float) -> float:
        beyond = abs(math.log(power + self._mask) - self._middle) - self._reach
        return self._flat - (beyond / LOUDNESS_SIGMA) ** 2 / 2 if beyond > 0 else self._flat


class Scorer:
    """Scores one stream. All that changes is tied to the count of frames, not to the calls."""

    def __init__(self, preset: Preset, arrays: dict[str, Array]) -> None:
        self.features = features = features_of(preset)
        self._preset, self._norms = preset, arrays
        weights = {name: arrays[name] for name in layer_shapes(preset)}
        self._network = Vrnn(weights, preset.min_sigma)
        # RandomState, because its numbers are the same in every release of NumPy.
        noise = np.random.RandomState(0).standard_normal((preset.memory, preset.latent))
        self._noise = noise.astype(np.float32)
        self._warm_up = preset.frames(STRETCH_S)
        self._dead = max(SILENCE, min(DEAD_POWER, DEAD_RATIO * float(arrays["loudness"][0])))
        self._loudness, self.background = None, None
        if isinstance(features, Spectrum):
            self._loudness = Loudness(arrays)
            self.background = Background(arrays, features.white, self._warm_up)
        self._state = self._blank()
        self._age = 0

    @property
    def warm(self) -> bool:
        return self._age >= self._warm_up

    def restart(self) -> None:
        """Begin a new stream, in the same room."""
        self._age = 0
        if self.background:
            self.background.restart()

    def score(self, frames: Array, muted: int = 0) -> tuple[list[float], list[str]]:
        """Each frame's log-probability, and why it says nothing about the site, if it does not.

        The first `muted` frames are muted.
        """
        powers = self.features.power(frames).tolist()
        excuses = ["" if power > self._dead else "silence" for power in powers]
        if muted:
            excuses[:muted] = ["muted"] * min(muted, len(frames))
        if self.background:
            frames = self.background.remove(frames, list(map(operator.not_, excuses)))
        for index in range(min(self._warm_up - self._age, len(frames))):
            excuses[index] = excuses[index] or "warming_up"
        scores = self._elbo(self.features.inputs(frames, self._norms))
        if self._loudness:
            loudness = map(self._loudness.log_prob, self.features.power(frames).tolist())
            scores = list(map(operator.add, scores, loudness))
        return scores, excuses

    def _elbo(self, x: Array) -> list[float]:
        """The state is cleared every `memory` frames, so whole such spans can run side by side."""
        memory, scores = self._preset.memory, []
        while len(x):
            start = self._age % memory
            spans = 0 if start else min(len(x) // memory, MOST_SPANS)
            if spans > 1:
                batch = x[: spans * memory].reshape(spans, memory, -1).swapaxes(0, 1)
                elbo = self._network.elbo(batch, self._noise, self._blank(spans))[0].T.ravel()
            else:
                state = self._state if start else self._blank()
                elbo, self._state = self._network.elbo(
                    x[: memory - start], self._noise[start:], state
                )
            scores += elbo.tolist()
            self._age += len(elbo)
            x = x[len(elbo) :]
        return scores

    def _blank(self, *batch: int) -> State:
        blank = np.zeros((*batch, self._preset.hidden), np.float32)
        return blank, blank
