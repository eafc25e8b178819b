"""The network that gives a first pose, and then refines it to fit the nearby points.

The second step works in the body's own frame, so it need not learn each limb for each heading.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, silu

from recipes.lidar.networks import EMBEDDING, Block
from seq_nodes.lidar import crops

POINTS = 96
_WIDTH, _JOINT_WIDTH = 64, 24
_HEADS = 2
"""Each joint attends to the points in this many ways."""
_NEAR_M = 0.2
_LIMBS_M = 0.35
"""Points about this far from the body's axis say most about its pose."""
_UNIT_M = 0.1
_ABSENT = 1e4


class PoseNetwork(nn.Module):
    """From a crop and a heading to 13 joints, the log of each one's likely error, and the
    log-odds that the person faces that way and not the opposite way."""

    def __init__(self) -> None:
        super().__init__()
        self.heading = nn.Sequential(nn.Linear(2, 64), nn.SiLU(), nn.Linear(64, 2 * EMBEDDING))
        self.first = nn.Sequential(Block(EMBEDDING), Block(EMBEDDING), nn.Linear(EMBEDDING, 13 * 3))
        self.refiner = _Refiner()

    def forward(
        self, images: Tensor, embeddings: Tensor, headings: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        return self.refiner(images, embeddings, headings, self.first_pose(embeddings, headings))

    def first_pose(self, embeddings: Tensor, headings: Tensor) -> Tensor:
        direction = torch.stack([headings.cos(), headings.sin()], dim=1)
        gain, shift = self.heading(direction).chunk(2, dim=1)
        joints = 0.15 * self.first(embeddings * (1 + gain) + shift).float().reshape(-1, 13, 3)
        return torch.cat([joints[..., :2], joints[..., 2:] + 0.9], dim=2)


class _Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.point = nn.Linear(3 + 13 + 3 + 2, _WIDTH)
        self.point_hidden = nn.Linear(_WIDTH, _WIDTH)
        self.summary = nn.Sequential(
            nn.Linear(_WIDTH + EMBEDDING + 13 * 3 + 2, EMBEDDING),
            nn.SiLU(),
            nn.LayerNorm(EMBEDDING),
        )
        self.summary_to_point = nn.Linear(EMBEDDING, _WIDTH)
        self.point_in_context = nn.Linear(_WIDTH, _WIDTH)
        self.attention = nn.Linear(_WIDTH, _HEADS * 13)
        self.joint = nn.Linear(_HEADS * (_WIDTH + 3), _JOINT_WIDTH)
        self.body_in = nn.Linear(13 * (_JOINT_WIDTH + _HEADS * 3), EMBEDDING)
        self.body = nn.Sequential(Block(EMBEDDING), Block(EMBEDDING))
        self.steps = nn.Linear(EMBEDDING, 13 * 3)
        self.pulls = nn.Linear(EMBEDDING, _HEADS * 13)
        self.errors = nn.Linear(EMBEDDING, 13)
        self.facing = nn.Linear(EMBEDDING, 1)

    def forward(
        self, images: Tensor, embeddings: Tensor, headings: Tensor, joints: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        origin = joints.mean(dim=1, keepdim=True)
        points, absent = _points(images, origin)
        axes = _axes(headings)
        points, joints = (points - origin) @ axes, (joints - origin) @ axes
        view = axes[:, :1, :2]

        # Describe each point by the joints that it is near.
        squares = points.square().sum(2, True) + joints.square().sum(2)[:, None]
        closeness = (2 * points @ joints.transpose(1, 2) - squares) / _NEAR_M**2
        off_skeleton = ((points - (2 * closeness).softmax(dim=2) @ joints) / _UNIT_M).clamp(-4, 4)
        inputs = [2 * points, closeness.exp(), off_skeleton, view.expand(-1, POINTS, -1)]
        features = self.point_hidden(relu(self.point(torch.cat(inputs, dim=2))))

        # Describe it again, knowing the whole body.
        pooled = relu((features - absent).max(dim=1).values)
        whole = torch.cat([pooled, embeddings, 2 * joints.flatten(1), view[:, 0]], dim=1)
        summary = self.summary(whole)
        features = self.point_in_context(relu(features)) + self.summary_to_point(summary)[:, None]
        features = relu(features)

        # Each joint attends to its points, and is pulled towards them.
        logits = self.attention(features) + closeness.repeat(1, 1, _HEADS) / 4 - absent
        weights = logits.transpose(1, 2).softmax(dim=2)
        offsets = ((weights @ points - joints.repeat(1, _HEADS, 1)) / _UNIT_M).clamp(-8, 8)
        heads = torch.cat([weights @ features, offsets], dim=2).reshape(-1, _HEADS, 13, _WIDTH + 3)
        seen = silu(self.joint(heads.transpose(1, 2).flatten(2)))
        evidence = self.body_in(torch.cat([seen.flatten(1), offsets.flatten(1)], dim=1))
        hidden = self.body(summary + evidence)
        pulls = (self.pulls(hidden) - 2).sigmoid()[..., None] * offsets
        steps = 0.3 * self.steps(hidden).reshape(-1, 13, 3)
        steps = steps + pulls.reshape(-1, _HEADS, 13, 3).sum(dim=1)
        joints = (joints + _UNIT_M * steps) @ axes.transpose(1, 2) + origin
        return joints, 0.3 * self.errors(hidden) - 2.5, self.facing(hidden)[:, 0]


def _points(images: Tensor, origin: Tensor) -> tuple[Tensor, Tensor]:
    """The returns [crop, POINTS, 3] round `origin`, and a penalty for absent ones."""
    pixels = images.flatten(1, 2).float() / crops.FULL_SCALE
    front, core, back = pixels[..., crops.FRONT], pixels[..., crops.CORE], pixels[..., crops.BACK]
    beside = torch.where(front > 0, front - crops.FADE_M, crops.FADE_M - back)
    depth = torch.where(core > 0, pixels[..., crops.DEPTH] * crops.CORE_M, beside)
    index = torch.arange(crops.ROWS * crops.COLUMNS, device=images.device)
    row, column = index // crops.COLUMNS, index % crops.COLUMNS
    across = column + 0.5 + pixels[..., crops.LEFT] - crops.COLUMNS / 2
    growth = (across / float(crops.COLUMNS_PER_UNIT)).exp()
    left = crops.FINE_M * (growth - 1 / growth) / 2
    up = (row + 0.5 + pixels[..., crops.UP]) * crops.ROW_M + crops.BOTTOM_M

    # A dense body has more points than are kept. Every other pixel then goes first.
    absent = _ABSENT * (front + core + back == 0)
    radius = ((depth - origin[..., 0]) ** 2 + (left - origin[..., 1]) ** 2).sqrt()
    rank = (radius - _LIMBS_M).abs() + 0.3 * ((row + column) % 2) + absent
    chosen = rank.topk(POINTS, largest=False, sorted=False).indices
    points = torch.stack([values.gather(1, chosen) for values in (depth, left, up)], dim=2)
    return points, absent.gather(1, chosen)[..., None]


def _axes(headings: Tensor) -> Tensor:
    """[crop, 3, 3] whose columns point forward, left and up."""
    cos, sin, zero = headings.cos(), headings.sin(), torch.zeros_like(headings)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).reshape(-1, 3, 3)
