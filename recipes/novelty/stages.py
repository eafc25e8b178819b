"""The stages of training: sites with a VRNN, the general network, thresholds, and signatures."""

import argparse
import json
import logging
import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from benchmarks.data import data_path
from recipes.novelty.detection_training import fit_network
from recipes.novelty.examples import FRAMES
from recipes.novelty.learnt_sites import LearntSite, sites_with_vrnn
from recipes.novelty.library import Library, read_library, write_credits
from recipes.novelty.network import Network
from recipes.novelty.signature_network import SignatureNetwork
from recipes.novelty.signature_training import fit_signatures
from recipes.novelty.sites import BANDS, SiteMaker
from recipes.novelty.thresholds import site_peaks, thresholds
from seq_nodes.atomic import atomic_write
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.general import STATE
from seq_nodes.novelty.scoring.profile import CHANNELS, SITE_CHANNELS, STEP
from seq_nodes.novelty.scoring.signatures import SIGNATURE_CHANNELS, SIGNATURE_FRAMES
from seq_nodes.training import onnx_graph

VRNN_SITES, ROUNDS, THRESHOLD_SITES, SIGNATURE_STEPS = 600, 1600, 200, 5000


def make_general(library: Library, held_out: Library, arguments: argparse.Namespace) -> None:
    """Write `general.onnx` and `thresholds.json`."""
    out, share = arguments.out, arguments.share
    sites = _vrnn_sites(library, _part(VRNN_SITES, share), out / "sites.pickle")
    torch.manual_seed(0)
    network = Network()
    rounds = _part(ROUNDS, share)
    fit_network(network, library, sites, rounds, out / "general.pt", arguments.bfloat16)
    (out / "general.onnx").write_bytes(general_graph(network))
    peaks = site_peaks(network, held_out, _part(THRESHOLD_SITES, share))
    (out / "thresholds.json").write_text(json.dumps(thresholds(peaks)) + "\n")


def general_graph(network: Network) -> bytes:
    example = {
        "inputs": torch.zeros(1, 2, BANDS, CHANNELS),
        "site": torch.zeros(1, BANDS, SITE_CHANNELS),
        "evidence": torch.zeros(1, 2, EVIDENCE_CHANNELS),
        "state": torch.zeros(2, 1, STATE),
    }
    return onnx_graph(network, example, {"inputs": 1, "evidence": 1})


def make_signatures(library: Library, arguments: argparse.Namespace) -> None:
    """Write `signature.onnx`."""
    torch.manual_seed(0)
    network = SignatureNetwork()
    steps = _part(SIGNATURE_STEPS, arguments.share)
    fit_signatures(network, library, steps, arguments.out / "signature.pt")
    example = {
        "inputs": torch.zeros(1, SIGNATURE_FRAMES // STEP, BANDS, SIGNATURE_CHANNELS),
        "weights": torch.zeros(1, SIGNATURE_FRAMES // STEP),
    }
    (arguments.out / "signature.onnx").write_bytes(onnx_graph(network, example, {}))


def _vrnn_sites(library: Library, count: int, path: Path) -> list[LearntSite]:
    """Make the sites, unless an interrupted run has left them at `path`."""
    if not path.exists():
        rng = np.random.default_rng(0)
        sites = islice(sites_with_vrnn(SiteMaker(library, rng), rng, 4 * FRAMES), count)
        with atomic_write(path, "wb") as file:
            pickle.dump(list(tqdm(sites, "VRNNs", count)), file)
    with open(path, "rb") as file:
        return list(pickle.load(file))


def _part(count: int, share: float) -> int:
    return max(1, round(count * share))


def main(description: str) -> None:
    parser = argparse.ArgumentParser("python -m recipes.novelty", description=description)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual length of training")
    parser.add_argument("--bfloat16", action="store_true", help="faster on a CPU that supports it")
    parser.add_argument(
        "--signatures", action="store_true", help="make the signature network, not the general one"
    )
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)
    sounds = data_path("sounds")
    arguments.out.mkdir(parents=True, exist_ok=True)
    library, held_out = read_library(sounds)
    if arguments.signatures:
        make_signatures(library, arguments)
    else:
        make_general(library, held_out, arguments)
    write_credits(sounds, arguments.out / "CREDITS.txt")
