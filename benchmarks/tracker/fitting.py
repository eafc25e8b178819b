"""Fitting the tracker's small perceptrons."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def perceptron(*sizes):
    torch.manual_seed(0)
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def fit(network, loss, steps, *, rate=5e-3, decay=0.05):
    """Minimise `loss()`, which draws its own batch. Returns the weights for `Perceptron`."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.1
    )
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    return {name: np.array(tensor.tolist(), "f4") for name, tensor in network.state_dict().items()}
