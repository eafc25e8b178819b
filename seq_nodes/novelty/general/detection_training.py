"""Teaching the general network to tell novel sounds from a site's own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch.nn.functional import binary_cross_entropy_with_logits

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.general.network import GeneralNetwork
from seq_nodes.novelty.general.sites import SiteMaker
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.networks import LAGS, STATE
from seq_nodes.novelty.scoring.profile import STEP, Comparison, Profile
from seq_nodes.simulation.sound_effects import log_uniform
from seq_nodes.streams import Array

BATCH, PIECE, PIECES = 24, 64, 12
"""An update takes a piece of this many steps from each site, and carries the state to the next."""
POOL, USES = 1500, 3
"""Sites wait in a pool, and are drawn this often on average: making one costs more than a use."""
LEARNING_RATE, WEIGHT_DECAY, MAX_GRADIENT = 4e-3, 0.03, 1.0
HEARD_S, HEARD_SHARES = ((7, 28), (28, 130), (130, 300)), (0.1, 0.82, 0.08)
"""Seconds of sound that a profile is made from, and how often each range is drawn."""
GAIN_DB, GAIN_STEP_DB, GAIN_STEP_SHARE = 1.0, 7.0, 0.2
"""The mean size of the change of gain since then; and at some sites, the largest sudden one."""


class Example(NamedTuple):
    inputs: Array
    site: Array
    targets: Array
    """[step, LAGS] whether each of the last frames was novel."""


def targets_of(novel: Array) -> Array:
    padded = np.pad(novel, (LAGS - STEP, 0))
    return np.lib.stride_tricks.sliding_window_view(padded, LAGS)[::STEP].copy()


def make_example(maker: SiteMaker, rng: np.random.Generator) -> Example:
    heard = SPECTRUM.count(log_uniform(rng, *HEARD_S[rng.choice(3, p=HEARD_SHARES)]))
    site = maker.site(heard + PIECE * PIECES * STEP)
    profile = Profile.of(site.normal[:heard])
    frames, novel = maker.with_novel_sounds(site, heard)
    frames *= 10 ** (rng.laplace(0, GAIN_DB) / 10)
    if rng.random() < GAIN_STEP_SHARE:
        frames[rng.integers(len(frames)) :] *= 10 ** (rng.uniform(-1, 1) * GAIN_STEP_DB / 10)
    inputs = np.ascontiguousarray(Comparison(profile).inputs(frames))
    return Example(torch.from_numpy(inputs).half().numpy(), profile.description, targets_of(novel))


def fit_network(
    network: GeneralNetwork, maker: SiteMaker, rounds: int, rng: np.random.Generator
) -> Iterator[float]:
    """Train on sites without a VRNN. Yields the loss of each round of BATCH sites."""
    weights = [w for name, w in network.named_parameters() if not name.startswith("evidence")]
    optimiser = SOAP(weights, LEARNING_RATE, weight_decay=WEIGHT_DECAY, precondition_frequency=20)
    pool = [make_example(maker, rng) for _ in range(4 * BATCH)]
    no_evidence = torch.zeros(1, 1, EVIDENCE_CHANNELS)
    for done in range(rounds):
        pool = pool[-POOL:] + [make_example(maker, rng) for _ in range(BATCH // USES)]
        batch = [pool[index] for index in rng.choice(len(pool), BATCH, replace=False)]
        inputs, sites, targets = (torch.from_numpy(np.stack(x)) for x in zip(*batch, strict=True))
        rate_share = min((done + 1) / 10, 1, 1.6 * (1 - done / rounds))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate_share
        state, total = torch.zeros(2, BATCH, STATE), 0.0
        for piece, wanted in zip(inputs.split(PIECE, 1), targets.split(PIECE, 1), strict=True):
            log_odds, state = network(piece.float(), sites, no_evidence, state.detach())
            loss = binary_cross_entropy_with_logits(log_odds, wanted.float())
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT)
            optimiser.step()
            total += loss.item()
        yield total / PIECES
