"""The stages of training: the proposal, crop and pose networks, and then the memory."""

import argparse
import logging
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from benchmarks.data import data_path
from recipes.lidar.data import TrainingData, open_scan, read_places
from recipes.lidar.losses import cell_losses, crop_losses, half_mirrored, pose_losses
from recipes.lidar.memory_fit import fit_memory
from recipes.lidar.networks import EMBEDDING, CropNetwork, ProposalNetwork
from recipes.lidar.pose_network import PoseNetwork
from recipes.lidar.training import Plan, train
from recipes.motion_capture import motion_capture
from seq_nodes.lidar import cells, crops, sweep
from seq_nodes.lidar.detection import Proposals
from seq_nodes.lidar.learning.examples import Batch, cell_examples, crop_examples
from seq_nodes.lidar.model import SHIPPED, LidarModel
from seq_nodes.simulation.lidar.poses import ACTIVITIES
from seq_nodes.streams import Array
from seq_nodes.training import onnx_graph
from seq_nodes.worker import worker_count

MEMORY_RUNS, SHIPPED_POSES = 300, 1500
_MOTION_SETS = "mocap", "activities"
_IMAGES = torch.zeros(2, crops.ROWS, crops.COLUMNS, crops.CHANNELS, dtype=torch.int8)


@dataclass(frozen=True)
class Networks:
    """The three networks. Each stage trains some of them in place."""

    proposal: ProposalNetwork = field(default_factory=ProposalNetwork)
    crop: CropNetwork = field(default_factory=CropNetwork)
    pose: PoseNetwork = field(default_factory=PoseNetwork)

    def exported(self) -> LidarModel:
        """Return a model that has the networks, but no memory yet."""
        graphs = {
            "proposal": _graph(
                self.proposal,
                features=torch.zeros(2, cells.FEATURES),
                windows=torch.zeros(2, cells.WINDOW**2, dtype=torch.int32),
                context=torch.zeros(2, cells.CONTEXT),
            ),
            "crop": _graph(self.crop, images=_IMAGES, context=torch.zeros(2, sweep.VIEW)),
            "pose": _graph(
                self.pose,
                images=_IMAGES,
                embeddings=torch.zeros(2, EMBEDDING),
                headings=torch.zeros(2),
            ),
        }
        odds = {name: weights.detach().numpy().copy() for name, weights in self.crop.odds.items()}
        return LidarModel(graphs | odds)


def proposal_stage(networks: Networks, data: TrainingData, plan: Plan, workers: int) -> None:
    def examples(rng: Generator) -> Batch:
        scan = data.scan(rng)
        return cell_examples(scan, cells.Cells.of(scan.sweep()), rng)

    train(networks.proposal, partial(cell_losses, networks.proposal), examples, plan, workers)


def crop_stage(networks: Networks, data: TrainingData, plan: Plan, workers: int) -> None:
    """Train the crop network at the places that are proposed, together with the first pose."""
    model = networks.exported()

    def examples(rng: Generator) -> Batch:
        scan = data.scan(rng)
        points = scan.sweep()
        return crop_examples(scan, points, Proposals.of(points, model).likely(), rng)

    both = torch.nn.ModuleList([networks.crop, networks.pose])
    train(both, partial(crop_losses, networks.crop, networks.pose), examples, plan, workers)


def pose_stage(networks: Networks, data: TrainingData, plan: Plan, workers: int) -> None:
    """Train the pose network alone, on people in plain view."""
    model = networks.exported()

    def examples(rng: Generator) -> Batch:
        scan = open_scan(data.poses(rng), rng)
        return with_mirror_images(crop_examples(scan, scan.sweep(), np.empty((0, 3)), rng), model)

    train(networks.pose, partial(pose_losses, networks.pose), examples, plan, workers)


_WITH_GESTURES = ACTIVITIES | {"upright": 70, "lying": 9, "gesturing": 35}
STAGES = (
    (proposal_stage, ACTIVITIES, Plan(14_000, steps=13_000, batch=1024, replay=1_000_000, seed=1)),
    (crop_stage, ACTIVITIES, Plan(48_000, steps=23_000, batch=256, replay=700_000, seed=2)),
    (pose_stage, _WITH_GESTURES, Plan(16_000, steps=10_000, batch=256, replay=600_000, seed=4)),
)
"""Each stage with the relative frequencies of the activities in its scans, and with its plan."""


def with_mirror_images(batch: Batch, model: LidarModel) -> Batch:
    """The people of `batch` and their mirror images, with the crop network's embeddings."""
    batch = {name: values[batch["person"]].repeat(2, axis=0) for name, values in batch.items()}
    names = "images", "joints", "heading"
    mirrored = half_mirrored(*(torch.from_numpy(batch[name]) for name in names))
    batch |= {name: values.numpy() for name, values in zip(names, mirrored, strict=True)}
    *_, batch["embeddings"] = model.examine(batch["images"], batch["context"])
    return batch


def memory_stage(
    data: TrainingData, model: LidarModel, runs: int, workers: int
) -> dict[str, Array]:
    """The whole model, with some poses for `seq-nodes train lidar` to cast into a site's scans."""
    poses = {"poses/walking": data.walking, "poses/activities": data.activities}
    poses = {name: frames[:: len(frames) // SHIPPED_POSES] for name, frames in poses.items()}
    poses = {name: frames.astype(np.float16) for name, frames in poses.items()}
    return {**model.arrays, **poses, "memory": fit_memory(data, model, runs, workers)}


def _graph(network: torch.nn.Module, **inputs: torch.Tensor) -> Array:
    """Return the bytes of the network's ONNX graph, for a batch of any size."""
    return np.frombuffer(onnx_graph(network, inputs, dict.fromkeys(inputs, 0)), np.uint8)


def main(description: str) -> None:
    parser = argparse.ArgumentParser("python -m recipes.lidar", description=description)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the scans and batches")
    parser.add_argument("--bfloat16", action="store_true", help="faster on processors that have it")
    parser.add_argument("--jobs", type=int, default=0, help="processes; 0 is one for each core")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_float32_matmul_precision("high")
    out, workers = arguments.out, worker_count(arguments.jobs) - 1
    out.mkdir(parents=True, exist_ok=True)

    walking, activities = (motion_capture(data_path(f"skeleton/{n}")) for n in _MOTION_SETS)
    places = read_places([data_path("lidar/places"), data_path("lidar/more_places")])
    everything = TrainingData(
        np.concatenate(walking), np.concatenate(activities), places, ACTIVITIES
    )
    data, held_out = everything.split()
    torch.manual_seed(0)
    networks = Networks()
    for number, (stage, shares, plan) in enumerate(STAGES, 1):
        logging.info("stage %d of %d: %s", number, len(STAGES), stage.__name__)
        torch.manual_seed(plan.seed)
        scaled = replace(
            plan,
            scans=plan.scans * arguments.scale,
            batch=plan.batch * arguments.scale,
            bfloat16=arguments.bfloat16 and stage is crop_stage,
            checkpoint=out / f"checkpoint_{number}.pt",
        )
        stage(networks, replace(data, shares=shares), scaled, workers)
    model = memory_stage(held_out, networks.exported(), MEMORY_RUNS, workers)
    LidarModel(model).save(out / SHIPPED.name)
