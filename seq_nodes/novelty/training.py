"""Training with torch."""

from collections.abc import Callable, Iterable

import numpy as np
import torch

from seq_nodes.novelty.model import NoveltyModel, heard
from seq_nodes.novelty.presets import PRESETS
from seq_nodes.novelty.settings import NoveltyTraining
from seq_nodes.novelty.vrnn import Vrnn, initial_weights
from seq_nodes.streams import Sound


def train_novelty(
    recordings: Iterable[Iterable[Sound]],
    settings: NoveltyTraining,
    progress: Callable[[float], None] = lambda share: None,
) -> NoveltyModel:
    preset, rng = PRESETS[settings.preset], np.random.default_rng(settings.seed)
    x = heard(recordings, preset)
    train, held = np.split(x, [len(x) * 4 // 5])
    centre, scale = train.mean(0), train.std(0)
    data = torch.tensor((train - centre) / scale)
    weights = {
        k: torch.tensor(v, requires_grad=True) for k, v in initial_weights(preset, rng).items()
    }
    optimiser = torch.optim.Adam(weights.values(), preset.learning_rate)
    steps = settings.max_steps or preset.steps
    for step in range(steps):
        batch = data[
            rng.integers(len(data) - preset.sequence, size=preset.batch)
            + np.arange(preset.sequence)[:, None]
        ]
        noise = torch.tensor(
            rng.standard_normal((preset.sequence, preset.batch, preset.latent), np.float32)
        )
        zero = torch.zeros(preset.batch, preset.hidden)
        optimiser.zero_grad()
        (-Vrnn(weights, torch).elbo(batch, noise, (zero, zero))[0].mean()).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 10)
        optimiser.step()
        progress((step + 1) / steps)
    arrays = {k: v.detach().numpy() for k, v in weights.items()} | {
        "centre": centre,
        "scale": scale,
    }
    return NoveltyModel(preset, arrays, len(train) * preset.frame_s).fitted(held)
