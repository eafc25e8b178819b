"""The shipped networks, run by ONNX Runtime. `learning/networks.py` defines them."""

from pathlib import Path

from seq_nodes.inference import run_graph
from seq_nodes.streams import Array

SHIPPED = Path(__file__).with_name("weights")


class Networks:
    """The graphs in `folder`."""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self._folder = folder

    def proposal(self, features: Array, windows: Array, context: Array) -> list[Array]:
        """For each cell, the log-odds of a person and the offset [2] to their centre."""
        return self._run("proposal", features=features, windows=windows, context=context)

    def person(self, images: Array, context: Array) -> list[Array]:
        """For each crop: log-odds, centre [2], log-probabilities of headings, and embedding."""
        return self._run("person", images=images, context=context)

    def verify(self, images: Array, context: Array) -> Array:
        """For each crop, the log-odds of a person, by the network that learnt only that."""
        return self._run("verifier", images=images, context=context)[0]

    def pose(self, embeddings: Array, headings: Array) -> list[Array]:
        """For each person, joints [13, 3] in the crop's frame and the log of their mean errors."""
        return self._run("pose", embeddings=embeddings, headings=headings)

    def refine(
        self, images: Array, embeddings: Array, headings: Array, joints: Array
    ) -> list[Array]:
        """The same as `pose` gave, after a second look at the points."""
        inputs = {
            "images": images,
            "embeddings": embeddings,
            "headings": headings,
            "joints": joints,
        }
        return self._run("refiner", **inputs)

    def _run(self, name: str, **inputs: Array) -> list[Array]:
        return run_graph(self._folder / f"{name}.onnx", **inputs)
