"""Fitting the path predictor, on tracks of crowds, motion capture and simulated rooms."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from recipes.tracker import sites
from recipes.tracker.data import CROWDS, RATE_HZ, Motion, Person
from recipes.tracker.perceptron import perceptron, weights_of
from seq_nodes.streams import NS, Array
from seq_nodes.tracker import Tracker
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, as_complex
from seq_nodes.tracker.paths.predictor import describe
from seq_nodes.training import Schedule, fit

INDOORS = "indoors"
SCENES = (*CROWDS, INDOORS)
_VIEWS = {"zara01": 4, "zara02": 3, "students03": 3}
"""How many random sensors see each part of a crowd."""
_PART_S = 45
_EVERY_S = 0.3
_MAX_SWAY_M, _STRIDE_M = 0.025, 1.35
_BACKWARDS_SHARE = 0.4
_JITTERY_CROWD, _SMOOTHED_SHARE, _SMOOTHING_S = "students03", 0.67, 0.6
_HIDDEN = (64, 64)
_STEPS, _BATCH, _WEIGHT_DECAY = 1000, 512, 0.2
_LATER_S = AHEAD_S[1:, None]


class Examples(NamedTuple):
    """The fields of a Situation, and the target. Examples are the last axis."""

    vectors: Array
    scalars: Array
    correction: Array
    """[ahead] the true mean velocity less the tracker's, in the axes of the heading, or NaN."""


def training_examples(
    motion: Motion, name: str, new_tracker: Callable[[], Tracker], effort: float = 1.0
) -> Examples:
    """Return the examples of one of SCENES."""
    rng = np.random.default_rng(SCENES.index(name))
    scenes = list(_indoors(motion, rng) if name == INDOORS else _crowd(motion, name, rng))
    scenes = scenes[: math.ceil(effort * len(scenes))]
    return _joined([one for people in scenes for one in _track(new_tracker(), people, rng)])


def fit_paths(parts: list[Examples], effort: float = 1.0) -> dict[str, Array]:
    """Minimise the mean distance, and then scale the ellipses to hold nine people in ten."""
    found = _joined(parts)
    vectors = np.hstack([found.vectors, found.vectors.conj()])  # each example and its mirror image
    correction = np.hstack([found.correction, found.correction.conj()]).T
    inputs = np.vstack([vectors.real, vectors.imag, np.tile(found.scalars, 2)]).T
    features = torch.tensor(inputs).float().contiguous()
    targets = torch.tensor(np.stack([correction.real, correction.imag], axis=1)).float()
    known, targets = targets[:, 0].isfinite(), targets.nan_to_num()
    network = perceptron(features.shape[1], *_HIDDEN, 4 * len(_LATER_S))

    def errors(cases: Any) -> tuple[Tensor, Tensor, Tensor]:
        outputs = network(features[cases]).reshape(-1, 4, len(_LATER_S))
        miss, log_deviations = targets[cases] - outputs[:, :2], outputs[:, 2:]
        mahalanobis = (miss.detach() / log_deviations.exp()).square().sum(1)
        return miss.norm(dim=1), mahalanobis, log_deviations.sum(1)

    def losses(_: int) -> Iterator[Tensor]:
        while True:
            cases = torch.randint(len(features), (_BATCH,))
            distance, mahalanobis, log_area = errors(cases)
            surprisal = log_area + 4 * torch.log1p(mahalanobis / 6)  # Student's t, 6 degrees
            yield ((distance + 0.03 * surprisal) * known[cases]).mean()

    fit(
        network, losses, Schedule(math.ceil(effort * _STEPS), 5e-3, _WEIGHT_DECAY, warm_up_steps=50)
    )
    with torch.no_grad():
        mahalanobis = torch.where(known, errors(slice(None))[1], torch.nan).numpy()
    weights = weights_of(network)
    last_bias = list(weights.values())[-1].reshape(4, -1)
    last_bias[2:] += np.log(np.nanquantile(mahalanobis, 0.9, axis=0) / ELLIPSE_90) / 2
    return weights


def true_paths(people: list[Person], indices: Any, now_s: float) -> Array:
    """Return the positions [ahead, index] as x + iy. They are NaN for a person who has gone."""
    positions = np.full((len(AHEAD_S), len(indices)), np.nan, complex)
    for column, index in enumerate(indices):
        if 0 <= index < len(people):
            there = now_s + AHEAD_S <= people[index].end_s
            joints = people[index].at(now_s + AHEAD_S[there])
            positions[there, column] = joints.mean(axis=1) @ [1, 1j, 0]
    return positions


def _track(tracker: Tracker, people: list[Person], rng: Generator) -> Iterator[Examples]:
    rate_hz = rng.choice([5, 10, 10, 10, 15])
    for count, frame in enumerate(sites.observe(people, rate_hz, sites.random_errors(rng), rng)):
        if len(tracker.update(frame)) and count % round(_EVERY_S * rate_hz) == 0:
            shown, situation = tracker.people, describe(tracker.people, tracker.table)
            indices = tracker.table.fused.source_id[shown.column]
            travel = true_paths(people, indices, frame.stamp_ns / NS) - as_complex(shown.position)
            correction = travel[1:] / _LATER_S - as_complex(shown.velocity)
            yield Examples(situation.vectors, situation.scalars, correction / situation.heading)


def _crowd(motion: Motion, name: str, rng: Generator) -> Iterator[list[Person]]:
    """Yield parts of a crowd: scaled, and some reversed in time, against overfitting."""
    for start_s in np.tile(np.arange(0, CROWDS[name] - 20, _PART_S), _VIEWS[name]):
        people = sites.window(motion.crowd(name), start_s, _PART_S)
        if rng.random() < _BACKWARDS_SHARE:
            people = [Person(_PART_S + 1 - one.end_s, one.joints[::-1]) for one in people]
        if name == _JITTERY_CROWD and rng.random() < _SMOOTHED_SHARE:
            people = [_smoothed(one) for one in people]
        people = [_swaying(one, rng) for one in _scaled(people, rng.uniform(0.8, 1.2))]
        yield people
        if rng.random() < 0.1:
            yield sites.driven_past(people, rng)


def _indoors(motion: Motion, rng: Generator) -> Iterator[list[Person]]:
    """Yield people in small rooms, who stop and turn far more often than people in a street."""
    for _ in range(48):
        yield _scaled(sites.room(_PART_S, int(rng.integers(1, 4)), rng), rng.uniform(0.45, 1))
    for _ in range(28):
        yield sites.visitors(motion, _PART_S, rng)
    for _ in range(6):
        yield sites.with_riders(sites.room(_PART_S / 2, 3, rng), rng)


def _smoothed(person: Person) -> Person:
    """Remove the jitter of the labels, or the network learns to expect it in every dense crowd."""
    path = person.joints[..., :2].mean(axis=1) @ [1, 1j]
    line = np.linspace(path[0], path[-1], len(path))
    smooth = line + gaussian_filter1d(path - line, _SMOOTHING_S * RATE_HZ, mode="nearest")
    return person.moved(smooth - path)


def _swaying(person: Person, rng: Generator) -> Person:
    """Add the sideways sway of each stride, which the recorded paths are too smooth to show."""
    step = np.gradient(person.joints[..., :2].mean(axis=1) @ [1, 1j])
    phase = 2 * np.pi * (np.abs(step).cumsum() / _STRIDE_M + rng.random())
    side = 1j * step / (np.abs(step) + 0.02)
    return person.moved(rng.uniform(0, _MAX_SWAY_M) * side * np.sin(phase))


def _scaled(people: list[Person], factor: float) -> list[Person]:
    """Return the same bodies on longer or shorter paths."""
    return [one.moved((factor - 1) * one.joints.mean(axis=1) @ [1, 1j, 0]) for one in people]


def _joined(parts: list[Examples]) -> Examples:
    return Examples(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
