"""The second stage of training: the refiner learns from the first stage's mistakes."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import trange

from seq_nodes.lidar.headings import heading_of
from seq_nodes.lidar.learning.descent import Descent, export
from seq_nodes.lidar.learning.examples import OPEN, Batch, LabelledSweep, mirrored
from seq_nodes.lidar.learning.losses import joint_losses, misjudged
from seq_nodes.lidar.learning.refiner import RefinerNetwork
from seq_nodes.lidar.learning.replay import Replay
from seq_nodes.lidar.networks import Networks
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.streams import Array

_log = logging.getLogger(__name__)
_BATCH, _CAPACITY = 256, 500_000
_STEPS_A_REPORT = 500


def train_refiner(clips: Sequence[Array], folder: Path, scans: int, steps: int) -> None:
    """Write `refiner.onnx`, for the first stage's graphs in `folder`."""
    rng = np.random.default_rng(1)
    fit(_people(Poses(clips, rng), scans, rng), folder, steps, rng)


def _people(poses: Poses, scans: int, rng: Generator) -> Iterator[Batch]:
    for _ in trange(scans, desc="simulating", disable=None):
        batch = LabelledSweep.random(poses, rng, OPEN).crop_examples(np.empty((0, 2)), rng)
        yield {name: values[batch["person"]] for name, values in batch.items()}


def fit(batches: Iterator[Batch], folder: Path, steps: int, rng: Generator) -> None:
    """Train on `batches` of crops with a person, and on their mirror images."""
    networks, people = Networks(folder), Replay(_CAPACITY)
    for batch in batches:
        for view in batch, mirrored(batch):
            *_, embeddings = networks.person(view["images"], view["context"])
            people.add({**view, "embeddings": embeddings})

    torch.manual_seed(0)
    refiner = RefinerNetwork()
    descent, history = Descent(refiner, steps), []
    for step in trange(1, steps + 1, desc="refining", disable=None):
        batch = people[people.draw(_BATCH, rng)]
        headings = misjudged(heading_of(batch["joints"]), rng)
        first, _ = networks.pose(batch["embeddings"], headings)
        arrays = {
            "images": batch["images"],
            "embeddings": batch["embeddings"],
            "headings": headings,
        }
        inputs = {name: torch.from_numpy(a) for name, a in {**arrays, "joints": first}.items()}
        losses = joint_losses(refiner(**inputs), torch.from_numpy(batch["joints"]))
        descent.step(losses.sum())
        history.append(losses.detach().numpy())
        if step % _STEPS_A_REPORT == 0:
            _log.info("step %d: %s", step, np.mean(history[-_STEPS_A_REPORT:], axis=0).round(3))
    export(refiner, folder / "refiner.onnx", **inputs)
