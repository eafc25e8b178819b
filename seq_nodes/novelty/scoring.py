"""From frames to log-probabilities."""

import math

import numpy as np

from seq_nodes.novelty.background import Background
from seq_nodes.novelty.features import SILENCE, STRETCH_S, Spectrum, features_of
from seq_nodes.novelty.presets import Preset
from seq_nodes.novelty.vrnn import Vrnn, layer_shapes
from seq_nodes.streams import Array

LOUDNESS_MARGIN, LOUDNESS_SIGMA = 0.5, 0.15
"""How far a frame's level may leave its usual range for nothing, and its deviation beyond that."""
DEAD_POWER, DEAD_RATIO = 1e-7, 0.01
"""A microphone is dead under -70 dB of full scale, if that is 20 dB under the site's quiet too."""
NOISE_STRETCHES = 16


class Loudness:
    """The density of a frame's level: flat over the site's usual range, with Gaussian tails."""

    def __init__(self, norms: dict[str, Array]) -> None:
        self._mask = float(norms["mask"].sum())
        low, high = np.log(norms["loudness"] + self._mask).tolist()
        self._middle, self._reach = (low + high) / 2, (high - low) / 2 + LOUDNESS_MARGIN
        self._flat = -math.log(2 * self._reach + LOUDNESS_SIGMA * math.sqrt(2 * math.pi))

    def log_prob(self, power: float) -> float:
        beyond = abs(math.log(power + self._mask) - self._middle) - self._reach
        return self._flat - (beyond / LOUDNESS_SIGMA) ** 2 / 2 if beyond > 0 else self._flat


class Scorer:
    """Holds the recurrent state and the background of one stream.

    Time is cut into stretches, counted in frames from the start. The background moves and the
    latent noise is looked up by that count, so the size of the messages makes no difference.
    """

    def __init__(self, preset: Preset, arrays: dict[str, Array], novel_below: float | None) -> None:
        """Stretches whose median score is `novel_below` or more are followed; with None, none."""
        self.features = features_of(preset)
        self._preset, self._norms, self._novel_below = preset, arrays, novel_below
        self._network = Vrnn(
            {name: arrays[name] for name in layer_shapes(preset)}, preset.min_sigma
        )
        self._stretch = preset.frames(STRETCH_S)
        # RandomState, because its numbers are the same in every release of NumPy.
        shape = NOISE_STRETCHES * self._stretch, preset.latent
        self._noise = np.random.RandomState(0).standard_normal(shape).astype(np.float32)
        self._dead = max(SILENCE, min(DEAD_POWER, DEAD_RATIO * float(arrays["loudness"][0])))
        self._loudness, self.background = None, None
        if isinstance(self.features, Spectrum):
            self._loudness = Loudness(arrays)
            if novel_below is not None:
                self.background = Background(arrays, self.features.white)
        self.restart()

    @property
    def warm(self) -> bool:
        return self._age >= self._stretch

    def restart(self) -> None:
        """Begin a new stream, in the same room."""
        self._state = (np.zeros(self._preset.hidden, np.float32),) * 2
        self._age = 0
        self._frames: list[Array] = []
        self._scores: list[float] = []

    def score(self, frames: Array, muted: int = 0) -> tuple[list[float], list[str]]:
        """Each frame's log-probability, and why it says nothing about the site, if it does not.

        The first `muted` frames are muted.
        """
        scores: list[float] = []
        excuses: list[str] = []
        while len(scores) < len(frames):
            start, room = len(scores), self._stretch - self._age % self._stretch
            is_muted = start < muted
            part = frames[start : min(start + room, muted) if is_muted else start + room]
            excuse = "muted" if is_muted else "" if self.warm else "warming_up"
            powers = self.features.power(part).tolist()
            excuses += [excuse if power > self._dead else "silence" for power in powers]
            scores += (part_scores := self._log_probs(part))
            if not is_muted and min(powers) > self._dead:
                self._frames.append(part)
                self._scores += part_scores
            self._age += len(part)
            if not self._age % self._stretch:
                self._end_stretch()
        return scores, excuses

    def _log_probs(self, frames: Array) -> list[float]:
        if self.background:
            frames = self.background.remove(frames)
        start = self._age % len(self._noise)
        x, noise = self.features.inputs(frames, self._norms), self._noise[start:]
        elbo, self._state = self._network.elbo(x, noise, self._state)
        if not self._loudness:
            return elbo.tolist()
        loudness = map(self._loudness.log_prob, self.features.power(frames).tolist())
        return list(map(float.__add__, elbo.tolist(), loudness))

    def _end_stretch(self) -> None:
        if self.background and self._novel_below is not None and len(self._scores) == self._stretch:
            mean = np.concatenate(self._frames).sum(axis=0) / self._stretch + SILENCE
            if self._age == self._stretch:
                self.background.settle(mean)
            else:
                median = sorted(self._scores)[self._stretch // 2]
                self.background.follow(mean, median < self._novel_below)
        self._frames, self._scores = [], []
