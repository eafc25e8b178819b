"""Tune the Kalman filter on the kind of sites that our tracker is fitted on: about 3 minutes.

python -m benchmarks tracker.tune_rival
"""

from functools import cache

import numpy as np

from benchmarks.tracker.data import MOTION
from benchmarks.tracker.runs import box_rows, quick_score, truth_rows
from recipes.tracker.sites import random_site
from seq_nodes.evaluation.tracking.baselines import KalmanTracker, Tuning
from seq_nodes.streams import NS, Positions, Skeletons

SITES = 36
FRAMES = 250
CHOICES = {
    "gate_m": (0.7, 0.9, 1.2),
    "unseen_cost_m_s": (0.0, 0.1, 0.3),
    "coast_s": (0.3, 0.6, 1.0),
    "remember_s": (1.0, 2.0, 4.0),
    "confirm_sightings": (2, 3),
    "noise_m": (0.04, 0.06, 0.1),
    "acceleration": (0.15, 0.5, 1.5),
    "first_speed_m_s": (1.4, 4.0),
}
IDF1_PER_CM = 0.5


def scenes(count, rng, frames=FRAMES):
    """The frames and the truth of simulated sites."""
    for _ in range(count):
        people, seen = random_site(MOTION, rng, frames)
        yield seen, truth_rows(people, np.array([frame.stamp_ns / NS for frame in seen]))


def scores(make, sites):
    """RMSE, F1 and IDF1, as means over the sites."""
    return np.nanmean([quick_score(truth, box_rows(make(), seen)) for seen, truth in sites], axis=0)


def tuned(sites):
    """Choose each constant in turn, for a high IDF1 and a low error."""

    @cache
    def merit(tuning):
        rmse_cm, _, idf1 = scores(lambda: KalmanTracker(tuning=tuning), sites)
        return idf1 - IDF1_PER_CM * rmse_cm

    best = Tuning(0.06, 0.5, 0.9, 4.0, 0.1)
    for name, values in CHOICES.items():
        best = max((best._replace(**{name: value}) for value in values), key=merit)
    return best


def main():
    sites = list(scenes(SITES, np.random.default_rng(0)))
    for kind in (Skeletons, Positions):
        print(kind.__name__, tuned([site for site in sites if isinstance(site[0][0], kind)]))


if __name__ == "__main__":
    main()
