"""The torch form of `seq_nodes.tracker.perceptron.Perceptron`."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from seq_nodes.streams import Array


def perceptron(*sizes: int, seed: int = 0) -> nn.Sequential:
    torch.manual_seed(seed)
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}


def averaged(members: list[dict[str, Array]]) -> dict[str, Array]:
    """Return one wide network that gives the mean output of networks with one hidden layer."""
    inner, inner_bias, outer, outer_bias = zip(*(one.values() for one in members), strict=True)
    outer_mean = np.hstack(outer) / len(members)
    arrays = np.vstack(inner), np.hstack(inner_bias), outer_mean, np.mean(outer_bias, axis=0)
    return dict(zip(members[0], arrays, strict=True))
