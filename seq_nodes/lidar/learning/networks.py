"""The three networks. `seq_nodes.lidar.networks` runs their exported graphs."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from seq_nodes.lidar import cells, crops
from seq_nodes.lidar.headings import HEADINGS

EMBEDDING = 256


class ProposalNetwork(nn.Module):
    """From a cell and its neighbours to the odds of a person there, and the way to their centre."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(cells.FEATURES, 12, bias=False)
        self.window = nn.Linear(12 * cells.WINDOW**2, 64)
        self.context = nn.Linear(cells.CONTEXT, 64)
        self.hidden = nn.Linear(64, 64)
        self.out = nn.Linear(64, 3)

    def forward(self, features: Tensor, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        neighbours = nn.functional.embedding(windows, relu(self.cell(features))).flatten(1)
        hidden = relu(self.window(neighbours) + self.context(context))
        out = self.out(hidden + relu(self.hidden(hidden)))
        return out[:, 0], 0.3 * out[:, 1:]


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class _Stage(nn.Module):
    """Halves an image, then refines it."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.halve = _convolution(inputs, outputs, size, stride=2)
        self.refine = _convolution(outputs, outputs, 3, stride=1)

    def forward(self, image: Tensor) -> Tensor:
        image = relu(self.halve(image))
        return relu(image + self.refine(image))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, width)
        self.merge = nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.merge(nn.functional.silu(self.expand(hidden)))


class PersonNetwork(nn.Module):
    """From a crop to the odds of a person, their centre, their heading, and an embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.image = nn.Sequential(
            _Stage(crops.CHANNELS, 32, size=4),
            _Stage(32, 64, size=3),
            _convolution(64, 96, size=3, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(96 * crops.ROWS * crops.COLUMNS // 64, EMBEDDING),
        )
        self.context = nn.Linear(4, EMBEDDING)
        self.mix = nn.Sequential(Block(EMBEDDING), nn.LayerNorm(EMBEDDING))
        self.odds = nn.Linear(EMBEDDING, 1)
        self.centre = nn.Linear(EMBEDDING, 2)
        self.heading = nn.Linear(EMBEDDING, HEADINGS)

    def forward(self, images: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        image = images.float().permute(0, 3, 1, 2) / crops.FULL_SCALE
        embedding = self.mix(self.image(image) + self.context(context))
        headings = self.heading(embedding).log_softmax(dim=1)
        return self.odds(embedding)[:, 0], 0.1 * self.centre(embedding), headings, embedding


class PoseNetwork(nn.Module):
    """From an embedding and a heading to 13 joints, and the log of each one's likely error."""

    def __init__(self) -> None:
        super().__init__()
        self.heading = nn.Sequential(nn.Linear(2, 64), nn.SiLU(), nn.Linear(64, 2 * EMBEDDING))
        self.body = nn.Sequential(Block(EMBEDDING), Block(EMBEDDING))
        self.joints = nn.Linear(EMBEDDING, 13 * 3)
        self.errors = nn.Linear(EMBEDDING, 13)

    def forward(self, embeddings: Tensor, headings: Tensor) -> tuple[Tensor, Tensor]:
        direction = torch.stack([headings.cos(), headings.sin()], dim=1)
        gain, shift = self.heading(direction).chunk(2, dim=1)
        hidden = self.body(embeddings * (1 + gain) + shift)
        joints = 0.15 * self.joints(hidden).reshape(-1, 13, 3) + torch.tensor([0, 0, 0.9])
        return joints, 0.3 * self.errors(hidden) - 2.5
