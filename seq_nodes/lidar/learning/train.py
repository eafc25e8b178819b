"""The first stage of training: finding people, and a first pose for each."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import trange

from seq_nodes.lidar import cells, crops
from seq_nodes.lidar.detection import best_places
from seq_nodes.lidar.learning.descent import export
from seq_nodes.lidar.learning.examples import LabelledSweep
from seq_nodes.lidar.learning.learner import Learner
from seq_nodes.lidar.learning.losses import cell_losses, crop_losses
from seq_nodes.lidar.learning.networks import EMBEDDING, PersonNetwork, PoseNetwork, ProposalNetwork
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.streams import Array

_log = logging.getLogger(__name__)

SCANS_A_ROUND = 400
CELL_STEPS_A_ROUND, _CELL_BATCH = 250, (256, 768)
CROP_STEPS_A_ROUND, _CROP_BATCH = 160, (176, 144)
"""A batch has so many examples with a person, and so many without."""


def train(clips: Sequence[Array], folder: Path, rounds: int, seed: int = 0) -> PersonNetwork:
    """Write three graphs to `folder` after each round, and return the person network.

    A round adds new scans, with crops where the proposal network then points. Of the examples
    without a person, the hard ones are replayed most.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    poses = Poses(clips, rng)
    proposal, pose = ProposalNetwork(), PoseNetwork()
    person = PersonNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    cell_learner = Learner(proposal, rounds * CELL_STEPS_A_ROUND, capacity=2_000_000)
    crop_learner = Learner(nn.ModuleList([person, pose]), rounds * CROP_STEPS_A_ROUND, 450_000)

    @torch.no_grad()
    def proposals(scan: LabelledSweep) -> Array:
        found = scan.cells
        inputs = map(torch.from_numpy, (found.features, found.windows, found.context))
        odds, offsets = proposal(*inputs)
        return best_places(found, odds.numpy(), offsets.numpy())[:, :2]

    for number in trange(rounds, desc="training", disable=None):
        count = SCANS_A_ROUND * (3 if number == 0 else 1)
        scans = [LabelledSweep.random(poses, rng) for _ in range(count)]
        cell_learner.add(scan.cell_examples(rng) for scan in scans)
        cell_loss = cell_learner.learn(
            partial(cell_losses, proposal), CELL_STEPS_A_ROUND, _CELL_BATCH, rng
        )
        crop_learner.add(scan.crop_examples(proposals(scan), rng) for scan in scans)
        crop_loss = crop_learner.learn(
            partial(crop_losses, person, pose, rng), CROP_STEPS_A_ROUND, _CROP_BATCH, rng
        )
        _log.info("round %d: cells %s, crops %s", number, cell_loss, crop_loss)
        _export_all(proposal, person, pose, folder)
    return person


def _export_all(
    proposal: ProposalNetwork, person: PersonNetwork, pose: PoseNetwork, folder: Path
) -> None:
    export(
        proposal,
        folder / "proposal.onnx",
        features=torch.zeros(2, cells.FEATURES),
        windows=torch.zeros(2, cells.WINDOW**2, dtype=torch.int32),
        context=torch.zeros(2, cells.CONTEXT),
    )
    export_person(person, folder / "person.onnx")
    export(
        pose, folder / "pose.onnx", embeddings=torch.zeros(2, EMBEDDING), headings=torch.zeros(2)
    )


def export_person(person: PersonNetwork, path: Path) -> None:
    images = torch.zeros(2, crops.ROWS, crops.COLUMNS, crops.CHANNELS, dtype=torch.int8)
    export(person, path, images=images, context=torch.zeros(2, 4))
