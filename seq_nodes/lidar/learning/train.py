"""Training the extractor's networks from motion capture alone, on one core."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from seq_nodes.lidar import cells, crops
from seq_nodes.lidar.detection import propose
from seq_nodes.lidar.headings import around, heading_of
from seq_nodes.lidar.learning.examples import Batch, LabelledSweep
from seq_nodes.lidar.learning.networks import EMBEDDING, PersonNetwork, PoseNetwork, ProposalNetwork
from seq_nodes.lidar.learning.replay import Replay
from seq_nodes.lidar.networks import Networks
from seq_nodes.simulation.lidar.poses import MIRRORED, Poses
from seq_nodes.streams import Array

_log = logging.getLogger(__name__)

_LEARNING_RATE = 3e-3
_CELL_SCANS, _CELL_STEPS, _CELL_BATCH = 2500, 6000, 1024
_SCANS_A_ROUND, _STEPS_A_ROUND = 400, 200
_PEOPLE_A_BATCH, _OTHERS_A_BATCH = 144, 112
_POSE_WEIGHT, _CENTRE_WEIGHT, _HEADING_WEIGHT, _ERROR_WEIGHT = 8.0, 2.0, 0.15, 0.05
_HEADING_CONCENTRATION = 25.0


def train_proposals(clips: Sequence[Array], folder: Path, seed: int = 0) -> None:
    """Write `proposal.onnx`."""
    torch.manual_seed(seed)
    rng = np.random.default_rng([seed, 0])
    poses = Poses(clips, rng)
    scans = trange(_CELL_SCANS, desc="simulating", disable=None)
    data = _joined(LabelledSweep.random(poses, rng).cell_examples(rng) for _ in scans)
    network = ProposalNetwork()
    step = _stepper(network, _CELL_STEPS)
    windows = torch.arange(_CELL_BATCH * cells.WINDOW**2, dtype=torch.int32).view(_CELL_BATCH, -1)
    for _ in trange(_CELL_STEPS, desc="proposals", disable=None):
        chosen = rng.integers(len(data["person"]), size=_CELL_BATCH)
        batch = {name: torch.from_numpy(values[chosen]) for name, values in data.items()}
        features = batch["features"].flatten(0, 1) / 50
        odds, offsets = network(features, windows, batch["context"])
        miss = (offsets - batch["offset"])[batch["person"]].norm(dim=1).mean()
        step(binary_cross_entropy_with_logits(odds, batch["person"].float()) + 2 * miss)
    _export(
        network,
        folder / "proposal.onnx",
        features=features,
        windows=windows,
        context=batch["context"],
    )


def train_people(clips: Sequence[Array], folder: Path, rounds: int, seed: int = 0) -> None:
    """Write `person.onnx` and `pose.onnx`, for the proposals of the network in `folder`.

    Each round adds new scans. Of the crops without a person, the hard ones are replayed most.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng([seed, 1])
    poses, networks = Poses(clips, rng), Networks(folder)
    person, pose = PersonNetwork().to(memory_format=torch.channels_last), PoseNetwork()
    step = _stepper(nn.ModuleList([person, pose]), rounds * _STEPS_A_ROUND)
    people, others = Replay(500_000), Replay(400_000)
    for number in trange(rounds, desc="people", disable=None):
        for _ in range(_SCANS_A_ROUND * (4 if number == 0 else 1)):
            scan = LabelledSweep.random(poses, rng)
            batch = scan.crop_examples(propose(scan.cells(), networks), rng)
            people.add({name: values[batch["person"]] for name, values in batch.items()})
            others.add({name: values[~batch["person"]] for name, values in batch.items()})

        losses = []
        for _ in range(_STEPS_A_ROUND):
            hard = others.draw(_OTHERS_A_BATCH, rng)
            batch = _joined([people[people.draw(_PEOPLE_A_BATCH, rng)], others[hard]])
            parts, odds = _losses(person, pose, _half_mirrored(batch, rng), rng)
            others.priorities[hard] = _priority(odds[_PEOPLE_A_BATCH:])
            weights = torch.tensor(
                [1, _POSE_WEIGHT, _CENTRE_WEIGHT, _HEADING_WEIGHT, _ERROR_WEIGHT]
            )
            step(parts @ weights)
            losses.append(parts.detach().numpy())
        _log.info(
            "round %d: %d people, %d others, losses %s",
            number,
            len(people),
            len(others),
            np.mean(losses, 0).round(4),
        )

        images, context = torch.from_numpy(batch["images"]), torch.from_numpy(batch["context"])
        _export(person, folder / "person.onnx", images=images, context=context)
        _export(
            pose,
            folder / "pose.onnx",
            embeddings=torch.zeros(2, EMBEDDING),
            headings=torch.zeros(2),
        )


def _priority(odds: Tensor) -> Array:
    """How often a crop without a person is replayed. One that was never drawn has 1."""
    return (0.12 + 1.5 * odds.detach().sigmoid().sqrt()).clamp(max=1).numpy()


def _losses(
    person: PersonNetwork, pose: PoseNetwork, batch: Batch, rng: Generator
) -> tuple[Tensor, Tensor]:
    """The losses of odds, joints, centre, heading and errors; and the odds. People come first."""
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
    return torch.stack(losses), odds


def _half_mirrored(batch: Batch, rng: Generator) -> Batch:
    mirrored = rng.random(len(batch["person"])) < 0.5
    images = batch["images"][mirrored, :, ::-1]
    images[..., crops.CORE_LEFT] *= -1
    batch["images"][mirrored] = images
    batch["joints"][mirrored] = batch["joints"][mirrored][:, MIRRORED] * (1, -1, 1)
    return batch


def _joined(batches: Iterable[Batch]) -> Batch:
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _stepper(network: nn.Module, steps: int) -> Callable[[Tensor], None]:
    """A function that takes one step down a loss, with a learning rate that falls to 0."""
    optimiser = SOAP(
        network.parameters(),
        lr=_LEARNING_RATE,
        betas=(0.95, 0.99),
        weight_decay=0.03,
        precondition_frequency=40,
        max_precondition_dim=300,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min((done + 1) / 100, 1, (1 - done / steps) / 0.7)
    )

    def step(loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()

    return step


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
