"""Simulated sites: people, and what a random sensor reports of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from recipes.tracker.data import CROWDS, RATE_HZ, Motion, Person, turned
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import NS, Array, Positions, Skeletons

Frames = list[Skeletons | Positions]

_BENCHMARK_S = 90
"""The benchmarks use this much from the start of each crowd, so `random_site` leaves it out."""
_FIRST_GHOST_ID = 10**6


class Faults(NamedTuple):
    """Faults of detection, as events a second. SensorErrors has the faults of the joints."""

    occlusions: float = 0.0
    """For each person."""
    ghosts: float = 0.0
    duplicates: float = 0.0
    """For each person."""

    @classmethod
    def random(cls, rng: Generator) -> "Faults":
        ranges = [(0.65, 0.01, 0.25), (0.55, 0.03, 2), (0.3, 0.005, 0.05)]
        return cls(*((rng.random() < share) * _log_uniform(rng, *ends) for share, *ends in ranges))


def random_site(motion: Motion, rng: Generator, frames: int = 500) -> tuple[list[Person], Frames]:
    """Return people, and about this many frames of a random sensor that sees them."""
    rate_hz = rng.choice([5, 10, 10, 10, 15, 15, 15, 20, 30])
    seconds = min(frames / rate_hz, 60)
    faults = Faults.random(rng)
    kind = rng.random()
    if kind < 0.6:
        name = rng.choice(list(CROWDS))
        start_s = rng.uniform(_BENCHMARK_S, CROWDS[name] - seconds)
        people = window(motion.crowd(name), start_s, seconds)
        share = _log_uniform(rng, 0.15, 1.5)
        people = [people[0]] + [person for person in people[1:] if rng.random() < share]
        if rng.random() < 0.25:
            people = driven_past(people, rng)
    elif kind < 0.78:
        people = room(seconds, int(rng.integers(1, 7)), rng)
    else:
        people = visitors(motion, 2 * seconds, rng)
        faults = faults._replace(occlusions=faults.occlusions / 3)  # there is nobody to hide behind
    if rng.random() < 0.1:
        people = with_riders(people, rng)
    elif rng.random() < 0.4:
        people = [_standing(one) if rng.random() < 0.4 else one for one in people]
    return people, observe(people, rate_hz, random_errors(rng), rng, faults)


def window(people: list[Person], start_s: float, seconds: float) -> list[Person]:
    """Return the people of that time, which then starts at zero."""
    parts = (person.during(start_s, start_s + seconds) for person in people)
    return [Person(part.start_s - start_s, part.joints) for part in parts if len(part.joints) > 4]


def room(seconds: float, count: int, rng: Generator) -> list[Person]:
    joints = walkers(round(seconds * RATE_HZ), count, RATE_HZ, rng)
    return [Person(0.0, one) for one in joints.swapaxes(0, 1)]


def visitors(motion: Motion, seconds: float, rng: Generator) -> list[Person]:
    """Return motion capture of people who come one after another to about the same place."""
    people, start_s = [], 0.0
    long = [clip for clip in motion.clips if len(clip) > 3 * RATE_HZ]
    while start_s < seconds:
        clip = turned(long[rng.integers(len(long))], rng.uniform(0, 2 * np.pi))
        people.append(Person(start_s, rng.uniform(0.9, 1.1) * clip).during(start_s, start_s + 8))
        start_s = people[-1].end_s + rng.uniform(-1, 4)
    return people


def driven_past(people: list[Person], rng: Generator) -> list[Person]:
    """Return the people as seen from a vehicle, which has each in view for a few seconds."""
    cruise = rng.uniform(2, 9) * np.exp(2j * np.pi * rng.random())
    swerve = rng.uniform(0, 4) * np.exp(2j * np.pi * rng.random())
    view_s = rng.uniform(2, 6)
    starts_s = [person.start_s + rng.choice([0, 0, 0.5, 2]) for person in people]
    parts = [one.during(start, start + view_s) for one, start in zip(people, starts_s, strict=True)]
    return [p.moved(cruise * p.t + swerve * np.sin(p.t / 3)) for p in parts if len(p.joints) > 4]


def with_riders(people: list[Person], rng: Generator) -> list[Person]:
    """Let one person in four pass at 2 to 9 m/s."""
    speeds = rng.uniform(2, 9, len(people)) * np.exp(2j * np.pi * rng.random(len(people)))
    return [
        person.moved(speed * (person.t - person.t.mean())) if rng.random() < 0.25 else person
        for person, speed in zip(people, speeds, strict=True)
    ]


def random_errors(rng: Generator) -> SensorErrors:
    kinds: Any = [SensorErrors.random, SensorErrors.random_extractor, SensorErrors.random_detector]
    return rng.choice(kinds, p=[0.5, 0.18, 0.32])(rng)


def observe(
    people: list[Person],
    rate_hz: float,
    errors: SensorErrors,
    rng: Generator,
    faults: Faults | None = None,
    *,
    mount: tuple[float, float, float] = (-8, 6, 1.5),
    visible: Callable[[int, Array], Array] | None = None,
) -> Frames:
    """Return a sensor's frames. The id of a real person's detection is their index in `people`.

    `visible(index, t)` says at which of the times `t` that person can be seen.
    """
    faults = faults or Faults()
    t = np.arange(int(max(person.end_s for person in people) * rate_hz) + 1) / rate_hz
    seen: list[dict[int, Array]] = [{} for _ in t]

    def detect(name: int, person: Person, errors: SensorErrors, occlusions: float) -> None:
        frames = np.flatnonzero((person.start_s <= t) & (t <= person.end_s))
        if not len(frames):
            return
        joints = errors.apply(person.at(t[frames])[:, None], t[frames], np.array(mount), rng)[:, 0]
        for _ in range(rng.poisson(occlusions * len(frames) / rate_hz)):
            first = int(rng.integers(len(frames)))
            joints[first : first + round(_log_uniform(rng, 0.3, 3.5) * rate_hz)] = np.nan
            if rng.random() < 0.3:  # a skeleton may slide away just before it is hidden
                last = joints[max(first - rng.integers(1, 6), 0) : first, :, :2]
                last += np.linspace(0, rng.normal(0, 0.5, 2), len(last) + 1)[1:, None]
        shown = np.isfinite(joints).any(axis=(1, 2))
        if visible and name < _FIRST_GHOST_ID:
            shown &= visible(name, t[frames])
        for frame, skeleton in zip(frames[shown], joints[shown], strict=True):
            seen[frame][name] = skeleton

    for name, person in enumerate(people):
        detect(name, person, errors, faults.occlusions)
    for name, ghost in enumerate(_ghosts(people, t[-1], rate_hz, faults, rng), _FIRST_GHOST_ID):
        detect(name, ghost, replace(errors, dropout_share=0), 0)
    return [_frame(found, time, errors.gives_points) for time, found in zip(t, seen, strict=True)]


def _standing(person: Person) -> Person:
    return person._replace(joints=person.joints[:1].repeat(len(person.joints), axis=0))


def _ghosts(
    people: list[Person], seconds: float, rate_hz: float, faults: Faults, rng: Generator
) -> Iterator[Person]:
    """Yield false detections that stand still, mostly for one frame, and duplicates of people."""
    for _ in range(rng.poisson(faults.ghosts * seconds)):
        near = people[rng.integers(len(people))]
        frame = rng.integers(len(near.joints))
        lasts_s = 1 / rate_hz if rng.random() < 0.7 else _log_uniform(rng, 1 / rate_hz, 1.5)
        joints = near.joints[frame, None].repeat(int(lasts_s * RATE_HZ) + 2, axis=0)
        away = _log_uniform(rng, 0.5, 8) * np.exp(2j * np.pi * rng.random())
        yield Person(near.t[frame], joints).moved(away)
    for person in people:
        for _ in range(rng.poisson(faults.duplicates * len(person.joints) / RATE_HZ)):
            start_s = rng.uniform(person.start_s, person.end_s)
            copy = person.during(start_s, start_s + rng.uniform(0.15, 1))
            if len(copy.joints) > 1:
                yield copy.moved(rng.uniform(0.05, 0.35) * np.exp(2j * np.pi * rng.random()))


def _frame(found: dict[int, Array], time_s: float, as_points: bool) -> Skeletons | Positions:
    joints = np.array(list(found.values()), np.float32).reshape(-1, 13, 3)
    ids = np.array(list(found), int)
    if as_points:
        return Positions(joints.mean(axis=1), round(time_s * NS), ids)
    return Skeletons(joints, round(time_s * NS), ids)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
