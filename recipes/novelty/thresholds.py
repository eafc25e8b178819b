"""Measuring the threshold for each rate of false events, on sites of clips left out of training."""

from itertools import islice

import numpy as np
import torch

from recipes.novelty.examples import network_inputs
from recipes.novelty.learnt_sites import sites_with_vrnn
from recipes.novelty.library import Library
from recipes.novelty.network import Network
from recipes.novelty.sites import SiteMaker
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.general import STATE
from seq_nodes.novelty.scoring.profile import STEP
from seq_nodes.novelty.scoring.sensitivity import Peaks

EVENTS_PER_HOUR = (0.3, 1, 3, 10, 30, 100)
TEST_S = 300


def site_peaks(network: Network, library: Library, count: int) -> list[Peaks]:
    """Return the peaks in TEST_S of normal sound at each of `count` sites."""
    rng = np.random.default_rng(2)
    peaks = []
    for site in islice(
        sites_with_vrnn(SiteMaker(library, rng), rng, SPECTRUM.count(TEST_S)), count
    ):
        inputs = (
            torch.from_numpy(each)[None] for each in network_inputs(site, site.later.normal, rng)
        )
        with torch.no_grad():
            log_odds, _ = network(*inputs, torch.zeros(2, 1, STATE))
        peaks.append(Peaks.of(log_odds[0, SPECTRUM.stretch // STEP :].numpy()))
    return peaks


def thresholds(peaks: list[Peaks]) -> list[tuple[float, float]]:
    """Return each rate of false events, with the log-odds that give it on average.

    The tenth of the sites with the most and highest peaks is left out, because training raises
    the threshold of such sites.
    """
    peaks = sorted(peaks, key=lambda site: sum(np.square(site.log_odds)))
    peaks = peaks[: len(peaks) - len(peaks) // 10]
    log_odds = sorted((peak for site in peaks for peak in site.log_odds), reverse=True)
    hours = sum(site.heard_s for site in peaks) / 3600
    ranks = np.array(EVENTS_PER_HOUR) * hours
    levels = np.interp(ranks, range(len(log_odds) + 1), [*log_odds, 0])
    return list(zip(EVENTS_PER_HOUR, levels.round(2).tolist(), strict=True))
