"""A small feed-forward network, for re-identification and the path predictor."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seq_nodes.streams import Array


class Perceptron:
    """Linear layers with ReLU between them. Cases are the last axis."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        """`weights` are the state of a torch.nn.Sequential, in order: weight, bias, and so on."""
        arrays = list(weights.values())
        self._layers = [
            (matrix, bias[:, None]) for matrix, bias in zip(arrays[::2], arrays[1::2], strict=True)
        ]

    @classmethod
    def load(cls, path: Path) -> "Perceptron":
        with np.load(path) as file:
            return cls(file)

    def __call__(self, features: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            features = np.maximum(matrix @ features + bias, 0)
        matrix, bias = self._layers[-1]
        return matrix @ features + bias
