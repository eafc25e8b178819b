"""The third stage of training: a copy of the person network learns to judge, and nothing else."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import trange

from seq_nodes.lidar.detection import best_places
from seq_nodes.lidar.learning.examples import LOW, Batch, LabelledSweep
from seq_nodes.lidar.learning.learner import Learner
from seq_nodes.lidar.learning.losses import odds_losses
from seq_nodes.lidar.learning.networks import PersonNetwork
from seq_nodes.lidar.learning.train import export_person
from seq_nodes.lidar.networks import Networks
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.streams import Array

_log = logging.getLogger(__name__)
_BATCH, _CAPACITY, _LEARNING_RATE = (128, 160), 300_000, 6e-4


def train_verifier(
    clips: Sequence[Array], person: PersonNetwork, folder: Path, scans: int, steps: int
) -> None:
    """Train `person` on, for the proposals of the graph in `folder`, and write `verifier.onnx`."""
    rng = np.random.default_rng(2)
    fit(crops(Poses(clips, rng), Networks(folder), scans, rng), person, folder, steps, rng)


def crops(poses: Poses, networks: Networks, scans: int, rng: Generator) -> Iterator[Batch]:
    for _ in trange(scans, desc="simulating", disable=None):
        scan = LabelledSweep.random(poses, rng, LOW)
        cells = scan.cells
        places = best_places(
            cells, *networks.proposal(cells.features, cells.windows, cells.context)
        )
        yield scan.crop_examples(places[:, :2], rng)


def fit(
    batches: Iterable[Batch], person: PersonNetwork, folder: Path, steps: int, rng: Generator
) -> None:
    person.eval()  # its batch statistics stay as they are
    learner = Learner(person, steps, _CAPACITY, _LEARNING_RATE)
    learner.add(batches)
    _log.info("verifier: %s", learner.learn(partial(odds_losses, person, rng), steps, _BATCH, rng))
    export_person(person, folder / "verifier.onnx")
