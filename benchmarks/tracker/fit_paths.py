"""Fit the path predictor: about 2 minutes on one core.

    python -m benchmarks.tracker.fit_paths

The tracker follows two pedestrian recordings, motion capture and simulated rooms through random
sensors. The third recording, zara02, is left out.
"""

from typing import NamedTuple

import numpy as np
import torch

from benchmarks.tracker import sites
from benchmarks.tracker.fitting import fit, perceptron
from seq_nodes.streams import NS
from seq_nodes.tracker import Tracker, TrackerModel
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, UNITS, as_complex
from seq_nodes.tracker.paths.predictor import SHIPPED, describe

HELD_OUT = "zara02"
VIEWS = {"zara01": 6, "students03": 4}
"""How many sensors see each part of a recording."""
PART_S = 45
EVERY_S = 0.3
SWAY_M = 0.025
BACKWARDS_SHARE = 0.4
HIDDEN = (64, UNITS)
STEPS = 5000
BATCH = 512
LATER_S = AHEAD_S[1:]


class Examples(NamedTuple):
    """People are the last axis."""

    vectors: np.ndarray
    scalars: np.ndarray
    surplus: np.ndarray
    """[ahead] complex m/s: the true travel less that at constant velocity. NaN once gone."""


def swaying(people, rng):
    """The recorded paths are smooth, but a walker sways from side to side with each stride."""
    for person in people:
        step = np.gradient(person.joints[..., :2].mean(axis=1) @ [1, 1j])
        phase = 2 * np.pi * (np.abs(step).cumsum() / 1.35 + rng.random())
        side = 1j * step / (np.abs(step) + 0.02)
        yield person.moved(rng.uniform(0, SWAY_M) * side * np.sin(phase))


def varied(people, rng):
    """Two recordings are soon learnt by heart, so scale them, and play some backwards."""
    if rng.random() < BACKWARDS_SHARE:
        people = [sites.Person(PART_S + 1 - person.end_s, person.joints[::-1]) for person in people]
    return scaled(people, rng.uniform(0.8, 1.2))


def scaled(people, factor):
    """The same bodies on larger or smaller paths."""
    return [one.moved((factor - 1) * one.joints.mean(axis=1) @ [1, 1j, 0]) for one in people]


def indoors(rng):
    """People in small rooms, who stop and turn far more than those in a street."""
    for _ in range(24):
        yield scaled(sites.room(PART_S, rng.integers(1, 4), rng), rng.uniform(0.45, 1))
    for _ in range(8):
        yield sites.visitors(PART_S, rng)


def scenes(names, rng):
    for name in names:
        for start_s in np.tile(np.arange(0, sites.CROWDS[name] - 20, PART_S), VIEWS.get(name, 4)):
            people = sites.window(sites.crowd(name), start_s, PART_S)
            people = list(swaying(varied(people, rng), rng))
            yield people
            if rng.random() < 0.1:
                yield sites.driven_past(people, rng)
    for _ in range(6):
        yield sites.visitors(PART_S, rng)
        yield sites.with_riders(sites.room(PART_S / 2, 3, rng), rng)
    yield from indoors(rng)


def future(people, names, t):
    """The true places [ahead, person] after `t`, NaN where the person has gone."""
    places = np.full((len(AHEAD_S), len(names)), np.nan, complex)
    for column, name in enumerate(names):
        if 0 <= name < len(people):
            there = t + AHEAD_S <= people[name].end_s
            places[there, column] = people[name].at(t + AHEAD_S[there]).mean(axis=1) @ [1, 1j, 0]
    return places


def examples(people, model, rng):
    rate_hz = rng.choice([5, 10, 10, 10, 15])
    tracker = Tracker(model)
    for count, frame in enumerate(sites.observe(people, rate_hz, sites.random_errors(rng), rng)):
        if len(tracker.update(frame)) and count % round(EVERY_S * rate_hz) == 0:
            shown, tracks = tracker.remembered()
            situation = describe(shown, tracks)
            travel = future(people, tracks.source_id, frame.stamp_ns / NS) - as_complex(shown.place)
            surplus = travel[1:] / LATER_S[:, None] - as_complex(shown.velocity)
            yield Examples(situation.vectors, situation.scalars, surplus / situation.heading)


def gather(names, rng):
    model = TrackerModel.load()
    found = [one for people in scenes(names, rng) for one in examples(people, model, rng)]
    return Examples(*(np.concatenate(part, axis=-1) for part in zip(*found, strict=True)))


def tensors(found):
    """Features [case, feature] and targets [case, 2, ahead], of each example and its mirror."""
    vectors = np.hstack([found.vectors, found.vectors.conj()])
    surplus = np.hstack([found.surplus, found.surplus.conj()])
    features = np.vstack([vectors.real, vectors.imag, np.tile(found.scalars, 2)]).T
    targets = np.stack([surplus.real, surplus.imag]).transpose(2, 0, 1)
    return (torch.tensor(array, dtype=torch.float32).contiguous() for array in (features, targets))


def fitted(found, rng):
    """The mean minimises the distance. The ellipse is then sized to hold nine in ten."""
    features, targets = tensors(found)
    known = targets[:, 0].isfinite()
    targets = targets.nan_to_num()
    network = perceptron(features.shape[1], *HIDDEN, 4 * len(LATER_S))

    def errors(cases):
        outputs = network(features[cases]).reshape(-1, 4, len(LATER_S))
        miss, log_deviations = targets[cases] - outputs[:, :2], outputs[:, 2:]
        squares = (miss.detach() / log_deviations.exp()).square().sum(1)
        return miss.norm(dim=1), squares, log_deviations.sum(1)

    def loss():
        cases = torch.from_numpy(rng.integers(len(features), size=BATCH))
        distance, squares, log_area = errors(cases)
        surprisal = log_area + 4 * torch.log1p(squares / 6)  # Student's t, 6 degrees of freedom
        return ((distance + 0.03 * surprisal) * known[cases]).mean()

    weights = fit(network, loss, STEPS, decay=0.2)
    with torch.no_grad():
        squares = torch.where(known, errors(slice(None))[1], torch.nan).numpy()
    widening = np.log(np.nanquantile(squares, 0.9, axis=0) / ELLIPSE_90) / 2
    last_bias = list(weights.values())[-1]
    last_bias.reshape(4, -1)[2:] += widening
    return weights


def main():
    rng = np.random.default_rng(0)
    names = [name for name in sites.CROWDS if name != HELD_OUT]
    np.savez(SHIPPED, **fitted(gather(names, rng), rng))


if __name__ == "__main__":
    main()
