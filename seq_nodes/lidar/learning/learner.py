"""Learning to tell people from things, with the hard things replayed most."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from seq_nodes.lidar.learning.descent import LEARNING_RATE, Descent
from seq_nodes.lidar.learning.examples import Batch
from seq_nodes.lidar.learning.replay import Replay
from seq_nodes.streams import Array


class Learner:
    """A network's examples and optimiser."""

    def __init__(
        self, network: nn.Module, steps: int, capacity: int, learning_rate: float = LEARNING_RATE
    ) -> None:
        self._people, self._others = Replay(capacity), Replay(capacity)
        self._descent = Descent(network, steps, learning_rate)

    def add(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._people.add({name: values[batch["person"]] for name, values in batch.items()})
            self._others.add({name: values[~batch["person"]] for name, values in batch.items()})

    def learn(
        self,
        losses_of: Callable[[Batch], tuple[Tensor, Tensor]],
        steps: int,
        sizes: tuple[int, int],
        rng: Generator,
    ) -> Array:
        """Take `steps` steps, and return the mean losses. In a batch, the people come first."""
        history = []
        for _ in range(steps):
            people = self._people[self._people.draw(sizes[0], rng)]
            rows = self._others.draw(sizes[1], rng)
            others = self._others[rows]
            losses, odds = losses_of({n: np.concatenate([people[n], others[n]]) for n in people})
            self._others.priorities[rows] = _priority(odds[sizes[0] :])
            self._descent.step(losses.sum())
            history.append(losses.detach().numpy())
        return np.mean(history, axis=0).round(3)


def _priority(odds: Tensor) -> Array:
    """How often an example without a person is replayed. One that was never drawn has 1."""
    return (0.1 + 1.5 * odds.detach().sigmoid().sqrt()).clamp(max=1).numpy()
