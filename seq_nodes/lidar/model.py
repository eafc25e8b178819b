"""The extractor's trained parts, as one model file. `recipes/lidar` defines the networks."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.inference import Graph
from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.streams import Array

SHIPPED = Path(__file__).with_name("default_model.npz")
KIND = "lidar"
GRAPHS = "proposal", "crop", "pose"
_PARTS = *GRAPHS, "odds/out", "memory", "poses/walking"


class LidarModel:
    """Three ONNX graphs, the crop network's last layers, and the memory's weights.

    The last layers are kept as arrays, because `train lidar` adapts them to a site.
    """

    def __init__(self, arrays: dict[str, Array], path: Path | None = None) -> None:
        self.arrays = arrays
        self._path = path
        self._graphs = {name: Graph(arrays[name].tobytes()) for name in GRAPHS if name in arrays}

    @staticmethod
    def load(path: Path | str = "") -> "LidarModel":
        """Read the model at `path`, or the shipped one. Raises InputError for any other file."""
        path = Path(path or SHIPPED).absolute()
        return _load(path, path.stat().st_mtime_ns if path.exists() else 0)

    def save(self, path: Path | str) -> None:
        ModelFile(KIND, {}, self.arrays).save(path)

    def __reduce__(self) -> tuple[Callable[..., "LidarModel"], tuple[Any, ...]]:
        """Another process gets the path, if there is one, and loads the file once."""
        return (LidarModel.load, (self._path,)) if self._path else (LidarModel, (self.arrays,))

    @property
    def memory_weights(self) -> Array:
        return self.arrays["memory"]

    def propose(self, features: Array, windows: Array, context: Array) -> list[Array]:
        """For each cell, the log-odds of a person and the offset [3] to the ground under them."""
        return self._graphs["proposal"].run(features=features, windows=windows, context=context)

    def examine(self, images: Array, context: Array) -> list[Array]:
        """For each crop: the centre [2], the log-probabilities of headings, and an embedding."""
        return self._graphs["crop"].run(images=images, context=context)

    def odds(self, embeddings: Array) -> Array:
        """For each crop, the log-odds of a person."""
        return odds_of(embeddings, self.arrays)

    def pose(self, images: Array, embeddings: Array, headings: Array) -> list[Array]:
        """For each person: joints [13, 3] in the crop's frame, the log of their mean errors, and
        the log-odds that the heading is right and not the opposite of it."""
        return self._graphs["pose"].run(images=images, embeddings=embeddings, headings=headings)


def odds_of(embeddings: Any, weights: Any) -> Any:
    """The crop network's last two layers, for NumPy's arrays and torch's tensors alike."""
    hidden = (embeddings @ weights["odds/hidden"] + weights["odds/hidden_bias"]).clip(min=0)
    return hidden @ weights["odds/out"] + weights["odds/out_bias"]


@lru_cache(maxsize=4)
def _load(path: Path, modified_ns: int) -> LidarModel:
    with open_model(path, KIND) as stored:
        if missing := [name for name in _PARTS if name not in stored.arrays]:
            raise InputError(f"the model is unfinished, and has no {missing[0]}; train it again")
        return LidarModel(stored.arrays, path)
