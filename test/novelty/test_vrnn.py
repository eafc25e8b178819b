from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import norm

from seq_nodes.novelty.listening.paper import PAPER_VRNN
from seq_nodes.novelty.scoring.evidence import SITE_VRNN
from seq_nodes.novelty.scoring.vrnn import State, Vrnn, initial_weights


def network(sizes, frames, batch=()):
    rng = np.random.default_rng(0)
    weights = initial_weights(sizes, rng)
    for layer in weights.values():
        layer[-1] += rng.normal(0, 0.2, layer.shape[1])
    x, noise = (
        rng.standard_normal((frames, *batch, size), np.float32)
        for size in (sizes.frame, sizes.latent)
    )
    return weights, x, noise, sizes.blank_state(*batch)


def textbook_elbo(weights, frames, noise, sizes):
    """Layer by layer, in double precision."""

    def dense(name, *inputs):
        return np.concatenate([*inputs, [1.0]]) @ weights[name]

    def part(name, *inputs):
        return dense(f"{name}_out", np.maximum(dense(f"{name}_in", *inputs), 0))

    def gaussian(output, bias, floor):
        mean, raw = np.split(output, 2)
        return mean, np.log1p(np.exp(raw + bias)) + floor

    h = c = np.zeros(sizes.hidden)
    for x, draw in zip(frames, noise, strict=True):
        frame = part("frame", x)
        p_mean, p_sigma = gaussian(part("prior", h), 0.5, 1e-3)
        shift, q_sigma = gaussian(part("posterior", h, frame), 0.5, 1e-3)
        latent = part("latent", p_mean + shift + q_sigma * draw)
        mean, sigma = gaussian(part("emission", h, latent), 0.25, sizes.min_sigma)
        kl = np.log(p_sigma / q_sigma) + (q_sigma**2 + shift**2) / (2 * p_sigma**2) - 0.5
        yield norm.logpdf(x, mean, sigma).sum() - kl.sum()
        enter, forget, show, candidate = np.split(dense("lstm", h, frame, latent), 4)
        c = expit(forget) * c + expit(enter) * np.tanh(candidate)
        h = expit(show) * np.tanh(c)


@pytest.mark.parametrize("sizes", [SITE_VRNN, PAPER_VRNN], ids=["default", "paper"])
def test_the_elbo_is_equation_3(sizes):
    weights, x, noise, state = network(sizes, 20)
    elbo, _ = Vrnn(weights, sizes).elbo(x, noise, state)
    assert elbo == pytest.approx(list(textbook_elbo(weights, x, noise, sizes)), rel=1e-4)


def test_the_elbo_is_below_the_log_probability():
    sizes = replace(SITE_VRNN, frame=2, min_sigma=0.3, hidden=4, latent=1)
    weights, _, noise, state = network(sizes, 1, (20_000,))
    x = np.full((1, 20_000, 2), 0.7, np.float32)
    bound = Vrnn(weights, sizes).elbo(x, noise, state)[0].mean()
    # With the posterior made the prior, a one-sample ELBO is the likelihood of a draw from it.
    prior = np.append(np.maximum(weights["prior_in"][-1], 0), 1) @ weights["prior_out"]
    weights["posterior_out"][:] = 0
    weights["posterior_out"][-1, 1] = prior[1]
    log_prob = np.log(np.exp(Vrnn(weights, sizes).elbo(x, noise, state)[0]).mean())
    assert log_prob - 3 < bound < log_prob


def test_the_paper_preset_has_the_papers_weights():
    weights = initial_weights(PAPER_VRNN, np.random.default_rng(0))
    assert sum(layer.size for layer in weights.values()) == 693_920
    assert weights["lstm"][-1].tolist() == [0] * 160 + [1] * 160 + [0] * 320


@pytest.mark.parametrize(("sizes", "frames"), [(SITE_VRNN, 1000), (PAPER_VRNN, 300)])
def test_the_training_and_the_running_network_agree(sizes, frames):
    weights, x, noise, state = network(sizes, frames, (2,))
    tensors = {name: torch.from_numpy(layer) for name, layer in weights.items()}
    trained, _ = Vrnn(tensors, sizes, torch).elbo(
        torch.from_numpy(x), torch.from_numpy(noise), State(*map(torch.from_numpy, state))
    )
    running, state, scores = Vrnn(weights, sizes), sizes.blank_state(), []
    for start in range(0, frames, 7):
        elbo, state = running.elbo(x[start : start + 7, 1], noise[start : start + 7, 1], state)
        scores += elbo.tolist()
    assert scores == pytest.approx(trained[:, 1].tolist(), rel=1e-3)
