"""Training the extractor's networks from motion capture alone, on one core."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from seq_nodes.lidar import cells, crops
from seq_nodes.lidar.detection import best_places
from seq_nodes.lidar.headings import around, heading_of
from seq_nodes.lidar.learning.examples import FEATURE_SCALE, Batch, LabelledSweep
from seq_nodes.lidar.learning.networks import EMBEDDING, PersonNetwork, PoseNetwork, ProposalNetwork
from seq_nodes.lidar.learning.replay import Replay
from seq_nodes.simulation.lidar.poses import MIRRORED, Poses
from seq_nodes.streams import Array

_log = logging.getLogger(__name__)

_LEARNING_RATE = 3e-3
_SCANS_A_ROUND = 400
_CELL_STEPS_A_ROUND, _CELL_BATCH = 250, (256, 768)
_CROP_STEPS_A_ROUND, _CROP_BATCH = 160, (176, 144)
"""A batch has so many examples with a person, and so many without."""
_CROP_WEIGHTS = torch.tensor([1.5, 8.0, 2.0, 0.15, 0.05])
"""Of the losses of odds, joints, centre, heading and errors."""
_OFFSET_WEIGHT = 1.0
_HEADING_CONCENTRATION = 25.0


def train(clips: Sequence[Array], folder: Path, rounds: int, seed: int = 0) -> None:
    """Write the three graphs to `folder`, after each round.

    A round adds new scans, with crops where the proposal network then points. Of the examples
    without a person, the hard ones are replayed most.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    poses = Poses(clips, rng)
    proposal, pose = ProposalNetwork(), PoseNetwork()
    person = PersonNetwork().to(memory_format=torch.channels_last)
    cell_learner = _Learner(proposal, rounds * _CELL_STEPS_A_ROUND, capacity=2_000_000)
    crop_learner = _Learner(nn.ModuleList([person, pose]), rounds * _CROP_STEPS_A_ROUND, 450_000)

    @torch.no_grad()
    def proposals(scan: LabelledSweep) -> Array:
        found = scan.cells
        inputs = map(torch.from_numpy, (found.features, found.windows, found.context))
        odds, offsets = proposal(*inputs)
        return best_places(found, odds.numpy(), offsets.numpy())[:, :2]

    for number in trange(rounds, desc="training", disable=None):
        count = _SCANS_A_ROUND * (3 if number == 0 else 1)
        scans = [LabelledSweep.random(poses, rng) for _ in range(count)]
        cell_learner.add(scan.cell_examples(rng) for scan in scans)
        cell_losses = cell_learner.learn(
            partial(_cell_losses, proposal), _CELL_STEPS_A_ROUND, _CELL_BATCH, rng
        )
        crop_learner.add(scan.crop_examples(proposals(scan), rng) for scan in scans)
        crop_losses = crop_learner.learn(
            partial(_crop_losses, person, pose, rng), _CROP_STEPS_A_ROUND, _CROP_BATCH, rng
        )
        _log.info("round %d: cells %s, crops %s", number, cell_losses, crop_losses)
        _export_all(proposal, person, pose, folder)


class _Learner:
    """A network's examples and optimiser. The learning rate falls to 0 over `steps`."""

    def __init__(self, network: nn.Module, steps: int, capacity: int) -> None:
        self._network = network
        self._people, self._others = Replay(capacity), Replay(capacity)
        self._optimiser = SOAP(
            network.parameters(),
            lr=_LEARNING_RATE,
            betas=(0.95, 0.99),
            weight_decay=0.05,
            precondition_frequency=40,
            max_precondition_dim=310,
        )
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser, lambda done: min((done + 1) / 100, 1, (1 - done / steps) / 0.8)
        )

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

            self._optimiser.zero_grad()
            losses.sum().backward()
            nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
            self._optimiser.step()
            self._schedule.step()
            history.append(losses.detach().numpy())
        return np.mean(history, axis=0).round(3)


def _priority(odds: Tensor) -> Array:
    """How often an example without a person is replayed. One that was never drawn has 1."""
    return (0.1 + 1.5 * odds.detach().sigmoid().sqrt()).clamp(max=1).numpy()


def _cell_losses(proposal: ProposalNetwork, batch: Batch) -> tuple[Tensor, Tensor]:
    """The weighted losses of odds and offsets; and the odds."""
    given = {name: torch.from_numpy(values) for name, values in batch.items()}
    features = given["features"].flatten(0, 1) / FEATURE_SCALE
    windows = torch.arange(len(features)).view(len(given["person"]), -1)
    odds, offsets = proposal(features, windows, given["context"])
    miss = (offsets - given["offset"])[given["person"]].norm(dim=1).mean()
    doubt = binary_cross_entropy_with_logits(odds, given["person"].float())
    return torch.stack([doubt, _OFFSET_WEIGHT * miss]), odds


def _crop_losses(
    person: PersonNetwork, pose: PoseNetwork, rng: Generator, batch: Batch
) -> tuple[Tensor, Tensor]:
    """The weighted losses of odds, joints, centre, heading and errors; and the odds."""
    batch = _half_mirrored(batch, rng)
    count = int(batch["person"].sum())
    joints = torch.from_numpy(batch["joints"][:count])
    true_headings = heading_of(batch["joints"][:count])
    heading_targets = torch.from_numpy(around(true_headings, _HEADING_CONCENTRATION)).float()
    doubt = rng.choice([0.12, 0.3, 0.8], count, p=[0.55, 0.38, 0.07])
    given_headings = torch.from_numpy(rng.normal(true_headings, doubt)).float()

    odds, centres, headings, embeddings = person(
        torch.from_numpy(batch["images"]), torch.from_numpy(batch["context"])
    )
    estimates, log_errors = pose(embeddings[:count], given_headings)
    errors = (estimates - joints).norm(dim=2)
    losses = [
        binary_cross_entropy_with_logits(odds, torch.from_numpy(batch["person"]).float()),
        errors.mean(),
        (centres[:count] - joints.mean(dim=1)[:, :2]).norm(dim=1).mean(),
        -(heading_targets * headings[:count]).sum(dim=1).mean(),
        (errors.detach() * (-log_errors).exp() + log_errors).mean(),
    ]
    return _CROP_WEIGHTS * torch.stack(losses), odds


def _half_mirrored(batch: Batch, rng: Generator) -> Batch:
    mirrored = rng.random(len(batch["person"])) < 0.5
    images = batch["images"][mirrored, :, ::-1]
    images[..., crops.CORE_LEFT] *= -1
    batch["images"][mirrored] = images
    batch["joints"][mirrored] = batch["joints"][mirrored][:, MIRRORED] * (1, -1, 1)
    return batch


def _export_all(
    proposal: ProposalNetwork, person: PersonNetwork, pose: PoseNetwork, folder: Path
) -> None:
    _export(
        proposal,
        folder / "proposal.onnx",
        features=torch.zeros(2, cells.FEATURES),
        windows=torch.zeros(2, cells.WINDOW**2, dtype=torch.int32),
        context=torch.zeros(2, cells.CONTEXT),
    )
    images = torch.zeros(2, crops.ROWS, crops.COLUMNS, crops.CHANNELS, dtype=torch.int8)
    _export(person, folder / "person.onnx", images=images, context=torch.zeros(2, 4))
    _export(
        pose, folder / "pose.onnx", embeddings=torch.zeros(2, EMBEDDING), headings=torch.zeros(2)
    )


def _export(network: nn.Module, path: Path, **inputs: Tensor) -> None:
    """Write the network's graph, for inputs of any length."""
    lengths = {name: {0: f"{name}_count"} for name in inputs}
    arguments = tuple(inputs.values())
    torch.onnx.export(
        network,
        arguments,
        path,
        input_names=list(inputs),
        dynamic_axes=lengths,
        opset_version=17,
        dynamo=False,
    )
