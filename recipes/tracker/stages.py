"""The stages of training, in order: the policy, re-identification and the path predictor."""

import argparse
import logging
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.data import data_path
from recipes.tracker.data import Motion
from recipes.tracker.paths import SCENES, fit_paths, training_examples
from recipes.tracker.policy import train_policy
from recipes.tracker.reidentification import fit_reidentification
from seq_nodes.atomic import atomic_write
from seq_nodes.streams import Array
from seq_nodes.tracker import Tracker, TrackerModel
from seq_nodes.tracker.association.reidentification import Reidentifier


def main(description: str) -> None:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--effort", type=float, default=1.0, help="scales all training; try 0.02")
    arguments = parser.parse_args()
    motion, out, effort = Motion(data_path("skeleton")), arguments.out, arguments.effort
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)

    if not (out / "policy.npz").exists():
        train_policy(motion, out, effort).save(out / "policy.npz")
    model = TrackerModel.load(out / "policy.npz")
    if not (out / "reidentification.npz").exists():
        _save(out / "reidentification.npz", fit_reidentification(motion, model, effort))
    if not (out / "paths.npz").exists():
        new_tracker = partial(Tracker, model, reidentifier=Reidentifier.load(out))
        examples = [training_examples(motion, name, new_tracker, effort) for name in SCENES]
        _save(out / "paths.npz", fit_paths(examples, effort))


def _save(path: Path, weights: dict[str, Array]) -> None:
    with atomic_write(path, "wb") as file:
        np.savez(file, **weights)  # type: ignore[arg-type]
