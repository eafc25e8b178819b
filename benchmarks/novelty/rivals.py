"""Other detectors."""

import numpy as np
import torch
from torch import nn

from benchmarks.novelty.data import RATE_HZ, Found
from seq_nodes.evaluation.novelty import baselines

PAUSE_S = 0.32
LOOKAHEAD_S = (baselines.SMOOTHING // 2 * baselines.HOP + baselines.WIDTH) / RATE_HZ


def denoising_autoencoder(train, hidden=128, steps=400):
    """Minus the error of a two-layer LSTM that restores log-mels from noisy copies."""
    torch.manual_seed(0)
    centre, scale = train.mean(axis=0), train.std(axis=0)
    data = torch.tensor((train - centre) / scale)
    lstm, out = nn.LSTM(len(centre), hidden, 2), nn.Linear(hidden, len(centre))
    optimiser = torch.optim.Adam([*lstm.parameters(), *out.parameters()], 3e-3)
    for _ in range(steps):
        clean = data[torch.randint(len(data) - 30, (32,)) + torch.arange(30)[:, None]]
        optimiser.zero_grad()
        (out(lstm(clean + 0.25 * torch.randn_like(clean))[0]) - clean).square().mean().backward()
        optimiser.step()

    @torch.inference_mode()
    def score(levels):
        x = torch.tensor((levels - centre) / scale)[:, None]
        return -(out(lstm(x)[0]) - x).norm(dim=2)[:, 0].numpy()

    return score


RIVALS = {
    "Loudness": baselines.loudness,
    "Gaussian mixture": baselines.gaussian_mixture,
    "Nearest neighbour": baselines.nearest_neighbour,
    "LSTM denoising autoencoder": denoising_autoencoder,
}


def rival(fit, normal):
    """A function from audio to what is found in it. The model is fitted once."""
    fitted = []

    def once(levels):
        fitted[:] = fitted or [fit(levels)]
        return fitted[0]

    def find(audio):
        times, scores, threshold = baselines.judge(once, normal, audio)
        spans = bridged(times[scores < threshold], baselines.HOP / RATE_HZ)
        return Found(spans, [onset + LOOKAHEAD_S for onset, _ in spans])

    return find


def bridged(times, frame_s):
    """Spans from the times of novel frames, with short pauses bridged."""
    runs = np.split(times, np.flatnonzero(np.diff(times) > PAUSE_S) + 1)
    return [(run[0], run[-1] + frame_s) for run in runs if len(run)]
