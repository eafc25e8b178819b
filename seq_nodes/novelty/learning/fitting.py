"""One network, its objective and its optimiser, in torch."""

import numpy as np
import torch
from torch.nn.functional import softplus

from seq_nodes.novelty.frontend.features import features_of
from seq_nodes.novelty.learning.decoys import Decoys
from seq_nodes.novelty.learning.variations import varied
from seq_nodes.novelty.presets import Preset
from seq_nodes.novelty.scoring.vrnn import Vrnn, initial_weights
from seq_nodes.process import one_torch_thread
from seq_nodes.streams import Array

MAX_GRADIENT = 10.0

ABSENT, PRESENT = 0.03, 0.15
"""Shares of the site's mean power. A frame whose decoy lies between them teaches nothing."""
AUDIBLE = 3
"""Nor does one whose decoy has not this many times the power of the rest, in any band."""
BOUNDARY_NATS, BOUNDARY_GAIN = 30, 1.5
"""The surprise that parts normal frames from decoys: a base, and a gain with the site's own."""
NORMAL_WEIGHT, DECOY_WEIGHT = 160, 40
"""Of the logistic loss on either side of that boundary, against the ELBO."""


class Fit:
    """Climbs the ELBO of normal sound, as in the paper."""

    def __init__(self, frames: Array, preset: Preset, rng: np.random.Generator) -> None:
        self.frames, self._preset, self._rng = frames, preset, rng
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._features = features_of(preset)
        norms = self._features.measure(frames)
        self._norms = {name: np.asarray(norm, np.float32) for name, norm in norms.items()}
        weights = initial_weights(preset, rng)
        self._weights = {name: self._tensor(w).requires_grad_() for name, w in weights.items()}
        self._optimiser = torch.optim.Adam(self._weights.values(), fused=True)

    @one_torch_thread()
    def step(self, rate_share: float) -> float:
        """Learn from one batch of sequences, and return the mean ELBO of its normal frames."""
        preset = self._preset
        starts = self._rng.integers(len(self.frames) - preset.sequence, size=preset.batch)
        loss, elbo = self._loss(self.frames[starts + np.arange(preset.sequence)[:, None]])
        self._optimiser.zero_grad()
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT).isfinite():
            self._optimiser.param_groups[0]["lr"] = preset.learning_rate * rate_share
            self._optimiser.step()
        return elbo.item()

    def arrays(self) -> dict[str, Array]:
        return {name: w.detach().cpu().numpy() for name, w in self._weights.items()} | self._norms

    def _loss(self, batch: Array) -> tuple[torch.Tensor, torch.Tensor]:
        elbo = self._elbo(batch).mean()
        return -elbo, elbo

    def _elbo(self, batch: Array) -> torch.Tensor:
        preset = self._preset
        x = self._tensor(self._features.inputs(batch, self._norms))
        noise = self._tensor(self._rng.standard_normal((*x.shape[:2], preset.latent), np.float32))
        state = (x.new_zeros(x.shape[1], preset.hidden),) * 2
        return Vrnn(self._weights, preset.min_sigma, torch).elbo(x, noise, state)[0]

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


class ContrastedFit(Fit):
    """Also lowers the ELBO of normal sound with a decoy over it, the more the louder that is.

    Likelihood alone makes the model of a restless site so wide that new sounds fit in it too.
    """

    def __init__(self, frames: Array, preset: Preset, rng: np.random.Generator) -> None:
        super().__init__(frames, preset, rng)
        self._decoys = Decoys(preset, rng)
        power = self._features.power(frames)
        self._power = np.minimum(power, np.quantile(power, 0.995)).mean()  # one bang counts little

    def _loss(self, batch: Array) -> tuple[torch.Tensor, torch.Tensor]:
        normal, decoys = varied(batch, self._norms["floor"], self._rng), np.zeros_like(batch)
        decoys[:, ::2] = self._decoys.draw(batch.shape[1] // 2)
        share, decoys = decoys.sum(axis=2), decoys * self._power
        audible = (decoys > AUDIBLE * (normal + self._norms["mask"])).any(axis=2)
        usual, novel = self._tensor(share < ABSENT), self._tensor(audible & (share > PRESENT))

        elbo = self._elbo(self._decoys.mix(normal, decoys))
        surprise = (elbo.detach()[usual].quantile(0.95) - elbo).relu()
        boundary = BOUNDARY_NATS + BOUNDARY_GAIN * surprise.detach()[usual].quantile(0.9)
        # On a logarithmic scale, like evidence, so that a few wild frames do not steer the fit.
        beyond = 6 * ((50 + surprise) / (50 + boundary)).log()
        wanted = self._tensor(1.8 * np.log1p(share / 3))
        errors = NORMAL_WEIGHT * softplus(beyond[usual]).mean()
        errors += DECOY_WEIGHT * softplus(wanted - beyond)[novel].mean()
        fit = elbo[usual].mean()
        return errors - fit, fit
