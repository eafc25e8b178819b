"""Other detectors, and the default one with a part taken out."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch import nn

from benchmarks.novelty.data import Found, decide, frames_of, train, train_on_elbo_alone
from seq_nodes.evaluation.novelty import baselines
from seq_nodes.novelty.frontend.features import Spectrum
from seq_nodes.novelty.learning import fitting
from seq_nodes.novelty.learning.train import FOLDS
from seq_nodes.novelty.presets import DEFAULT, PRESETS, RATE_HZ
from seq_nodes.novelty.scoring.calibration import RateCalibration
from seq_nodes.novelty.scoring.events import PAUSE_S
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.novelty.scoring.vrnn import initial_weights

LOOKAHEAD_S = (baselines.SMOOTHING // 2 * baselines.HOP + baselines.WIDTH) / RATE_HZ


def denoising_autoencoder(train, hidden=128, steps=400):
    """Minus the error of a two-layer LSTM that restores log-mels from noisy copies."""
    torch.manual_seed(0)
    centre, scale = train.mean(axis=0), train.std(axis=0)
    data = torch.tensor((train - centre) / scale)
    lstm, out = nn.LSTM(len(centre), hidden, 2), nn.Linear(hidden, len(centre))
    optimiser = torch.optim.Adam([*lstm.parameters(), *out.parameters()], 3e-3)
    for _ in range(steps):
        clean = data[torch.randint(len(data) - 30, (32,)) + torch.arange(30)[:, None]]
        optimiser.zero_grad()
        (out(lstm(clean + 0.25 * torch.randn_like(clean))[0]) - clean).square().mean().backward()
        optimiser.step()

    @torch.inference_mode()
    def score(levels):
        x = torch.tensor((levels - centre) / scale)[:, None]
        return -(out(lstm(x)[0]) - x).norm(dim=2)[:, 0].numpy()

    return score


RIVALS = {
    "Loudness": baselines.loudness,
    "Gaussian mixture": baselines.gaussian_mixture,
    "Nearest neighbour": baselines.nearest_neighbour,
    "LSTM denoising autoencoder": denoising_autoencoder,
}


def rival(fit, normal):
    """A function from audio to what is found in it. The model is fitted once."""
    fitted = []

    def once(levels):
        fitted[:] = fitted or [fit(levels)]
        return fitted[0]

    def find(audio):
        times, scores, threshold = baselines.judge(once, normal, audio)
        spans = bridged(times[scores < threshold], baselines.HOP / RATE_HZ)
        return Found(spans, [onset + LOOKAHEAD_S for onset, _ in spans])

    return find


def bridged(times, frame_s):
    """Spans from the times of novel frames, with the pauses bridged that the default bridges."""
    runs = np.split(times, np.flatnonzero(np.diff(times) > PAUSE_S) + 1)
    return [(run[0], run[-1] + frame_s) for run in runs if len(run)]


class WithoutVrnn(Scorer):
    """The same features, background and loudness, with nothing or a Gaussian for the timbre."""

    def __init__(self, frames, gaussian):
        features = Spectrum(DEFAULT)
        norms = {name: np.float32(norm) for name, norm in features.measure(frames).items()}
        super().__init__(DEFAULT, initial_weights(DEFAULT, np.random.default_rng(0)) | norms)
        spread = np.cov(features.inputs(frames, norms).T)
        spread = spread if gaussian == "full" else np.diag(np.diag(spread))
        precision = np.linalg.inv(spread + DEFAULT.min_sigma**2 * np.eye(len(spread)))
        self._whiten = np.linalg.cholesky(precision) * bool(gaussian)

    def _elbo(self, x):
        self._age += len(x)
        return (-np.square(x @ self._whiten).sum(axis=1) / 2).tolist()


def ablations(trained, normal):
    """For each variant, a function from frames to spans. Each is calibrated as the default is."""
    model, frames = trained.model, frames_of(normal)

    def held_out(gaussian):
        edges = [len(frames) * k // FOLDS for k in range(FOLDS + 1)]
        return np.concatenate(
            [
                WithoutVrnn(np.delete(frames, part, 0), gaussian).score(frames[part])[0][25:]
                for part in map(slice, edges, edges[1:])
            ]
        )

    def variant(usual, score):
        calibration = RateCalibration.fit(usual, DEFAULT.frame_s)
        return lambda audio: decide(calibration, score(audio))

    def full(audio, model=model):
        return Scorer(model.preset, model.arrays).score(audio)

    def without(gaussian, audio):
        return WithoutVrnn(frames, gaussian).score(audio)

    def vrnn_alone(audio):
        scores, excuses = full(audio)
        return np.subtract(scores, without("", audio)[0]).tolist(), excuses

    def three_sigma(audio):
        usual, scores = (
            np.convolve(each, np.ones(5) / 5, "same")
            for each in (trained.held_out_scores, full(audio)[0])
        )
        novel = np.flatnonzero(scores < usual.mean() - 3 * usual.std())
        return bridged((novel + 0.5) * DEFAULT.frame_s, DEFAULT.frame_s)

    frames_a_step = DEFAULT.batch * DEFAULT.sequence
    with patch.dict(PRESETS, default=replace(DEFAULT, memory=1, sequence=1, batch=frames_a_step)):
        static = train(normal)
    with patch.object(fitting, "varied", lambda powers, *_: powers):
        unvaried = train(normal)

    def retrained(other):
        return variant(other.held_out_scores, partial(full, model=other.model))

    return {
        "Default": variant(trained.held_out_scores, full),
        "No VRNN: loudness alone": variant(held_out(""), partial(without, "")),
        "A diagonal Gaussian for the VRNN": variant(held_out("diag"), partial(without, "diag")),
        "A full Gaussian for the VRNN": variant(held_out("full"), partial(without, "full")),
        "The VRNN without memory": retrained(static),
        "The VRNN trained on its ELBO alone": retrained(train_on_elbo_alone(normal)),
        "The VRNN trained without variations": retrained(unvaried),
        "No loudness: the VRNN alone": variant(trained.held_out_scores - held_out(""), vrnn_alone),
        "The 3-sigma rule on the default's score": three_sigma,
    }
