"""Half a minute of a learnt site, with novel sounds and harmless changes of gain."""

from typing import NamedTuple

import numpy as np

from recipes.novelty.learnt_sites import LearntSite
from recipes.novelty.network import GROUP
from recipes.novelty.sites import SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS, SITE_VRNN
from seq_nodes.novelty.scoring.general import LAGS
from seq_nodes.novelty.scoring.profile import STEP, Comparison
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array

FRAMES = 1536
MEAN_SPLICES = 0.7
GAIN_DB = 1.0
"""The mean size of the change of gain since the site was learnt."""
JUMP_DB, JUMP_SHARE = 8.0, 0.35
"""The largest sudden change of gain, and the share of examples that have one."""
DROP_DB, DROP_SHARE = (15, 50), 0.08
"""A site may fall this much quieter for a while. That is left to the slow measure."""
SURPRISE_FACTORS = (0.8, 1.6)
"""A fully trained VRNN is more surprised by unheard sound than the recipe's quick ones are."""


class Example(NamedTuple):
    """The network's three inputs, and what it should give."""

    inputs: Array
    site: Array
    evidence: Array
    targets: Array
    """[step, LAGS] whether each of the last frames was novel."""
    shares: Array
    """[step, group] the share of the power in each group of bands that was novel."""


def make_example(site: LearntSite, maker: SiteMaker, rng: np.random.Generator) -> Example:
    later = site.later._replace(normal=_spliced(site.later.normal, rng))
    frames, novel = maker.with_novel_sounds(later)
    gains_db, dropped = _gains_db(rng)
    novel &= ~dropped
    shares = np.maximum(1 - later.normal / frames, 0) * novel[:, None]
    shares = shares.reshape(FRAMES // STEP, STEP, -1, GROUP).mean(axis=(1, 3))
    targets = np.lib.stride_tricks.sliding_window_view(np.pad(novel, (LAGS - STEP, 0)), LAGS)
    frames *= 10 ** (gains_db[:, None] / 10)
    return Example(*network_inputs(site, frames, rng), targets[::STEP].copy(), shares)


def network_inputs(
    site: LearntSite, frames: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    evidence = np.zeros((len(frames) // STEP, EVIDENCE_CHANNELS), np.float32)
    if site.vrnn and site.scale:
        surprise = site.scale.ceiling - Scorer(site.vrnn, SPECTRUM, SITE_VRNN).log_probs(frames)
        surprise *= log_uniform(rng, *SURPRISE_FACTORS)
        evidence = site.scale.inputs(site.scale.ceiling - surprise)
    inputs = np.ascontiguousarray(Comparison(site.profile).inputs(frames))
    return inputs, site.profile.description, evidence


def _spliced(frames: Array, rng: np.random.Generator) -> Array:
    """Return FRAMES frames with jumps in time, so that a sudden change of state is normal."""
    jumps = np.zeros(FRAMES, int)
    places = [0, *rng.integers(FRAMES, size=rng.poisson(MEAN_SPLICES))]
    jumps[places] = rng.integers(len(frames), size=len(places))
    return frames.take(np.arange(FRAMES) + jumps.cumsum(), axis=0, mode="wrap")


def _gains_db(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each frame's gain, and whether the frame lies in a drop."""
    gains_db = np.full(FRAMES, rng.laplace(0, GAIN_DB))
    if rng.random() < JUMP_SHARE:
        gains_db[max(0, int(rng.integers(-FRAMES // 2, FRAMES))) :] += rng.uniform(
            -JUMP_DB, JUMP_DB
        )
    dropped = np.zeros(FRAMES, bool)
    if rng.random() < DROP_SHARE:
        start = max(0, int(rng.integers(-300, FRAMES)))
        dropped[start : start + int(log_uniform(rng, 10, 500))] = True
    return gains_db - dropped * rng.uniform(*DROP_DB), dropped
