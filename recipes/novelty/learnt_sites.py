"""Made-up sites as a detector has learnt them: each with its profile, and some with a VRNN."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recipes.novelty.sites import Site, SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.learning.fitting import ContrastedFit
from seq_nodes.novelty.scoring.evidence import SITE_VRNN, ScoreScale
from seq_nodes.novelty.scoring.profile import Profile
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array

HEARD_S = ((7, 28), (28, 130), (130, 900))
HEARD_SHARES = (0.1, 0.78, 0.12)
"""Ranges of the seconds of sound that a site is learnt from, and how often each range is drawn."""
ADAPTATION_STEPS = 40
"""Each VRNN starts from that of the site before, so it needs an eighth of the usual steps."""


class LearntSite(NamedTuple):
    later: Site
    """The sound that follows what was learnt."""
    profile: Profile
    vrnn: dict[str, Array] | None = None
    scale: ScoreScale | None = None


class _SmallBatchFit(ContrastedFit):
    batch = 64


def site_without_vrnn(maker: SiteMaker, rng: np.random.Generator, later: int) -> LearntSite:
    """Return a site with `later` frames that have not been learnt."""
    return _profiled(maker, rng, later)[0]


def sites_with_vrnn(maker: SiteMaker, rng: np.random.Generator, later: int) -> Iterator[LearntSite]:
    """Yield sites without end. Each takes twenty times as long as one without a VRNN."""
    vrnn = None
    while True:
        site, frames = _profiled(maker, rng, later)
        fit = _SmallBatchFit(frames, rng, vrnn)
        for _ in fit.run(ADAPTATION_STEPS if vrnn else 0):
            pass
        vrnn = fit.arrays()
        scale = ScoreScale.of(Scorer(vrnn, SPECTRUM, SITE_VRNN).log_probs(frames))
        yield site._replace(vrnn=vrnn, scale=scale)


def _profiled(maker: SiteMaker, rng: np.random.Generator, later: int) -> tuple[LearntSite, Array]:
    """Return a site and the frames that its profile was made from."""
    heard = SPECTRUM.count(log_uniform(rng, *HEARD_S[rng.choice(len(HEARD_S), p=HEARD_SHARES)]))
    site = maker.site(heard + later)
    frames = site.normal[:heard]
    return LearntSite(site.part(heard), Profile.of(frames)), frames
