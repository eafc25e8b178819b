"""Teaching the general network to tell novel sounds from a site's own."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from recipes.novelty.library import Library
from recipes.novelty.network import GROUP, WIDTH, GeneralNetwork
from recipes.novelty.sites import SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.general import LAGS, STATE
from seq_nodes.novelty.scoring.profile import STEP, Comparison, Profile
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array
from seq_nodes.training import Schedule, fit

BATCH, PIECE, PIECES = 24, 64, 12
"""An update takes a piece of this many steps from each site, and carries the state to the next."""
POOL, USES = 1500, 3
"""Sites wait in a pool, and are drawn this often on average: making one costs more than a use."""
HEARD_S, HEARD_SHARES = ((7, 28), (28, 130), (130, 300)), (0.1, 0.82, 0.08)
"""Seconds of sound that a profile is made from, and how often each range is drawn."""
GAIN_DB, GAIN_STEP_DB, GAIN_STEP_SHARE = 1.0, 7.0, 0.2
"""The mean size of the change of gain since then; and at some sites, the largest sudden one."""


class Example(NamedTuple):
    inputs: Array
    site: Array
    targets: Array
    """[step, LAGS] whether each of the last frames was novel."""
    shares: Array
    """[step, group] how much of the power in each group of bands was novel."""


def targets_of(novel: Array) -> Array:
    padded = np.pad(novel, (LAGS - STEP, 0))
    return np.lib.stride_tricks.sliding_window_view(padded, LAGS)[::STEP].copy()


def make_example(maker: SiteMaker, rng: np.random.Generator) -> Example:
    heard = SPECTRUM.count(log_uniform(rng, *HEARD_S[rng.choice(3, p=HEARD_SHARES)]))
    site = maker.site(heard + PIECE * PIECES * STEP)
    profile = Profile.of(site.normal[:heard])
    frames, novel = maker.with_novel_sounds(site, heard)
    shares = np.maximum(1 - site.normal[heard:] / frames, 0) * novel[:, None]
    shares = shares.reshape(PIECE * PIECES, STEP, -1, GROUP).mean(axis=(1, 3))
    frames *= 10 ** (rng.laplace(0, GAIN_DB) / 10)
    if rng.random() < GAIN_STEP_SHARE:
        since = rng.choice([0, int(rng.integers(len(frames)))])
        frames[since:] *= 10 ** (rng.uniform(-1, 1) * GAIN_STEP_DB / 10)
    inputs = torch.from_numpy(np.ascontiguousarray(Comparison(profile).inputs(frames))).half()
    return Example(inputs.numpy(), profile.description, targets_of(novel), shares)


def fit_network(
    network: GeneralNetwork, library: Library, rounds: int, seed: int, checkpoint: Path
) -> None:
    """Train on sites without a VRNN. A round takes BATCH sites.

    The convolutions learn faster for also having to say in which bands the novel sound lies.
    """
    locate = torch.nn.Conv2d(WIDTH, 1, 1)
    no_evidence = torch.zeros(1, 1, EVIDENCE_CHANNELS)

    def losses(first_step: int) -> Iterator[torch.Tensor]:
        for inputs, sites, *truths in _batches(library, np.random.default_rng([seed, first_step])):
            state = torch.zeros(2, BATCH, STATE)
            pieces = (each.split(PIECE, 1) for each in (inputs, *truths))
            for piece, targets, shares in zip(*pieces, strict=True):
                groups = network.describe(piece.float(), sites)
                log_odds, state = network.decide(
                    network.summarise(groups), no_evidence, state.detach()
                )
                when = binary_cross_entropy_with_logits(log_odds, targets.float())
                where = binary_cross_entropy_with_logits(locate(groups)[:, 0], shares)
                yield torch.stack([when, where])

    network.evidence.requires_grad_(False)
    schedule = Schedule(
        rounds * PIECES, learning_rate=5e-3, weight_decay=0.03, warm_up_steps=120, decay_share=0.625
    )
    fit(torch.nn.ModuleList([network, locate]), losses, schedule, checkpoint)


def _batches(library: Library, rng: np.random.Generator) -> Iterator[list[torch.Tensor]]:
    """Yield the stacked fields of BATCH examples, without end."""
    maker = SiteMaker(library, rng)
    pool = [make_example(maker, rng) for _ in range(4 * BATCH)]
    while True:
        pool = pool[-POOL:] + [make_example(maker, rng) for _ in range(BATCH // USES)]
        batch = [pool[index] for index in rng.choice(len(pool), BATCH, replace=False)]
        yield [torch.from_numpy(np.stack(field)) for field in zip(*batch, strict=True)]
