"""Fit the association costs: about 4 minutes on one core.

    python -m benchmarks.tracker.fit_costs

The tracker runs through made-up sites and notes each choice that it faces, with the right answer.
In the first round it is told the answers. In the second it makes its own mistakes, and so learns
to get out of them. A perceptron then gives each pair the log-odds that make the answers likeliest.
"""

import numpy as np
import torch
from tqdm import trange

from benchmarks.tracker.fitting import fit, perceptron
from benchmarks.tracker.sites import random_site
from seq_nodes.tracker import Tracker, TrackerModel
from seq_nodes.tracker.association.assignment import FOLDER, NEVER, Association, Costs, assign
from seq_nodes.tracker.perceptron import Perceptron

SITES = (80, 160)
"""In each round."""
HIDDEN = {"matching": (32, 16), "recognition": (24,)}
STEPS = {"matching": 5000, "recognition": 2500}
DECAY = {"matching": 0.02, "recognition": 0.2}
CHOICES_A_BATCH = 150


class NotingCosts(Costs):
    """Takes the source's ids as the truth. Without a network it chooses by them."""

    def __init__(self):
        super().__init__(None, same_id_bonus=0, other_id_cost=0)
        self.choices = []

    def use(self, weights):
        self._network = Perceptron(weights)

    def choose(self, pairs):
        truth = np.full(pairs.shape, NEVER)
        truth[pairs.new, pairs.known] = np.where(pairs.same_source_id > 0, pairs.known, NEVER)
        answer = assign(truth, NEVER)  # of two tracks of one person, the older
        if len(pairs.new):
            self.choices.append((pairs.features.T, pairs.new, answer[pairs.new] == pairs.known))
        return super().choose(pairs) if self._network else answer


def fitted(name, choices, rng):
    """Softmax regression over each detection's tracks and a stranger, whose log-odds are zero."""
    batches = []
    for _ in range(3):
        order = rng.permutation(len(choices))
        for part in np.array_split(order, len(order) // CHOICES_A_BATCH):
            features, new, right = zip(*(choices[index] for index in part), strict=True)
            rows = np.concatenate([turn * 1000 + one for turn, one in enumerate(new)])
            rows = np.unique(rows, return_inverse=True)[1]
            parts = np.concatenate(features), rows, np.concatenate(right)
            batches.append([torch.from_numpy(array) for array in parts])
    network = perceptron(batches[0][0].shape[1], *HIDDEN[name], 1)

    def loss():
        features, rows, right = batches[rng.integers(len(batches))]
        log_odds = network(features)[:, 0].clamp(max=30)
        totals = torch.ones(rows.max() + 1).index_add(0, rows, log_odds.exp())
        return (totals.log().sum() - log_odds[right].sum()) / len(totals)

    return fit(network, loss, STEPS[name], decay=DECAY[name])


def main():
    rng = np.random.default_rng(0)
    model = TrackerModel.load()
    association = Association(NotingCosts(), NotingCosts())
    for sites in SITES:
        for _ in trange(sites, leave=False, disable=None):
            tracker = Tracker(model, association=association)
            for frame in random_site(rng)[1]:
                tracker.update(frame)
        for name, costs in association._asdict().items():
            weights = fitted(name, costs.choices, rng)
            costs.use(weights)
            np.savez(FOLDER / f"{name}.npz", **weights)
            print(f"{name}: {len(costs.choices)} choices", flush=True)


if __name__ == "__main__":
    main()
