"""The paper's network as one would first write it in torch: the peer of the speed benchmark."""

import io
import warnings

import onnxruntime
import torch
from torch import nn
from torch.nn.functional import softplus

SIZE = 160


def _two_layers(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, SIZE), nn.ReLU(), nn.Linear(SIZE, outputs))


class EagerVrnn(nn.Module):
    """One step: a frame, noise and the state in; the ELBO and the next state out."""

    def __init__(self):
        super().__init__()
        self.frame, self.latent = _two_layers(SIZE, SIZE), _two_layers(SIZE, SIZE)
        self.prior = _two_layers(SIZE, 2 * SIZE)
        self.posterior = _two_layers(2 * SIZE, 2 * SIZE)
        self.emission = _two_layers(2 * SIZE, 2 * SIZE)
        self.lstm = nn.LSTMCell(2 * SIZE, SIZE)

    def forward(self, x, noise, hidden, cell):
        frame = self.frame(x)
        prior_mean, prior_sigma = self._gaussian(self.prior(hidden), 0.5)
        shift, sigma = self._gaussian(self.posterior(torch.cat((hidden, frame), 1)), 0.5)
        latent = self.latent(prior_mean + shift + sigma * noise)
        mean, spread = self._gaussian(self.emission(torch.cat((hidden, latent), 1)), 0.25)
        divergence = (prior_sigma / sigma).log() + (sigma**2 + shift**2) / (2 * prior_sigma**2)
        surprise = spread.log() + ((x - mean) / spread) ** 2 / 2
        elbo = -(surprise + divergence + 0.4189385).sum(1)  # (log(2 pi) - 1) / 2
        return elbo, *self.lstm(torch.cat((frame, latent), 1), (hidden, cell))

    @staticmethod
    def _gaussian(output, bias):
        mean, raw = output.chunk(2, 1)
        return mean, softplus(raw + bias) + 1e-3

    def run(self, frames):
        """The mean ELBO of [frame, batch, sample]."""
        total, hidden, cell = 0, *torch.zeros(2, *frames.shape[1:])
        for x, noise in zip(frames, torch.randn_like(frames), strict=True):
            elbo, hidden, cell = self(x, noise, hidden, cell)
            total = total + elbo
        return total.mean() / len(frames)

    def session(self):
        """The step in ONNX Runtime, on one thread."""
        graph, names = io.BytesIO(), ["x", "noise", "hidden", "cell"]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            example = tuple(torch.zeros(1, SIZE) for _ in names)
            torch.onnx.export(self, example, graph, input_names=names, dynamo=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return onnxruntime.InferenceSession(graph.getvalue(), options)
