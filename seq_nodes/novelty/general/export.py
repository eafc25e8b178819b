"""Writing the networks as ONNX graphs."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from seq_nodes.novelty.general.network import Ensemble
from seq_nodes.novelty.general.signature_network import SignatureNetwork
from seq_nodes.novelty.general.sites import BANDS
from seq_nodes.novelty.scoring.beliefs import MEMBERS, STATE
from seq_nodes.novelty.scoring.evidence import EVIDENCE_CHANNELS
from seq_nodes.novelty.scoring.profile import CHANNELS, SITE_CHANNELS, STEP
from seq_nodes.novelty.scoring.signatures import SIGNATURE_CHANNELS, SIGNATURE_FRAMES


def export_general(network: Ensemble, folder: Path) -> None:
    example = {
        "inputs": torch.zeros(1, 2, BANDS, CHANNELS),
        "site": torch.zeros(1, BANDS, SITE_CHANNELS),
        "evidence": torch.zeros(1, 2, EVIDENCE_CHANNELS),
        "state": torch.zeros(MEMBERS, 2, 1, STATE),
    }
    _export(network, example, ("inputs", "evidence"), folder / "general.onnx")


def export_signature(network: SignatureNetwork, folder: Path) -> None:
    steps = SIGNATURE_FRAMES // STEP
    example = {
        "inputs": torch.zeros(1, steps, BANDS, SIGNATURE_CHANNELS),
        "weights": torch.zeros(1, steps),
    }
    _export(network, example, (), folder / "signature.onnx")


def _export(
    network: nn.Module, example: dict[str, Tensor], with_steps: tuple[str, ...], path: Path
) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(example.values()),
            str(path),
            input_names=list(example),
            dynamic_axes={name: {1: "step"} for name in with_steps},
            opset_version=17,
            dynamo=False,
        )
