"""The networks' losses. The first half of a mixed batch holds the people."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from recipes.lidar.networks import CropNetwork, ProposalNetwork
from recipes.lidar.pose_network import PoseNetwork
from seq_nodes.lidar.crops import COLUMNS, CORE, CORE_M, DEPTH, LEFT, ROWS
from seq_nodes.lidar.headings import HEADINGS
from seq_nodes.lidar.learning.examples import FEATURE_SCALE
from seq_nodes.lidar.model import odds_of

Tensors = dict[str, Tensor]

_ODDS_WEIGHT, _CENTRE_WEIGHT, _HEADING_WEIGHT = 3.0, 2.0, 0.2
_JOINT_WEIGHT, _ERROR_WEIGHT = 6.0, 0.05
_FACING_WEIGHT, _TURNED_SHARE = 0.15, 0.15
"""This share of the people is given the opposite heading, for the pose network to notice."""
_HEADING_CONCENTRATION = 25.0
_MAX_ROW_LOSS, _MAX_PIXEL_LOSS, _MAX_NOISE_M = 0.15, 0.3, 0.04
_NEGATIVE_WEIGHT = 1.5
"""Most places hold nobody, so a false person costs more than a missed one."""


def cell_losses(proposal: ProposalNetwork, batch: Tensors) -> tuple[Tensor, Tensor]:
    """The losses of the odds and of the offsets; and the odds."""
    count = len(batch["context"]) // 2
    odds, offsets = proposal.judge(
        proposal.cell(batch["features"] / FEATURE_SCALE), batch["context"]
    )
    return torch.stack(
        [_cross_entropy(odds), (offsets - batch["offset"])[:count].norm(dim=1).mean()]
    ), odds


def crop_losses(crop: CropNetwork, pose: PoseNetwork, batch: Tensors) -> tuple[Tensor, Tensor]:
    """The weighted losses of odds, centre, heading and first pose; and the odds.

    The first pose is there so that the embedding keeps what the pose network needs.
    """
    images, joints, headings = half_mirrored(batch["images"], batch["joints"], batch["heading"])
    count = len(images) // 2
    centres, beliefs, embeddings = crop(_degraded(images), batch["context"])
    odds = odds_of(embeddings, crop.odds)

    joints, headings = joints[:count], headings[:count]
    posed = (joints[:, 0] != joints[:, 1]).any(dim=1)  # real people have only a centre
    angles = torch.arange(HEADINGS, device=images.device) * (2 * torch.pi / HEADINGS)
    targets = (_HEADING_CONCENTRATION * (angles - headings[:, None]).cos()).softmax(dim=1)
    first = pose.first_pose(embeddings[:count], _misjudged(headings))
    losses = [
        _CENTRE_WEIGHT * (centres[:count] - joints.mean(dim=1)[:, :2]).norm(dim=1),
        _HEADING_WEIGHT * -(targets * beliefs[:count]).sum(dim=1),
        _JOINT_WEIGHT * (first - joints).norm(dim=2).mean(dim=1),
    ]
    odds_loss = _ODDS_WEIGHT * _cross_entropy(odds)[None]
    return torch.cat([odds_loss, (torch.stack(losses) * posed).mean(dim=1)]), odds.float()


def pose_losses(pose: PoseNetwork, batch: Tensors) -> tuple[Tensor, None]:
    """The weighted losses of first pose, joints, errors and facing, in a batch of people alone."""
    turned = torch.rand_like(batch["heading"]) < _TURNED_SHARE
    headings = _misjudged(batch["heading"] + torch.pi * turned)
    first = pose.first_pose(batch["embeddings"], headings)
    inputs = batch["images"], batch["embeddings"], headings, first.detach()
    joints, log_errors, facing = pose.refiner(*inputs)
    errors = (joints - batch["joints"]).norm(dim=2)
    shares = torch.where(turned, 0.5 / _TURNED_SHARE, 0.5 / (1 - _TURNED_SHARE))
    losses = [
        _JOINT_WEIGHT * (first - batch["joints"]).norm(dim=2).mean(dim=1) * ~turned,
        _JOINT_WEIGHT * errors.mean(dim=1) * ~turned,
        _ERROR_WEIGHT * (errors.detach() * (-log_errors).exp() + log_errors).mean(dim=1) * ~turned,
        _FACING_WEIGHT * shares * softplus(torch.where(turned, facing, -facing)),
    ]
    return torch.stack(losses).mean(dim=1), None


def _degraded(images: Tensor) -> Tensor:
    """The crops with some rows and pixels lost, and with noise on their depths.

    This is drawn anew each time, so that the network cannot learn its examples by heart.
    """
    count, device = len(images), images.device
    row_loss, pixel_loss, noise = torch.rand(3, count, 1, 1, device=device) ** 2
    kept = torch.rand(count, ROWS, 1, device=device) > _MAX_ROW_LOSS * row_loss
    kept = kept & (torch.rand(count, ROWS, COLUMNS, device=device) > _MAX_PIXEL_LOSS * pixel_loss)
    images = (images * kept[..., None]).float()
    noise = noise * torch.randn(kept.shape, device=device) * (_MAX_NOISE_M / CORE_M)
    images[..., DEPTH] += noise * images[..., CORE]
    return images


def _misjudged(headings: Tensor) -> Tensor:
    """Add errors like those of the extractor's headings."""
    return headings + torch.randn_like(headings) * (0.1 + 0.7 * torch.rand_like(headings) ** 5)


def half_mirrored(
    images: Tensor, joints: Tensor, headings: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The crops, with every second one as it would be in the scene's mirror image."""
    images, joints, headings = images.clone(), joints.clone(), headings.clone()
    images[::2] = images[::2].flip(2)
    images[::2, ..., LEFT] *= -1
    joints[::2, 1:] = joints[::2, 1:].unflatten(1, (6, 2)).flip(2).flatten(1, 2)
    joints[::2, :, 1] *= -1
    headings[::2] *= -1
    return images, joints, headings


def _cross_entropy(odds: Tensor) -> Tensor:
    people, others = odds.float().chunk(2)
    return (softplus(-people).mean() + _NEGATIVE_WEIGHT * softplus(others).mean()) / 2
