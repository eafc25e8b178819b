"""Training a network from a replay buffer, which workers fill with examples of new scans."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from recipes.lidar.losses import Tensors
from seq_nodes.lidar.learning.examples import Batch
from seq_nodes.training import Schedule, fit

LossesOf = Callable[[Tensors], tuple[Tensor, Tensor | None]]
"""From a batch to the terms of its loss, and to its log-odds if it has both kinds of example."""

_SCANS_A_CHUNK, _CHUNKS_AHEAD = 32, 8
_START_SHARE = 0.04
"""Learning starts once this share of the scans is in the replay."""
_EASY_PRIORITY = 0.08


@dataclass(frozen=True)
class Plan:
    scans: int
    steps: int
    batch: int
    replay: int
    """How many examples with a person are kept, and how many without."""
    seed: int
    bfloat16: bool = False
    """Whether to compute in 16 bits, which is faster only on processors that have them."""
    checkpoint: Path | None = None


class _Chunks(Dataset[list[Batch]]):
    """The examples of a few scans: those with a person, and those without."""

    def __init__(self, examples: Callable[[Generator], Batch], plan: Plan) -> None:
        self._examples, self._plan = examples, plan

    def __len__(self) -> int:
        return max(self._plan.scans // _SCANS_A_CHUNK, 1)

    def __getitem__(self, number: int) -> list[Batch]:
        rng = np.random.default_rng([self._plan.seed, number])
        batches = [self._examples(rng) for _ in range(min(_SCANS_A_CHUNK, self._plan.scans))]
        joined = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        person = joined.pop("person")
        return [{name: a[rows] for name, a in joined.items()} for rows in (person, ~person)]


class _Replay:
    """The latest examples, each drawn in proportion to its priority of up to 1."""

    def __init__(self, capacity: int, device: str) -> None:
        self._capacity, self._device = capacity, device
        self._columns: Tensors = {}
        self.priorities = torch.ones(capacity, device=device)
        self.added = 0

    def add(self, batch: Tensors) -> None:
        if not (count := len(batch["context"])):
            return
        rows = (self.added + torch.arange(count, device=self._device)) % self._capacity
        for name, values in batch.items():
            if name not in self._columns:
                shape = self._capacity, *values.shape[1:]
                self._columns[name] = values.new_empty(shape, device=self._device)
            self._columns[name][rows] = values.to(self._device)
        self.priorities[rows] = 1
        self.added += count

    def draw(self, count: int) -> tuple[Tensor, Tensors]:
        """The rows of some examples, and the examples."""
        rows = torch.randint(min(self.added, self._capacity), (32 * count,), device=self._device)
        rows = rows[self.priorities[rows].multinomial(count)]
        return rows, {name: column[rows] for name, column in self._columns.items()}


def train(
    network: nn.Module,
    losses_of: LossesOf,
    examples: Callable[[Generator], Batch],
    plan: Plan,
    workers: int,
) -> None:
    """Train `network` in place, on a GPU if there is one. `examples` gives those of a new scan."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    ahead = _CHUNKS_AHEAD if workers else None
    chunks = DataLoader(_Chunks(examples, plan), None, num_workers=workers, prefetch_factor=ahead)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    schedule = Schedule(
        plan.steps,
        learning_rate=3e-3,
        weight_decay=0.05,
        max_gradient_norm=2,
        warm_up_steps=100,
        precondition_steps=40,
    )
    fit(network, partial(_losses, losses_of, chunks, plan, device), schedule, plan.checkpoint)
    network.cpu()


def _losses(
    losses_of: LossesOf, chunks: DataLoader[list[Batch]], plan: Plan, device: str, step: int
) -> Iterator[Tensor]:
    """The losses of each step from `step` on. The steps keep pace with the new scans."""
    people, others = replays = [_Replay(plan.replay, device) for _ in range(2)]
    for number, chunk in enumerate(chunks, 1):
        people.add(chunk[0])
        others.add(chunk[1])
        progress = (number / len(chunks) - _START_SHARE) / (1 - _START_SHARE)
        while step < round(progress * plan.steps):
            in_use = [replay for replay in replays if replay.added]
            rows, parts = zip(*(r.draw(plan.batch // len(in_use)) for r in in_use), strict=True)
            batch = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
            with torch.autocast(device, torch.bfloat16, enabled=plan.bfloat16):
                losses, odds = losses_of(batch)
            if odds is not None:  # hard negatives are replayed most often
                likeness = odds.detach().chunk(2)[1].sigmoid()
                others.priorities[rows[1]] = (_EASY_PRIORITY + 2 * likeness).clamp(max=1)
            yield losses
            step += 1
