"""One VRNN, its objective and its optimiser, in torch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import softplus

from seq_nodes.novelty.frontend.features import SPECTRUM, WAVEFORM, Features
from seq_nodes.novelty.learning.dataset import SNIPPET
from seq_nodes.novelty.learning.decoys import Decoys
from seq_nodes.novelty.learning.variations import varied
from seq_nodes.novelty.listening.paper import PAPER_VRNN
from seq_nodes.novelty.scoring.drift import floor_of
from seq_nodes.novelty.scoring.evidence import SITE_VRNN
from seq_nodes.novelty.scoring.profile import TOP
from seq_nodes.novelty.scoring.vrnn import Sizes, State, Vrnn, initial_weights
from seq_nodes.process import one_torch_thread
from seq_nodes.streams import Array
from seq_nodes.training import Optimiser, Schedule

MAX_GRADIENT = 10.0
STEPS_PER_S = 1.0
"""Each second of audio adds this many steps to `fewest_steps`, up to `most_steps`."""

ABSENT, PRESENT = 0.03, 0.15
"""Shares of the site's mean power. A frame whose decoy lies between them is not in the loss."""
AUDIBLE = 3
"""A decoy counts only if it has this many times the power of the rest in some band."""
BOUNDARY_NATS, BOUNDARY_GAIN = 30, 1.5
"""The surprise that separates normal frames from decoys: a base, and a multiple of the site's."""
SOFT_NATS, STEEPNESS = 50, 6
"""Surprise is weighed on a logarithmic scale beyond this, which limits the pull of outliers."""
MARGIN_GAIN, MARGIN_SHARE = 1.8, 3
"""How far past the boundary a decoy should lie, as it grows beyond this share of the power."""
NORMAL_WEIGHT, DECOY_WEIGHT = 160, 40
"""Of the logistic loss on either side of that boundary, against the ELBO."""


class Fit:
    """Maximises the ELBO of normal sound. A subclass draws the batches, and gives the loss."""

    features: Features
    sizes: Sizes
    fewest_steps: int
    most_steps: int
    learning_rate: float

    def __init__(self, frames: Array, rng: np.random.Generator) -> None:
        self._frames = frames
        self._rng = rng
        norms = self.features.measure(frames)
        self._norms = {name: np.asarray(norm, np.float32) for name, norm in norms.items()}
        weights = initial_weights(self.sizes, rng)
        self._weights = {name: torch.from_numpy(w).requires_grad_() for name, w in weights.items()}

    def run(self, steps: int = 0) -> Iterator[tuple[float, float]]:
        """After each step, yield the fraction done and the mean ELBO of normal frames."""
        heard_s = len(self._frames) * self.features.frame_s
        steps = steps or min(self.most_steps, self.fewest_steps + round(STEPS_PER_S * heard_s))
        schedule = Schedule(
            steps,
            self.learning_rate,
            weight_decay=0,
            max_gradient_norm=MAX_GRADIENT,
            decay_share=0.5,
            precondition_steps=0,
        )
        optimiser = Optimiser(self._weights.values(), schedule)
        for done in range(1, steps + 1):
            with one_torch_thread():
                loss, elbo = self._loss()
                optimiser.step(loss)
            yield done / steps, elbo.item()

    def arrays(self) -> dict[str, Array]:
        return {name: w.detach().numpy() for name, w in self._weights.items()} | self._norms

    def _loss(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss on a new batch, and the mean ELBO of its normal frames."""
        raise NotImplementedError

    def _elbo(self, batch: Array) -> torch.Tensor:
        """For [frame, sequence, feature]."""
        x = torch.from_numpy(self.features.inputs(batch, self._norms))
        noise = self._rng.standard_normal((*x.shape[:2], self.sizes.latent), np.float32)
        state = State(*map(torch.from_numpy, self.sizes.blank_state(x.shape[1])))
        return Vrnn(self._weights, self.sizes, torch).elbo(x, torch.from_numpy(noise), state)[0]


class PaperFit(Fit):
    """The ELBO is the whole objective, as in the paper."""

    features = WAVEFORM
    sizes = PAPER_VRNN
    fewest_steps = 200
    most_steps = 800
    learning_rate = 1e-3
    batch = 64
    sequence = 25

    def _loss(self) -> tuple[torch.Tensor, torch.Tensor]:
        starts = self._rng.integers(len(self._frames) - self.sequence, size=self.batch)
        elbo = self._elbo(self._frames[starts + np.arange(self.sequence)[:, None]]).mean()
        return -elbo, elbo


class ContrastedFit(Fit):
    """Also lowers the ELBO of normal sound with a decoy over it, the more the louder that is.

    Likelihood alone makes the model of a restless site so wide that new sounds fit in it too.
    """

    features = SPECTRUM
    sizes = SITE_VRNN
    fewest_steps = 200
    most_steps = 500
    learning_rate = 8e-3
    batch = 128

    def __init__(self, frames: Array, rng: np.random.Generator) -> None:
        super().__init__(frames, rng)
        self._decoys = Decoys(SNIPPET, rng)
        power = SPECTRUM.power(frames)
        self._power = np.minimum(power, np.quantile(power, TOP)).mean()  # one bang counts little
        whole = frames[: len(frames) // SPECTRUM.stretch * SPECTRUM.stretch]
        self._floor = floor_of(whole.reshape(-1, SPECTRUM.stretch, SPECTRUM.size).mean(axis=1))
        self._snippets = whole.reshape(-1, SNIPPET, SPECTRUM.size)

    def _loss(self) -> tuple[torch.Tensor, torch.Tensor]:
        batch = self._rng.choice(self._snippets, self.batch).swapaxes(0, 1)
        normal = varied(batch, self._floor, self._rng)
        decoys = np.zeros_like(normal)
        decoys[:, ::2] = self._decoys.draw(self.batch // 2)
        share = decoys.sum(axis=2)
        decoys *= self._power
        audible = (decoys > AUDIBLE * (normal + self._norms["mask"])).any(axis=2)
        usual = torch.from_numpy(share < ABSENT)
        novel = torch.from_numpy(audible & (share > PRESENT))

        elbo = self._elbo(self._decoys.mix(normal, decoys))
        surprise = (elbo.detach()[usual].quantile(0.95) - elbo).relu()
        boundary = BOUNDARY_NATS + BOUNDARY_GAIN * surprise.detach()[usual].quantile(0.9)
        beyond = STEEPNESS * ((SOFT_NATS + surprise) / (SOFT_NATS + boundary)).log()
        margin = torch.from_numpy(MARGIN_GAIN * np.log1p(share / MARGIN_SHARE))
        errors = NORMAL_WEIGHT * softplus(beyond[usual]).mean()
        errors += DECOY_WEIGHT * softplus(margin - beyond)[novel].mean()
        fit = elbo[usual].mean()
        return errors - fit, fit
