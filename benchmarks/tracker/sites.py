"""Made-up sites: people, and what any sensor might report of them, with the truth.

The association costs and the path predictor are fitted on these.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.tracker.data import DATA, bench, mocap
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import NS, Positions, Skeletons

CROWDS = {"zara01": 360, "zara02": 420, "students03": 215}
"""Each pedestrian recording's length in seconds."""
BENCHMARK_S = 90
"""The acceptance benchmark takes this much from the start of each."""
RATE_HZ = bench.RATE_HZ
GHOST = 10**6
"""The first id of detections that are nobody."""


class Person(NamedTuple):
    start_s: float
    joints: np.ndarray
    """[frame, 13, 3] at RATE_HZ."""

    @property
    def end_s(self):
        return self.start_s + (len(self.joints) - 1) / RATE_HZ

    @property
    def t(self):
        return self.start_s + np.arange(len(self.joints)) / RATE_HZ

    def at(self, t):
        frame = np.clip((t - self.start_s) * RATE_HZ, 0, len(self.joints) - 1.001)
        share = (frame % 1)[:, None, None]
        return (
            self.joints[frame.astype(int)] * (1 - share)
            + self.joints[frame.astype(int) + 1] * share
        )

    def during(self, start_s, end_s):
        first = max(round((start_s - self.start_s) * RATE_HZ), 0)
        last = max(round((end_s - self.start_s) * RATE_HZ), 0)
        return Person(self.start_s + first / RATE_HZ, self.joints[first:last])

    def moved(self, shift):
        """`shift` is complex, one for all frames or one for each."""
        shift = np.reshape(shift, (-1, 1, 1))
        return self._replace(joints=self.joints + shift.real * [1, 0, 0] + shift.imag * [0, 1, 0])


class Troubles(NamedTuple):
    """What goes wrong besides SensorErrors, as rates a second."""

    hiding: float = 0.0
    """For each person."""
    ghosts: float = 0.0
    doubles: float = 0.0
    """For each person."""

    @classmethod
    def random(cls, rng):
        ranges = [(0.65, 0.01, 0.25), (0.55, 0.03, 2), (0.3, 0.005, 0.05)]
        return cls(*((rng.random() < chance) * between(rng, *ends) for chance, *ends in ranges))


def between(rng, low, high):
    return low * (high / low) ** rng.random()


@cache
def clips():
    return [clip[::2] for clip in mocap(held_out=False)]


@cache
def crowd(name):
    """Real gaits on a whole pedestrian recording."""
    gaits = list(bench.gaits(clips()))
    people = bench.crowd(DATA / f"pedestrians/ucy_{name}.csv", gaits, np.random.default_rng(0), 1e4)
    return [Person(first / RATE_HZ, joints) for first, joints in people]


def window(people, start_s, seconds):
    """The people of that time, which then starts at zero."""
    parts = (person.during(start_s, start_s + seconds) for person in people)
    return [Person(part.start_s - start_s, part.joints) for part in parts if len(part.joints) > 4]


def room(seconds, count, rng):
    joints = walkers(round(seconds * RATE_HZ), count, RATE_HZ, rng)
    return [Person(0.0, one) for one in joints.swapaxes(0, 1)]


def visitors(seconds, rng):
    """Motion capture: people who come one after another, to about the same place."""
    people, start_s = [], 0.0
    long = [clip for clip in clips() if len(clip) > 3 * RATE_HZ]
    while start_s < seconds:
        clip = bench.turn(long[rng.integers(len(long))], rng.uniform(0, 2 * np.pi))
        people.append(Person(start_s, rng.uniform(0.9, 1.1) * clip).during(start_s, start_s + 8))
        start_s = people[-1].end_s + rng.uniform(-1, 4)
    return people


def driven_past(people, rng):
    """As seen from a vehicle, which has each person in view for a few seconds."""
    cruise = rng.uniform(2, 9) * np.exp(2j * np.pi * rng.random())
    swerve = rng.uniform(0, 4) * np.exp(2j * np.pi * rng.random())
    view_s = rng.uniform(2, 6)
    parts = [
        person.during(start_s, start_s + view_s)
        for person in people
        for start_s in [person.start_s + rng.choice([0, 0, 0.5, 2])]
    ]
    return [
        part.moved(cruise * part.t + swerve * np.sin(part.t / 3))
        for part in parts
        if len(part.joints) > 4
    ]


def with_riders(people, rng):
    """One in four passes at speed."""
    speeds = rng.uniform(2, 9, len(people)) * np.exp(2j * np.pi * rng.random(len(people)))
    return [
        person.moved(speed * (person.t - person.t.mean())) if rng.random() < 0.25 else person
        for person, speed in zip(people, speeds, strict=True)
    ]


def random_errors(rng):
    draws = [SensorErrors.random, SensorErrors.random_extractor, SensorErrors.random_detector]
    return rng.choice(draws, p=[0.5, 0.18, 0.32])(rng)


def random_site(rng, frames=500):
    """People, and a sensor's frames of them. No path is from the acceptance benchmark's part."""
    rate_hz = rng.choice([5, 10, 10, 10, 15, 15, 15, 20, 30])
    seconds = min(frames / rate_hz, 60)
    troubles = Troubles.random(rng)
    kind = rng.random()
    if kind < 0.6:
        name = rng.choice(list(CROWDS))
        people = window(crowd(name), rng.uniform(BENCHMARK_S, CROWDS[name] - seconds), seconds)
        share = between(rng, 0.15, 1.5)
        people = [people[0]] + [person for person in people[1:] if rng.random() < share]
        if rng.random() < 0.25:
            people = driven_past(people, rng)
    elif kind < 0.78:
        people = room(seconds, rng.integers(1, 7), rng)
    else:
        people = visitors(2 * seconds, rng)
        troubles = troubles._replace(hiding=troubles.hiding / 3)  # there is nobody to hide behind
    if rng.random() < 0.1:
        people = with_riders(people, rng)
    return people, observe(people, rate_hz, random_errors(rng), rng, troubles)


def observe(people, rate_hz, errors, rng, troubles=None, *, place=(-8, 6, 1.5), visible=None):
    """Frames of Skeletons or Positions, whose ids are the truth.

    `visible(number, t)` says at which of the times `t` that person can be seen.
    """
    troubles = troubles or Troubles()
    t = np.arange(int(max(person.end_s for person in people) * rate_hz) + 1) / rate_hz
    seen = [{} for _ in t]

    def report(name, person, hiding=0.0, errors=errors):
        frames = np.flatnonzero((person.start_s <= t) & (t <= person.end_s))
        if not len(frames):
            return
        joints = errors.apply(person.at(t[frames])[:, None], t[frames], np.array(place), rng)[:, 0]
        for _ in range(rng.poisson(hiding * len(frames) / rate_hz)):
            first = rng.integers(len(frames))
            joints[first : first + round(between(rng, 0.3, 3.5) * rate_hz)] = np.nan
            if rng.random() < 0.2:  # a skeleton may go astray as it is being hidden
                joints[max(first - rng.integers(1, 4), 0) : first, :, :2] += rng.normal(0, 0.4, 2)
        shown = np.isfinite(joints).any(axis=(1, 2))
        if visible and name < GHOST:
            shown &= visible(name, t[frames])
        for frame, skeleton in zip(frames[shown], joints[shown], strict=True):
            seen[frame][name] = skeleton

    for name, person in enumerate(people):
        report(name, person, troubles.hiding)
    for name, ghost in enumerate(_ghosts(people, t[-1], rate_hz, troubles, rng), GHOST):
        report(name, ghost, errors=replace(errors, dropout_share=0))
    return [_frame(found, time, errors.gives_points) for time, found in zip(t, seen, strict=True)]


def _ghosts(people, seconds, rate_hz, troubles, rng):
    """Things that stand where nobody is, mostly for one frame, and second detections of people."""
    for _ in range(rng.poisson(troubles.ghosts * seconds)):
        near = people[rng.integers(len(people))]
        frame = rng.integers(len(near.joints))
        lasts_s = 1 / rate_hz if rng.random() < 0.7 else between(rng, 1 / rate_hz, 1.5)
        joints = near.joints[frame, None].repeat(int(lasts_s * RATE_HZ) + 2, axis=0)
        away = between(rng, 0.5, 8) * np.exp(2j * np.pi * rng.random())
        yield Person(near.t[frame], joints).moved(away)
    for person in people:
        for _ in range(rng.poisson(troubles.doubles * len(person.joints) / RATE_HZ)):
            start_s = rng.uniform(person.start_s, person.end_s)
            double = person.during(start_s, start_s + rng.uniform(0.15, 1))
            if len(double.joints) > 1:
                yield double.moved(rng.uniform(0.05, 0.35) * np.exp(2j * np.pi * rng.random()))


def _frame(found, time, as_points):
    joints = np.array(list(found.values()), np.float32).reshape(-1, 13, 3)
    ids = np.array(list(found), int)
    if as_points:
        return Positions(joints.mean(axis=1), round(time * NS), ids)
    return Skeletons(joints, round(time * NS), ids)


def truth_rows(people, t):
    """Rows of t, id, x, y, with hidden people too."""
    rows = []
    for name, person in enumerate(people):
        own = t[(person.start_s <= t) & (t <= person.end_s)]
        place = person.at(own).mean(axis=1)[:, :2]
        rows.append(np.column_stack([own, np.full(len(own), name), place]))
    return np.concatenate(rows)
