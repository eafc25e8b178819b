"""Teaching the general network to tell novel sounds from a site's own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch.nn.functional import binary_cross_entropy_with_logits

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.general.network import GROUP, WIDTH, GeneralNetwork
from seq_nodes.novelty.general.sites import SiteMaker
from seq_nodes.novelty.scoring.beliefs import LAGS, STATE
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.profile import STEP, Comparison, Profile
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array

BATCH, PIECE, PIECES = 24, 64, 12
"""An update takes a piece of this many steps from each site, and carries the state to the next."""
POOL, USES = 1500, 3
"""Sites wait in a pool, and are drawn this often on average: making one costs more than a use."""
LEARNING_RATE, WEIGHT_DECAY, MAX_GRADIENT = 5e-3, 0.03, 1.0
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
    network: GeneralNetwork, maker: SiteMaker, rounds: int, rng: np.random.Generator
) -> Iterator[float]:
    """Train on sites without a VRNN. Yields the loss of each round of BATCH sites.

    The convolutions learn faster for also having to say in which bands the novel sound lies.
    """
    locate = torch.nn.Conv2d(WIDTH, 1, 1)
    weights = [w for name, w in network.named_parameters() if not name.startswith("evidence")]
    weights += locate.parameters()
    optimiser = SOAP(weights, LEARNING_RATE, weight_decay=WEIGHT_DECAY, precondition_frequency=20)
    pool = [make_example(maker, rng) for _ in range(4 * BATCH)]
    no_evidence = torch.zeros(1, 1, EVIDENCE_CHANNELS)
    for done in range(rounds):
        pool = pool[-POOL:] + [make_example(maker, rng) for _ in range(BATCH // USES)]
        batch = [pool[index] for index in rng.choice(len(pool), BATCH, replace=False)]
        inputs, sites, *truths = (torch.from_numpy(np.stack(x)) for x in zip(*batch, strict=True))
        rate_share = min((done + 1) / 10, 1, 1.6 * (1 - done / rounds))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate_share
        state, total = torch.zeros(2, BATCH, STATE), 0.0
        pieces = (each.split(PIECE, 1) for each in (inputs, *truths))
        for piece, targets, shares in zip(*pieces, strict=True):
            groups = network.describe(piece.float(), sites)
            log_odds, state = network.decide(network.summarise(groups), no_evidence, state.detach())
            loss = binary_cross_entropy_with_logits(log_odds, targets.float())
            optimiser.zero_grad()
            (loss + binary_cross_entropy_with_logits(locate(groups)[:, 0], shares)).backward()
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT)
            optimiser.step()
            total += loss.item()
        yield total / PIECES
