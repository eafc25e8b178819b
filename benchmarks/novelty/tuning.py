"""False events and sounds found at each opening level, on made-up sites of held-out clips.

python -m benchmarks novelty.tuning [--keep FOLDER] [TABLE...]
"""

import numpy as np

from benchmarks.data import data_path
from benchmarks.novelty.data import main, table
from recipes.novelty.library import read_library
from recipes.novelty.sites import SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.learning.train import cross_calibrated
from seq_nodes.novelty.listening.default import DefaultNormal
from seq_nodes.novelty.scoring.sensitivity import Peaks

SITES, HEARD, TESTED = 200, 6000, 6000
LEVELS = (0.25, 1, 2, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8)


def opening(scenes):
    """Two minutes of each site are learnt, and two more are heard.

    The worst tenth of the sites is also left out, as the setting is for sound like training.
    """
    library = scenes.kept("held-out-clips", lambda: read_library(data_path("sounds"))[1])
    maker = SiteMaker(library, np.random.default_rng(5))
    false, found, own_levels, drifts = [], [], [], []
    for _ in range(SITES):
        site = maker.site(HEARD + TESTED)
        frames = site.normal[:HEARD]
        normal = DefaultNormal.of(frames, frames.reshape(-1, 24, SPECTRUM.size).mean(axis=1))
        own_levels.append(cross_calibrated(normal, frames, HEARD).peaks.log_odds[2:3] or (0,))
        log_odds, drift = normal.survey(site.normal[HEARD:])
        false.append(np.array(Peaks.of(log_odds).log_odds))
        drifts.append(drift.max())
        mixed, novel = maker.with_novel_sounds(site, HEARD)
        highest = np.r_[np.zeros(12), normal.survey(mixed)[0].max(axis=1)]
        edges = np.flatnonzero(np.diff(novel, prepend=False, append=False)).reshape(-1, 2) // 2
        found.append(np.array([highest[start : stop + 6].max() for start, stop in edges]))

    def figures(level):
        levels = np.maximum(level, np.ravel(own_levels))
        rates = np.sort([30.0 * (peaks > x).sum() for peaks, x in zip(false, levels, strict=True)])
        hits = np.concatenate([peaks > x for peaks, x in zip(found, levels, strict=True)])
        return f"{level:g}", rates[: -SITES // 10].mean(), rates.mean(), 100 * hits.mean()

    header = ["Opening log-odds", "False events an hour", "With the worst tenth", "Found, %"]
    table("The level that opens an event", header, map(figures, LEVELS))
    print(f"\nSites that drift past 1 by themselves: {np.sum(np.array(drifts) > 1)} of {SITES}")


if __name__ == "__main__":
    main(__doc__, opening)
