"""What each network is trained to lower. A batch has its people first."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from seq_nodes.lidar.headings import around, heading_of
from seq_nodes.lidar.learning.examples import FEATURE_SCALE, Batch, half_mirrored
from seq_nodes.lidar.learning.networks import PersonNetwork, PoseNetwork, ProposalNetwork
from seq_nodes.streams import Array

_ODDS_WEIGHT, _CENTRE_WEIGHT, _HEADING_WEIGHT = 1.5, 2.0, 0.15
_JOINT_WEIGHT, _ERROR_WEIGHT = 8.0, 0.05
_HEADING_CONCENTRATION = 25.0


def cell_losses(proposal: ProposalNetwork, batch: Batch) -> tuple[Tensor, Tensor]:
    """The losses of odds and offsets; and the odds."""
    given = {name: torch.from_numpy(values) for name, values in batch.items()}
    features = given["features"].flatten(0, 1) / FEATURE_SCALE
    windows = torch.arange(len(features)).view(len(given["person"]), -1)
    odds, offsets = proposal(features, windows, given["context"])
    miss = (offsets - given["offset"])[given["person"]].norm(dim=1).mean()
    doubt = binary_cross_entropy_with_logits(odds, given["person"].float())
    return torch.stack([doubt, miss]), odds


def crop_losses(
    person: PersonNetwork, pose: PoseNetwork, rng: Generator, batch: Batch
) -> tuple[Tensor, Tensor]:
    """The weighted losses of odds, centre, heading, joints and errors; and the odds."""
    batch = half_mirrored(batch, rng)
    given = {name: torch.from_numpy(values) for name, values in batch.items()}
    count = int(batch["person"].sum())
    joints = given["joints"][:count]
    true_headings = heading_of(batch["joints"][:count])
    heading_targets = torch.from_numpy(around(true_headings, _HEADING_CONCENTRATION)).float()

    odds, centres, headings, embeddings = person(given["images"], given["context"])
    estimates = pose(embeddings[:count], torch.from_numpy(misjudged(true_headings, rng)))
    losses = [
        _ODDS_WEIGHT * binary_cross_entropy_with_logits(odds, given["person"].float()),
        _CENTRE_WEIGHT * (centres[:count] - joints.mean(dim=1)[:, :2]).norm(dim=1).mean(),
        _HEADING_WEIGHT * -(heading_targets * headings[:count]).sum(dim=1).mean(),
        *joint_losses(estimates, joints),
    ]
    return torch.stack(losses), odds


def odds_losses(person: PersonNetwork, rng: Generator, batch: Batch) -> tuple[Tensor, Tensor]:
    """The loss of the odds alone; and the odds."""
    given = {name: torch.from_numpy(values) for name, values in half_mirrored(batch, rng).items()}
    odds, *_ = person(given["images"], given["context"])
    return binary_cross_entropy_with_logits(odds, given["person"].float())[None], odds


def joint_losses(estimates: tuple[Tensor, Tensor], joints: Tensor) -> Tensor:
    """The weighted losses of the joints, and of the errors that were expected of them."""
    estimated_joints, log_errors = estimates
    errors = (estimated_joints - joints).norm(dim=2)
    surprise = errors.detach() * (-log_errors).exp() + log_errors
    return torch.stack([_JOINT_WEIGHT * errors.mean(), _ERROR_WEIGHT * surprise.mean()])


def misjudged(headings: Array, rng: Generator) -> Array:
    """Headings as far off as the extractor's may be."""
    doubts_rad = rng.choice([0.12, 0.3, 0.8], len(headings), p=[0.55, 0.38, 0.07])
    return rng.normal(headings, doubts_rad).astype(np.float32)
