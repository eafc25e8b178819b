"""The variational recurrent network of Nguyen et al. (2019), written once for NumPy and torch.

Each part is two layers with a ReLU between them:

    x' = frame(x)                    z ~ q = N(prior mean + posterior mean, posterior sigma)
    prior(h)                         z' = latent(z)
    posterior(h, x')                 emission(h, z')              h = LSTM(h, x', z')
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array

Tensor = Any
"""A NumPy array or a torch tensor."""

MIN_LATENT_SIGMA = 1e-3
LATENT_SIGMA_BIAS, EMISSION_SIGMA_BIAS = 0.5, 0.25


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor


class Gaussian(NamedTuple):
    mean: Tensor
    sigma: Tensor


@dataclass(frozen=True)
class Sizes:
    """Stored models name only their preset, so a released preset's sizes never change."""

    frame: int
    hidden: int
    latent: int
    memory: int
    """Frames after which the recurrent state is cleared."""
    min_sigma: float
    """The narrowest emission. Less surprise is then spent on what no listener would notice."""

    def layer_shapes(self) -> dict[str, tuple[int, int]]:
        """Each layer's inputs, with a last row for the biases, and its outputs.

        Where there are two inputs, the state h comes first.
        """
        x, h, z = self.frame, self.hidden, self.latent
        parts = {
            "frame": (x, h),
            "latent": (z, h),
            "prior": (h, 2 * z),
            "posterior": (2 * h, 2 * z),
            "emission": (2 * h, 2 * x),
        }
        shapes = {"lstm": (3 * h + 1, 4 * h)}  # gates: input, forget, output, candidate
        for name, (inputs, outputs) in parts.items():
            shapes |= {f"{name}_in": (inputs + 1, h), f"{name}_out": (h + 1, outputs)}
        return shapes

    def blank_state(self, *batch: int) -> State:
        blank = np.zeros((*batch, self.hidden), np.float32)
        return State(blank, blank)


def initial_weights(sizes: Sizes, rng: "np.random.Generator") -> dict[str, Array]:
    """Xavier weights. The biases are zero, but 1 to forget."""
    weights = {}
    for name, (rows, outputs) in sizes.layer_shapes().items():
        bound = math.sqrt(6 / (rows - 1 + outputs))
        weights[name] = rng.uniform(-bound, bound, (rows, outputs)).astype(np.float32)
        weights[name][-1] = 0
    weights["lstm"][-1, sizes.hidden : 2 * sizes.hidden] = 1
    return weights


class Vrnn:
    """The network over `xp`, which is `numpy` or `torch`.

    Arrays are [frame, feature], or [frame, batch, feature]; the noise is standard normal.
    """

    def __init__(self, weights: dict[str, Tensor], sizes: Sizes, xp: Any = np) -> None:
        self._xp = xp
        self._sizes = sizes
        self._layers = {
            name: (weights[name][:-1], weights[name][-1]) for name in sizes.layer_shapes()
        }
        self._zero = xp.zeros_like(weights["lstm"][0, 0])

    def elbo(self, x: Tensor, noise: Tensor, state: State) -> tuple[Tensor, State]:
        """Eq. 3 for each frame, from one sample of z, and the state after the last frame."""
        xp = self._xp
        steps = []
        for index, frame in enumerate(self._part("frame", x)):
            prior = self._prior(state)
            shift = self._latent_gaussian(self._part("posterior", state.hidden, frame))
            latent = self._part("latent", prior.mean + shift.mean + shift.sigma * noise[index])
            steps.append((state.hidden, latent, prior.sigma, shift.mean, shift.sigma))
            state = self._advance(state, frame, latent)
        hidden, latent, prior_sigma, shift_mean, sigma = map(xp.stack, zip(*steps, strict=True))

        ratio = sigma / prior_sigma
        divergence = ((shift_mean / prior_sigma) ** 2 + ratio**2 - 1) / 2 - xp.log(ratio)
        emission = self._emission(hidden, latent)
        error = (x - emission.mean) / emission.sigma
        surprise = (error**2 + math.log(2 * math.pi)) / 2 + xp.log(emission.sigma)
        return -surprise.sum(-1) - divergence.sum(-1), state

    def sample(self, latent_noise: Tensor, frame_noise: Tensor, state: State) -> Tensor:
        """Frames drawn from the model."""
        frames = []
        for for_latent, for_frame in zip(latent_noise, frame_noise, strict=True):
            prior = self._prior(state)
            latent = self._part("latent", prior.mean + prior.sigma * for_latent)
            emission = self._emission(state.hidden, latent)
            frames.append(emission.mean + emission.sigma * for_frame)
            state = self._advance(state, self._part("frame", frames[-1]), latent)
        return self._xp.stack(frames)

    def _prior(self, state: State) -> Gaussian:
        return self._latent_gaussian(self._part("prior", state.hidden))

    def _emission(self, hidden: Tensor, latent: Tensor) -> Gaussian:
        output = self._part("emission", hidden, latent)
        return self._gaussian(output, EMISSION_SIGMA_BIAS, self._sizes.min_sigma)

    def _latent_gaussian(self, output: Tensor) -> Gaussian:
        return self._gaussian(output, LATENT_SIGMA_BIAS, MIN_LATENT_SIGMA)

    def _gaussian(self, output: Tensor, bias: float, min_sigma: float) -> Gaussian:
        size = output.shape[-1] // 2
        softplus = self._xp.logaddexp(output[..., size:] + bias, self._zero)
        return Gaussian(output[..., :size], softplus + min_sigma)

    def _advance(self, state: State, frame: Tensor, latent: Tensor) -> State:
        """One step of the LSTM."""
        xp, h = self._xp, self._sizes.hidden
        output = self._dense("lstm", state.hidden, frame, latent)
        sigmoids = (1 + xp.tanh(output[..., : 3 * h] / 2)) / 2
        enter, forget, show = (sigmoids[..., gate * h : (gate + 1) * h] for gate in range(3))
        candidate = xp.tanh(output[..., 3 * h :])
        cell = forget * state.cell + enter * candidate
        return State(show * xp.tanh(cell), cell)

    def _part(self, name: str, *inputs: Tensor) -> Tensor:
        hidden = self._xp.maximum(self._dense(f"{name}_in", *inputs), self._zero)
        return self._dense(f"{name}_out", hidden)

    def _dense(self, name: str, *inputs: Tensor) -> Tensor:
        weights, biases = self._layers[name]
        joined = self._xp.concatenate(inputs, axis=-1) if len(inputs) > 1 else inputs[0]
        return joined @ weights + biases
