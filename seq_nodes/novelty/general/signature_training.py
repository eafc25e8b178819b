"""The signature network, and teaching it that two moments of one recording are alike."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from seq_nodes.novelty.general.library import Clip, Library
from seq_nodes.novelty.general.sites import BANDS, SiteMaker
from seq_nodes.novelty.scoring.networks import SIGNATURE_FRAMES, SIGNATURE_SIZE, signature_inputs
from seq_nodes.novelty.scoring.profile import STEP
from seq_nodes.streams import Array

SOURCES, BACKGROUNDS, BACKGROUND_FRAMES = 192, 300, 1500
POOL, USES = 100, 3
"""Batches wait in a pool, and are drawn this often on average."""
LEARNING_RATE, TEMPERATURE, WIDTH = 3e-3, 0.1, 128
LEVELS_DB = (2, 24)
COLOUR = 0.25
"""How much the two moments may differ in colour, as from another spot in the room."""


class SignatureNetwork(nn.Module):
    """Describes each step, takes the weighted mean and deviation, and gives a unit vector."""

    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.Sequential(
            nn.Linear(3 * BANDS, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.sound = nn.Sequential(
            nn.Linear(2 * WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, SIGNATURE_SIZE)
        )

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """[sound, step, 3 * band] and [sound, step] to [sound, SIGNATURE_SIZE]."""
        steps = self.steps(inputs)
        mean = weights[:, None] @ steps
        deviation = weights[:, None] @ (steps - mean).abs()
        return normalize(self.sound(torch.cat((mean, deviation), dim=2)[:, 0]))


class Pairs:
    """Draws two moments of each of many sources, each over a background and at its own level."""

    def __init__(self, library: Library, maker: SiteMaker, rng: np.random.Generator) -> None:
        sources = defaultdict(list)
        for clips in library.values():
            for clip in clips:
                sources[clip.source].append(clip)
        self._sources = list(sources.values())
        self._maker = maker
        self._rng = rng
        sites = [maker.site(BACKGROUND_FRAMES).normal for _ in range(BACKGROUNDS)]
        self._sites = [site / site.sum(axis=1).mean() for site in sites]
        self._medians = [np.median(site, axis=0) for site in self._sites]

    def moments(self) -> Iterator[tuple[Array, Array]]:
        """Frames and their background; two in a row are of one source."""
        rng = self._rng
        for source in rng.choice(len(self._sources), SOURCES, replace=False):
            clips = self._sources[source]
            colour = self._maker.colour(2 * COLOUR)
            site = rng.integers(BACKGROUNDS)
            for _ in range(2):
                site = site if rng.random() < 0.5 else rng.integers(BACKGROUNDS)
                sound = self._moment(clips[rng.integers(len(clips))]) * colour
                start = rng.integers(BACKGROUND_FRAMES - len(sound))
                normal = self._sites[site][start : start + len(sound)]
                yield self._maker.mix(normal, sound), self._medians[site]

    def batch(self) -> tuple[Tensor, Tensor]:
        """The inputs and weights of `moments`."""
        inputs = np.zeros((2 * SOURCES, SIGNATURE_FRAMES // STEP, 3 * BANDS), np.float32)
        weights = np.zeros(inputs.shape[:2], np.float32)
        for row, moment in enumerate(self.moments()):
            values, shares = signature_inputs(*moment)
            inputs[row, : len(shares)] = values
            weights[row, : len(shares)] = shares
        return torch.from_numpy(inputs), torch.from_numpy(weights)

    def _moment(self, clip: Clip) -> Array:
        """A burst's beginning, as heard when its event opens, or any second of it."""
        rng = self._rng
        burst = clip.frames[clip.bursts[rng.integers(len(clip.bursts))]]
        start = rng.integers(max(1, len(burst) - SIGNATURE_FRAMES // 2))
        length = SIGNATURE_FRAMES if rng.random() < 0.8 else rng.integers(4, SIGNATURE_FRAMES)
        gain = 10 ** (rng.uniform(*LEVELS_DB) / 10) / burst.sum(axis=1).mean()
        return burst[start : start + length] * (gain * self._maker.colour(COLOUR))


def fit_signatures(
    network: SignatureNetwork, pairs: Pairs, steps: int, rng: np.random.Generator
) -> Iterator[float]:
    """Each moment should find its partner among all those of a batch. Yields each step's loss."""
    optimiser = SOAP(network.parameters(), LEARNING_RATE, precondition_frequency=20)
    partners = torch.arange(2 * SOURCES) ^ 1
    pool = [pairs.batch() for _ in range(POOL // 5)]
    for done in range(steps):
        if not done % USES:
            pool = [*pool[-POOL:], pairs.batch()]
        signatures = network(*pool[rng.integers(len(pool))])
        similarities = (signatures @ signatures.T).fill_diagonal_(-1)
        loss = cross_entropy(similarities / TEMPERATURE, partners)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 1.6 * (1 - done / steps))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()
