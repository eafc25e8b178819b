"""Teaching the general network what a site's VRNN adds.

Each of these sites needs a VRNN of its own, so they are few, and only the small layers that take
the evidence are fitted. The network is unchanged for a site that has no VRNN yet.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from recipes.novelty.detection_training import targets_of
from recipes.novelty.network import GeneralNetwork
from recipes.novelty.sites import Site, SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.learning.fitting import ContrastedFit
from seq_nodes.novelty.scoring.evidence import SITE_VRNN, ScoreScale
from seq_nodes.novelty.scoring.general import STATE
from seq_nodes.novelty.scoring.profile import Comparison, Profile
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array
from seq_nodes.training import Schedule, fit

HEARD_S, TEST_S, MIXES = (50, 150), 150, 2
BATCH, PIECE, LEARNING_RATE = 48, 125, 5e-3


class TrainedSite(NamedTuple):
    site: Site
    heard: int
    """Its first frames, which the VRNN has learnt."""
    vrnn: dict[str, Array]


def trained_site(maker: SiteMaker, rng: np.random.Generator) -> TrainedSite:
    heard = SPECTRUM.count(log_uniform(rng, *HEARD_S))
    site = maker.site(heard + SPECTRUM.count(TEST_S))
    vrnn = ContrastedFit(site.normal[:heard], rng)
    for _ in vrnn.run():
        pass
    return TrainedSite(site, heard, vrnn.arrays())


@torch.no_grad()
def pieces_of(
    network: GeneralNetwork, maker: SiteMaker, sites: list[TrainedSite]
) -> list[torch.Tensor]:
    """The summaries, the evidence and the targets, each as [piece, step, ...]."""
    mixes = []
    for site, heard, vrnn in sites:
        profile = Profile.of(site.normal[:heard])
        description = torch.from_numpy(profile.description)[None]
        scorer = Scorer(vrnn, SPECTRUM, SITE_VRNN)
        scale = ScoreScale.of(scorer.log_probs(site.normal[:heard]))
        for _ in range(MIXES):
            frames, novel = maker.with_novel_sounds(site, heard)
            inputs = torch.from_numpy(Comparison(profile).inputs(frames))[None]
            evidence = torch.from_numpy(scale.inputs(scorer.log_probs(frames)))
            targets = torch.from_numpy(targets_of(novel)).float()
            summaries = network.summarise(network.describe(inputs, description))[0]
            mixes.append((summaries, evidence, targets))
    return [torch.cat(each).unflatten(0, (-1, PIECE)) for each in zip(*mixes, strict=True)]


def fit_evidence(network: GeneralNetwork, pieces: list[torch.Tensor], steps: int) -> None:
    def losses(first_step: int) -> Iterator[torch.Tensor]:
        while True:
            chosen = torch.randint(len(pieces[0]), (BATCH,))
            summaries, evidence, targets = (each[chosen] for each in pieces)
            log_odds, _ = network.decide(summaries, evidence, torch.zeros(2, BATCH, STATE))
            yield binary_cross_entropy_with_logits(log_odds, targets)

    network.requires_grad_(False)
    network.evidence.requires_grad_(True)
    torch.nn.init.zeros_(network.get_parameter("evidence.2.weight"))
    fit(network, losses, Schedule(steps, LEARNING_RATE, decay_share=1))
