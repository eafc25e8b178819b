"""The stages of training, in order: the general networks, their evidence layers, the signatures."""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from benchmarks.data import data_path
from recipes.novelty.detection_training import fit_network
from recipes.novelty.evidence_training import fit_evidence, pieces_of, trained_site
from recipes.novelty.library import Library, read_library, write_credits
from recipes.novelty.network import Ensemble, GeneralNetwork
from recipes.novelty.signature_network import SignatureNetwork
from recipes.novelty.signature_training import fit_signatures
from recipes.novelty.sites import BANDS, SiteMaker
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.general import MEMBERS, STATE
from seq_nodes.novelty.scoring.profile import CHANNELS, SITE_CHANNELS, STEP
from seq_nodes.novelty.scoring.signatures import SIGNATURE_CHANNELS, SIGNATURE_FRAMES
from seq_nodes.training import onnx_graph

ROUNDS = (3500, 400)
"""The length of training of each of the two general networks."""
TRAINED_SITES, EVIDENCE_STEPS, SIGNATURE_STEPS = 32, 400, 5000


def general_graph(library: Library, share: float, folder: Path) -> bytes:
    """Train the general networks for `share` of the usual time, with checkpoints in `folder`."""
    torch.manual_seed(0)
    members = [GeneralNetwork() for _ in ROUNDS]
    for seed, (member, rounds) in enumerate(zip(members, ROUNDS, strict=True)):
        fit_network(member, library, _part(rounds, share), seed, folder / f"general_{seed}.pt")

    rng = np.random.default_rng(len(members))
    maker = SiteMaker(library, rng)
    sites = [trained_site(maker, rng) for _ in trange(_part(TRAINED_SITES, share), desc="VRNNs")]
    for member in members:
        fit_evidence(member, pieces_of(member, maker, sites), _part(EVIDENCE_STEPS, share))
    example = {
        "inputs": torch.zeros(1, 2, BANDS, CHANNELS),
        "site": torch.zeros(1, BANDS, SITE_CHANNELS),
        "evidence": torch.zeros(1, 2, EVIDENCE_CHANNELS),
        "state": torch.zeros(MEMBERS, 2, 1, STATE),
    }
    return onnx_graph(Ensemble(members), example, {"inputs": 1, "evidence": 1})


def signature_graph(library: Library, share: float, folder: Path) -> bytes:
    """Train the signature network for `share` of the usual time, with a checkpoint in `folder`."""
    torch.manual_seed(0)
    network = SignatureNetwork()
    fit_signatures(network, library, _part(SIGNATURE_STEPS, share), folder / "signature.pt")
    steps = SIGNATURE_FRAMES // STEP
    example = {
        "inputs": torch.zeros(1, steps, BANDS, SIGNATURE_CHANNELS),
        "weights": torch.zeros(1, steps),
    }
    return onnx_graph(network, example, {})


def _part(count: int, share: float) -> int:
    return max(1, round(count * share))


def main(description: str) -> None:
    parser = argparse.ArgumentParser("python -m recipes.novelty", description=description)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual length of training")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)
    out, sounds = arguments.out, data_path("sounds")
    out.mkdir(parents=True, exist_ok=True)
    library, _ = read_library(sounds)
    (out / "general.onnx").write_bytes(general_graph(library, arguments.share, out))
    (out / "signature.onnx").write_bytes(signature_graph(library, arguments.share, out))
    write_credits(sounds, out / "CREDITS.txt")
