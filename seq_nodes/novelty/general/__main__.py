"""Make the shipped networks again: python -m seq_nodes.novelty.general SOUNDS

SOUNDS is a folder of clips, one subfolder a class, with a `sources.tsv` that gives each one's
`file`, `recording`, `licence`, `credit` and `origin`. It takes about 85 minutes of one core.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm, trange

from seq_nodes.novelty.general.detection_training import fit_network
from seq_nodes.novelty.general.evidence_training import (
    TrainedSite,
    fit_evidence,
    pieces_of,
    trained_site,
)
from seq_nodes.novelty.general.export import export_general, export_signature
from seq_nodes.novelty.general.library import Library, read_library, write_credits
from seq_nodes.novelty.general.network import Ensemble, GeneralNetwork
from seq_nodes.novelty.general.signature_network import SignatureNetwork
from seq_nodes.novelty.general.signature_training import Pairs, fit_signatures
from seq_nodes.novelty.general.sites import SiteMaker
from seq_nodes.novelty.scoring.beliefs import FOLDER

ROUNDS = (3500, 400)
"""Of each member. The first fits made-up sites closely, and the second tempers it on real ones."""
TRAINED_SITES, EVIDENCE_STEPS, SIGNATURE_STEPS = 32, 400, 5000


def make_general(library: Library, share: float) -> Ensemble:
    members = [make_member(library, _part(n, share), seed=2 * i) for i, n in enumerate(ROUNDS)]
    maker, rng = _seeded(library, 1)
    sites = [trained_site(maker, rng) for _ in trange(_part(TRAINED_SITES, share), desc="VRNNs")]
    for member in members:
        add_evidence(member, library, sites, _part(EVIDENCE_STEPS, share))
    return Ensemble(members)


def make_member(library: Library, rounds: int, seed: int) -> GeneralNetwork:
    maker, rng = _seeded(library, seed)
    network = GeneralNetwork()
    _run("general network", fit_network(network, maker, rounds, rng), rounds)
    return network


def add_evidence(
    network: GeneralNetwork, library: Library, sites: list[TrainedSite], steps: int
) -> None:
    maker, _ = _seeded(library, 3)
    _run("evidence", fit_evidence(network, pieces_of(network, maker, sites), steps), steps)


def make_signature(library: Library, share: float) -> SignatureNetwork:
    maker, rng = _seeded(library, 0)
    network = SignatureNetwork()
    steps = _part(SIGNATURE_STEPS, share)
    _run("signatures", fit_signatures(network, Pairs(library, maker, rng), steps, rng), steps)
    return network


def _seeded(library: Library, seed: int) -> tuple[SiteMaker, np.random.Generator]:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    return SiteMaker(library, rng), rng


def _part(count: int, share: float) -> int:
    return max(1, round(count * share))


def _run(name: str, losses: Iterator[float], count: int) -> None:
    with tqdm(losses, name, count) as bar:
        for loss in bar:
            bar.set_postfix(loss=loss, refresh=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, metavar="SOUNDS")
    parser.add_argument(
        "--out", type=Path, default=FOLDER, help="default: the package's own folder"
    )
    parser.add_argument("--share", type=float, default=1.0, help="of the usual length of training")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    library, _ = read_library(arguments.sounds)
    arguments.out.mkdir(parents=True, exist_ok=True)
    export_general(make_general(library, arguments.share), arguments.out)
    export_signature(make_signature(library, arguments.share), arguments.out)
    write_credits(arguments.sounds, arguments.out / "CREDITS.txt")


if __name__ == "__main__":
    main()
