"""From frames to log-probabilities, by a site's VRNN."""

import numpy as np

from seq_nodes.novelty.frontend.features import Features
from seq_nodes.novelty.scoring.vrnn import Sizes, Vrnn
from seq_nodes.streams import Array

MOST_SPANS = 32


def checked_vrnn(arrays: dict[str, Array], features: Features, sizes: Sizes) -> dict[str, Array]:
    """Return a stored VRNN's arrays. Raise LookupError or ValueError if they are damaged."""
    shapes = sizes.layer_shapes() | features.norm_shapes
    if any(arrays[name].shape != shape for name, shape in shapes.items()):
        raise ValueError("layers of other sizes")
    if any((arrays[name] <= 0).any() for name in features.norm_shapes if name != "centre"):
        raise ValueError("impossible norms")
    return {name: arrays[name] for name in shapes}


class Scorer:
    """Scores one stream. The scores do not depend on how the frames are split into calls."""

    def __init__(self, arrays: dict[str, Array], features: Features, sizes: Sizes) -> None:
        """`arrays` are the VRNN's layers and the features' norms."""
        self._norms = arrays
        self._features = features
        self._sizes = sizes
        self._network = Vrnn(arrays, sizes)
        # RandomState, because its numbers are the same in every release of NumPy.
        noise = np.random.RandomState(0).standard_normal((sizes.memory, sizes.latent))
        self._noise = noise.astype(np.float32)
        self._state = sizes.blank_state()

    def log_probs(self, frames: Array, first: int = 0) -> Array:
        """Return the ELBO of each frame; `first` frames of the stream came before.

        The state is cleared every `memory` frames, so whole such spans can run side by side.
        """
        x = self._features.inputs(frames, self._norms)
        memory = self._sizes.memory
        scores = []
        while len(x):
            start = first % memory
            spans = 0 if start else min(len(x) // memory, MOST_SPANS)
            if spans > 1:
                batch = x[: spans * memory].reshape(spans, memory, -1).swapaxes(0, 1)
                elbo, _ = self._network.elbo(batch, self._noise, self._sizes.blank_state(spans))
                elbo = elbo.T.ravel()
            else:
                state = self._state if start else self._sizes.blank_state()
                rest = x[: memory - start]
                elbo, self._state = self._network.elbo(rest, self._noise[start:], state)
            scores.append(elbo)
            first += len(elbo)
            x = x[len(elbo) :]
        return np.concatenate(scores)
