"""What each learned part of the tracker contributes, on data that it was not trained on.

python -m benchmarks tracker.ablation association   # about 1 minute
python -m benchmarks tracker.ablation policy        # about 2 minutes
"""

import argparse
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from benchmarks.tracker.data import MOTION, mocap
from benchmarks.tracker.runs import box_rows, quick_score, table
from benchmarks.tracker.scenes import acceptance
from benchmarks.tracker.tune_rival import scenes, scores
from recipes.tracker.policy import STAGES, Stage, initial_weights, train_stage
from seq_nodes.tracker import Tracker
from seq_nodes.tracker.association import entry_zones
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.association.reidentification import Reidentifier
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.rollout import roll_out
from seq_nodes.tracker.learning.simulation import simulate

SITES = 40
POLICY_STEPS = 240


def nearest_hidden(self, stream, sensor, new, use_source_ids):
    """The nearest hidden person at constant acceleration, within 0.5 m and 0.3 m more a second."""
    tracks = stream.table
    hidden = np.flatnonzero((tracks.id > 0) & (tracks.unseen_s > 0))
    before, after = tracks.fused.motion[:, None, hidden], tracks.fused.motion[:, new, None]
    gap_s = after[5] - before[5]
    miss_m = np.hypot(*(after[:2] - before[:2] - (after[3:5] + before[3:5]) / 2 * gap_s))
    return np.append(hidden, -1)[assign(miss_m / (0.5 + 0.3 * gap_s), 1)]


def association():
    variants = {
        "Shipped": nullcontext(),
        "Re-identification by distance": patch.object(Reidentifier, "match", nearest_hidden),
        "No entry zones": patch.object(entry_zones, "_KERNEL_WIDTH", 1e-4),
    }
    sites, cases = list(scenes(SITES, np.random.default_rng(77), frames=350)), acceptance()
    recorded = [cases[name].rows() for name in ("crowd_ucy_students03", "single_held_out")]
    for name, variant in variants.items():
        with variant:
            _, f1, idf1 = scores(Tracker, sites)
            others = [quick_score(truth, box_rows(Tracker(), seen))[2] for seen, truth in recorded]
        yield name, *(f"{score:.1f}" for score in (f1, idf1, *others))


def trained(weights, stage, *, critics=True):
    networks = ActorCritic(weights, np.random.default_rng(0))
    networks.critics.requires_grad_(critics)
    train_stage(networks, MOTION, stage, seed=stage.steps)
    return networks.policy


def policy():
    """All policies get the same seed and the same short training. They are scored alone."""
    episodes = simulate(mocap(held_out=True), 1024, np.random.default_rng(1))
    start = trained(initial_weights(np.random.default_rng(0)), STAGES[0]).weights
    for name, imitate, critics in (
        ("Actor-critic", False, True),
        ("Rewards without critics", False, False),
        ("More imitation", True, True),
    ):
        learnt = trained(start, Stage(POLICY_STEPS, imitate=imitate), critics=critics)
        path = np.array([position[:2] for position, _ in roll_out(learnt, episodes)])
        miss = 100 * (path - episodes.target)[2:]  # a person has no box before the third frame
        distance, change = (np.linalg.norm(one, axis=1) for one in (miss, np.diff(miss, axis=0)))
        yield name, f"{distance.mean():.2f}", f"{change.mean():.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["association", "policy"])
    if parser.parse_args().part == "policy":
        table("After imitation", ["Training", "Error, cm", "Change of error a frame, cm"], policy())
    else:
        header = ["Tracker", "Sites: F1", "Sites: IDF1", "students03: IDF1", "One person: IDF1"]
        table("Association", header, association())


if __name__ == "__main__":
    main()
