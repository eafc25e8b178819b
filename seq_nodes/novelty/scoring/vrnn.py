"""The variational recurrent network of Nguyen et al. (2019), written once for NumPy and torch.

Each part is two layers with a ReLU between them:

    x' = frame(x)                    z ~ q = N(prior mean + posterior mean, posterior sigma)
    prior(h)                         z' = latent(z)
    posterior(h, x')                 emission(h, z')              h = LSTM(h, x', z')
"""

import math
from typing import Any

import numpy as np

from seq_nodes.novelty.presets import Preset
from seq_nodes.streams import Array

Tensor = Any
"""A NumPy array or a torch tensor."""
State = tuple[Tensor, Tensor]

MIN_LATENT_SIGMA = 1e-3
LATENT_SIGMA_BIAS, EMISSION_SIGMA_BIAS = 0.5, 0.25


def layer_shapes(preset: Preset) -> dict[str, tuple[int, int]]:
    """Inputs and outputs of each layer. Where there are two inputs, the state h comes first."""
    x, h, z = preset.features, preset.hidden, preset.latent
    parts = {
        "frame": (x, h),
        "latent": (z, h),
        "prior": (h, 2 * z),
        "posterior": (2 * h, 2 * z),
        "emission": (2 * h, 2 * x),
    }
    shapes = {"lstm": (3 * h, 4 * h)}  # gates: input, forget, output, candidate
    for name, (inputs, outputs) in parts.items():
        shapes |= {f"{name}_in": (inputs, h), f"{name}_out": (h, outputs)}
    return shapes


def initial_weights(preset: Preset, rng: "np.random.Generator") -> dict[str, Array]:
    """Xavier weights, with each layer's biases as its last row: zero, but 1 to forget."""
    weights = {}
    for name, (inputs, outputs) in layer_shapes(preset).items():
        bound = math.sqrt(6 / (inputs + outputs))
        weights[name] = rng.uniform(-bound, bound, (inputs + 1, outputs)).astype(np.float32)
        weights[name][-1] = 0
    weights["lstm"][-1, preset.hidden : 2 * preset.hidden] = 1
    return weights


class Vrnn:
    """The network over `xp`, which is `numpy` or `torch`.

    A step costs mostly by its number of operations. So layers that share an input are joined,
    linear layers in a row are multiplied out, and only what is recurrent stays in the loop.
    """

    def __init__(self, weights: dict[str, Tensor], min_sigma: float, xp: Any = np) -> None:
        self._xp = xp
        w = {name: layer[:-1] for name, layer in weights.items()}
        b = {name: layer[-1] for name, layer in weights.items()}
        self._z, self._h = z, h = w["latent_in"].shape
        # As arrays, because a Python number is converted anew in every operation.
        self._zero, self._half, self._min_latent_sigma, self._min_sigma = (
            xp.full_like(b["lstm"][0], value) for value in (0, 0.5, MIN_LATENT_SIGMA, min_sigma)
        )

        def join(*parts: Tensor) -> Tensor:
            return xp.concatenate(parts, axis=-1)

        # sigmoid(a) = (1 + tanh(a / 2)) / 2, so one tanh serves all four gates.
        lstm = join(weights["lstm"][:, : 3 * h] / 2, weights["lstm"][:, 3 * h :])
        from_h, from_x, from_z, gate_bias = lstm[:h], lstm[h : 2 * h], lstm[2 * h : -1], lstm[-1]
        # One product gives the prior's hidden layer, the posterior's, and the gates.
        self._from_state = join(w["prior_in"], w["posterior_in"][:h], from_h)
        from_frame = join(xp.zeros_like(w["prior_in"]), w["posterior_in"][h:], from_x)
        bias = join(b["prior_in"], b["posterior_in"], gate_bias + b["latent_out"] @ from_z)
        self._frame_in = w["frame_in"], b["frame_in"]
        self._frame_out = w["frame_out"] @ from_frame, b["frame_out"] @ from_frame + bias
        # Another gives the posterior's mean and raw sigma, and the prior's.
        prior, posterior, none = w["prior_out"], w["posterior_out"], xp.zeros_like(w["prior_out"])
        self._posterior = (
            xp.concatenate((join(prior[:, :z], none[:, z:]), posterior)),
            join(
                b["prior_out"][:z] + b["posterior_out"][:z],
                b["posterior_out"][z:] + LATENT_SIGMA_BIAS,
            ),
        )
        self._prior = prior, join(b["prior_out"][:z], b["prior_out"][z:] + LATENT_SIGMA_BIAS)
        self._latent_in = w["latent_in"], b["latent_in"]
        self._latent_to_gates = w["latent_out"] @ from_z
        self._emission_in = (
            xp.concatenate((w["emission_in"][:h], w["latent_out"] @ w["emission_in"][h:])),
            b["emission_in"] + b["latent_out"] @ w["emission_in"][h:],
        )
        mean_bias, sigma_bias = b["emission_out"].reshape(2, -1)
        self._emission_out = w["emission_out"], join(mean_bias, sigma_bias + EMISSION_SIGMA_BIAS)
        self._constant = (z - len(mean_bias) * math.log(2 * math.pi)) / 2
        self._over_latent = xp.ones_like(b["prior_out"][:z])
        self._over_features = xp.ones_like(mean_bias)

    def elbo(self, x: Tensor, noise: Tensor, state: State) -> tuple[Tensor, State]:
        """Eq. 3 for each frame, from one sample of z, and the LSTM's state after the last.

        `x` is [frame, feature], `noise` [frame, latent] and standard normal, and the state two of
        [hidden]. With a batch, its axis comes just before the last; the noise may be shared.
        """
        xp, zero, half, h, z = self._xp, self._zero, self._half, self._h, self._z
        # On one stream the method costs half as much as the function.
        dot: Any = np.ndarray.dot if xp is np and x.ndim == 2 else xp.matmul

        def affine(inputs: Tensor, layer: tuple[Tensor, Tensor]) -> Tensor:
            outputs = dot(inputs, layer[0])
            outputs += layer[1]
            return outputs

        (hidden, cell), steps = state, []
        drives = affine(xp.maximum(affine(x, self._frame_in), zero), self._frame_out)
        for frame, drive in enumerate(drives):
            joined = dot(hidden, self._from_state) + drive
            layers = xp.maximum(joined[..., : 2 * h], zero)
            posterior = affine(layers, self._posterior)
            mean = posterior[..., :z]
            sigma = xp.logaddexp(posterior[..., z:], zero) + self._min_latent_sigma
            latent = xp.maximum(affine(mean + sigma * noise[frame], self._latent_in), zero)
            steps += [hidden, latent, layers, mean, sigma]
            squashed = xp.tanh(joined[..., 2 * h :] + dot(latent, self._latent_to_gates))
            gates = squashed * half + half
            cell = gates[..., h : 2 * h] * cell + gates[..., :h] * squashed[..., 3 * h :]
            hidden = gates[..., 2 * h : 3 * h] * xp.tanh(cell)
        kept = xp.concatenate(steps, -1).reshape(*x.shape[1:-1], len(x), -1).swapaxes(0, -2)

        prior = affine(kept[..., 2 * h : 3 * h], self._prior)
        prior_sigma = xp.logaddexp(prior[..., z:], zero) + self._min_latent_sigma
        shift = (kept[..., 4 * h : -z] - prior[..., :z]) / prior_sigma
        ratio = kept[..., -z:] / prior_sigma
        divergence = dot((shift * shift + ratio * ratio) * half - xp.log(ratio), self._over_latent)

        layer = xp.maximum(affine(kept[..., : 2 * h], self._emission_in), zero)
        emission, size = affine(layer, self._emission_out), x.shape[-1]
        sigma = xp.logaddexp(emission[..., size:], zero) + self._min_sigma
        error = (x - emission[..., :size]) / sigma
        surprise = dot(error * error * half + xp.log(sigma), self._over_features)
        return self._constant - surprise - divergence, (hidden, cell)
