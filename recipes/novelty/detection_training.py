"""Teaching the general network to tell novel sounds from a site's own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from recipes.novelty.examples import FRAMES, make_example
from recipes.novelty.learnt_sites import LearntSite, site_without_vrnn
from recipes.novelty.library import Library
from recipes.novelty.network import WIDTH, Network
from recipes.novelty.sites import SiteMaker
from seq_nodes.novelty.scoring.general import STATE
from seq_nodes.novelty.scoring.profile import STEP
from seq_nodes.training import Schedule, fit

BATCH, PIECE = 24, 64
"""An update takes a piece of this many steps from each example, and passes the state on."""
POOL, USES = 1500, 3
"""Examples wait in a pool, and are drawn this often on average, because they are slow to make."""
VRNN_SHARE = 0.35
"""The share of examples from the sites with a VRNN. Each other example is of a new site."""


def fit_network(
    network: Network,
    library: Library,
    vrnn_sites: Sequence[LearntSite],
    rounds: int,
    checkpoint: Path,
    bfloat16: bool,
) -> None:
    """Train for `rounds` batches of whole examples.

    The convolutions learn faster when they must also say in which bands the novel sound lies.
    """
    locate = torch.nn.Conv2d(WIDTH, 1, 1)

    def losses(first_step: int) -> Iterator[Tensor]:
        for inputs, sites, *rest in _batches(library, vrnn_sites, first_step):
            state = torch.zeros(2, BATCH, STATE)
            pieces = (each.split(PIECE, 1) for each in (inputs, *rest))
            for piece, evidence, targets, shares in zip(*pieces, strict=True):
                with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                    groups = network.describe(piece if bfloat16 else piece.float(), sites)
                    log_odds, state = network.decide(groups, evidence, state.detach())
                    located = locate(groups)[:, 0]
                when = binary_cross_entropy_with_logits(log_odds.float(), targets.float())
                where = binary_cross_entropy_with_logits(located.float(), shares)
                yield torch.stack([when, where])

    steps = rounds * FRAMES // STEP // PIECE
    schedule = Schedule(steps, 3.5e-3, weight_decay=0.06, warm_up_steps=120, decay_share=0.8)
    fit(torch.nn.ModuleList([network, locate]), losses, schedule, checkpoint)


def _batches(
    library: Library, vrnn_sites: Sequence[LearntSite], seed: int
) -> Iterator[list[Tensor]]:
    """Yield the stacked fields of BATCH examples, without end."""
    rng = np.random.default_rng([1, seed])
    maker = SiteMaker(library, rng)

    def example() -> list[Tensor]:
        if rng.random() < VRNN_SHARE:
            site = vrnn_sites[int(rng.integers(len(vrnn_sites)))]
        else:
            site = site_without_vrnn(maker, rng, FRAMES)
        inputs, *rest = map(torch.from_numpy, make_example(site, maker, rng))
        return [inputs.bfloat16(), *rest]

    pool = [example() for _ in range(4 * BATCH)]
    while True:
        pool = pool[-POOL:] + [example() for _ in range(BATCH // USES)]
        batch = [pool[index] for index in rng.choice(len(pool), BATCH, replace=False)]
        yield [torch.stack(field) for field in zip(*batch, strict=True)]
