"""What training any of the networks needs: an optimiser, and a graph at the end."""

from pathlib import Path

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

LEARNING_RATE = 3e-3
_WARM_UP_STEPS, _DECAY_SHARE = 100, 0.8
_MAX_GRADIENT = 2.0


class Descent:
    """SOAP (Vyas and others), with a learning rate that falls to 0 over `steps`."""

    def __init__(
        self, network: nn.Module, steps: int, learning_rate: float = LEARNING_RATE
    ) -> None:
        self._network = network
        self._optimiser = SOAP(
            network.parameters(),
            lr=learning_rate,
            betas=(0.95, 0.99),
            weight_decay=0.05,
            precondition_frequency=40,
            max_precondition_dim=310,
        )
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser,
            lambda done: min((done + 1) / _WARM_UP_STEPS, 1, (1 - done / steps) / _DECAY_SHARE),
        )

    def step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT)
        self._optimiser.step()
        self._schedule.step()


def export(network: nn.Module, path: Path, **inputs: Tensor) -> None:
    """Write the network's graph, for inputs of any length."""
    torch.onnx.export(
        network,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamic_axes={name: {0: f"{name}_count"} for name in inputs},
        opset_version=17,
        dynamo=False,
    )
