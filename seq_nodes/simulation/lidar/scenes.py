"""Random rooms and streets with people in them, seen from above the origin."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from seq_nodes.simulation.lidar import furniture, street
from seq_nodes.simulation.lidar.bodies import HIPS, body
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.simulation.lidar.relief import FLOOR, height_of, uneven_ground
from seq_nodes.simulation.lidar.shapes import Thing, box, turn
from seq_nodes.streams import Array

Choice = TypeVar("Choice")
Maker = Callable[[Generator], list[Thing]]

INDOORS: dict[Maker, float] = {
    furniture.chair: 9,
    furniture.desk: 3,
    furniture.shelves: 1.2,
    furniture.cabinet: 2,
    furniture.sofa: 1,
    furniture.plant: 1.5,
    furniture.stand: 2.5,
    furniture.board: 1.5,
    furniture.ladder: 0.4,
    furniture.stack: 3,
    furniture.junk: 3,
    furniture.pillar: 1,
    furniture.wall: 1.2,
    furniture.workbench: 2,
    furniture.bed: 0.8,
    furniture.wheelchair: 0.5,
    furniture.trolley: 1,
}
AT_WALLS: dict[Maker, float] = {
    furniture.workbench: 5,
    furniture.desk: 2,
    furniture.shelves: 2,
    furniture.cabinet: 2,
    furniture.stack: 3,
    furniture.junk: 2,
    furniture.stand: 2,
    furniture.chair: 2,
    furniture.plant: 1,
    furniture.board: 1,
    furniture.hanging: 2,
    furniture.pillar: 1,
}
OUTDOORS: dict[Maker, float] = {
    street.post: 4,
    street.tree: 2.5,
    street.bush: 4,
    street.car: 1.5,
    street.bicycle: 1.2,
    street.motorcycle: 1.5,
    street.fence: 1,
    street.kerb: 1.5,
    furniture.plant: 1,
    furniture.cabinet: 1,
    furniture.board: 1,
    furniture.sofa: 0.5,
    furniture.chair: 0.5,
    furniture.stack: 1.5,
    furniture.junk: 2.5,
    furniture.wall: 1.2,
}
_PERSONAL_SPACE_M = 0.42
_ROOM_NEEDED_M = {"active": 0.3, "sitting": 0.35, "crouching": 0.35, "lying": 0.55, "cycling": 0.4}


@dataclass
class Scene:
    """Things and people within `reach_m` of the origin, and `width_deg` about the x axis."""

    rng: Generator
    reach_m: float
    width_deg: float = 360.0
    things: list[Thing] = field(default_factory=lambda: [FLOOR])
    people: list[Array] = field(default_factory=list)
    """The true joints [13, 3] of each."""
    taken: Array = field(default_factory=lambda: np.array([[0, 0, 0.25]]))
    """[disc, 3] The x, y and radius of each place that nothing else may stand in."""
    walls: list[tuple[Array, float]] = field(default_factory=list)
    """Each one's direction and distance from the origin."""
    ground: Callable[[float, float], float] = lambda x, y: 0.0
    """The height of the ground at a place; NaN where nothing can stand."""
    favourites: Array = field(default_factory=lambda: np.empty((0, 3)))
    """[place, 3] Where half of everything is put."""

    def anywhere(self, nearest_m: float = 0.5) -> Array:
        if len(self.favourites) and self.rng.random() < 0.5:
            return self.rng.choice(self.favourites).copy()
        half = np.radians(min(self.width_deg / 2 + 3, 180))
        distance = nearest_m + (self.reach_m - nearest_m) * self.rng.random() ** 0.7
        return distance * turn(self.rng.uniform(-half, half))[:, 0]

    def claim(self, place: Array, radius: float) -> bool:
        """Take a disc of ground, if it is free and inside the walls, and put `place` on it."""
        x, y, radii = self.taken.T
        free = (np.hypot(x - place[0], y - place[1]) > radii + radius).all()
        if not free or any(place @ outwards > distance for outwards, distance in self.walls):
            return False
        place[2] = self.ground(place[0], place[1])
        self.reserve(place, radius)
        return bool(np.isfinite(place[2]))

    def reserve(self, place: Array, radius: float) -> None:
        self.taken = np.vstack([self.taken, [place[0], place[1], radius]])

    def add(self, things: list[Thing], transform: Array, place: Array) -> None:
        dropout = 0.7 * self.rng.random() ** 5
        self.things += [replace(thing.moved(transform, place), dropout=dropout) for thing in things]

    def make_uneven(self) -> None:
        """Put a ramp, a platform or stairs into a scene that is still empty."""
        start_m = max(self.reach_m * self.rng.uniform(0.15, 0.5), 1)
        ground, self.favourites = uneven_ground(self.rng, start_m)
        self.things, self.ground = [ground], partial(height_of, ground)

    def furnish(self, makers: dict[Maker, float], count: int) -> None:
        """Try to place `count` objects, often next to each other."""
        rng = self.rng
        for _ in range(count):
            things = self._choose(makers)(rng)
            low, high = things[0].bounds()
            place = self._beside(rng.uniform(0.5, 1.2)) if rng.random() < 0.4 else self.anywhere(1)
            clear_of_sensor = np.hypot(*place[:2]) > 0.3 + (high - low)[:2].max() / 2
            if clear_of_sensor and self.claim(place, min((high - low)[:2].mean() / 2.4, 1.3)):
                self.add(things, turn(rng.uniform(0, 7)) * rng.normal(1, 0.05, 3), place)

    def enclose(self, ceiling: bool, lowest_m: float = 2.5) -> None:
        """Put up walls, with steps and doorways, at about the scene's reach."""
        rng = self.rng
        height = rng.uniform(lowest_m, lowest_m + 2) if ceiling else rng.uniform(1, 8)
        if ceiling:
            self.things.append(Thing.of([box((0, 0, height + 0.1), (200, 200, 0.2))]))
        for angle in rng.uniform(0, np.pi / 2) + np.arange(4) * np.pi / 2:
            distance = self.reach_m * rng.uniform(0.65, 1.05)
            edges = np.sort([-1.3, 1.3, *rng.uniform(-1, 1, rng.integers(7))]) * self.reach_m
            panels = [
                box((distance + 0.6 + rng.normal(0, 0.15), (a + b) / 2, 0), (1, b - a, 2 * height))
                for a, b in pairwise(edges)
                if rng.random() < (0.9 if ceiling else 0.6)
            ]
            if panels:
                self.things.append(Thing.of(panels).moved(turn(angle), (0, 0, 0)))
                self.walls.append((turn(angle)[:, 0], distance - 0.1))

    def line_walls(self, makers: dict[Maker, float], gap_m: float) -> None:
        """Stand objects in a row along the walls that are in view, as people do."""
        rng = self.rng
        for outwards, distance in self.walls:
            angle = np.arctan2(outwards[1], outwards[0])
            along = -self.reach_m
            while (along := along + rng.exponential(gap_m) + 0.3) < self.reach_m:
                place = turn(angle) @ (distance, along, 0)
                in_view = abs(np.arctan2(place[1], place[0])) < np.radians(self.width_deg / 2)
                if not in_view or np.hypot(distance, along) > 1.2 * self.reach_m:
                    continue
                things = self._choose(makers)(rng)
                low, high = things[0].bounds()
                place -= outwards * (rng.uniform(0.6, 1.1) * high[0] - 0.1)
                place[2] = np.nan_to_num(self.ground(place[0], place[1]))
                self.add(things, turn(angle + rng.normal(0, 0.1)), place)
                self.reserve(place, min(high[0], 0.5))
                along += 0.6 * (high[1] - low[1])

    def populate(self, poses: Poses, count: int) -> None:
        """Try to place `count` people, some side by side."""
        rng = self.rng
        angle, place = 0.0, self.anywhere()
        for _ in range(count):
            if rng.random() < 0.3:
                place = place + rng.uniform(_PERSONAL_SPACE_M, 0.9) * turn(rng.uniform(0, 7))[:, 0]
                angle = rng.choice([angle, rng.uniform(0, 7)])
            else:
                place = (
                    self._beside(rng.uniform(0.22, 1)) if rng.random() < 0.25 else self.anywhere()
                )
                angle = rng.uniform(0, 2 * np.pi)
            activity = self._choose(poses.shares)
            if self.claim(place, _ROOM_NEEDED_M.get(activity, _PERSONAL_SPACE_M / 2)):
                joints, props = self._someone(poses, activity)
                self.add(props, turn(angle), place)
                self.add_person(joints @ turn(angle).T + place)
                if activity == "at a wall":
                    self._back(place)

    def add_person(self, joints: Array) -> None:
        self.things.append(body(joints, len(self.people), self.rng))
        self.people.append(joints)

    def _someone(self, poses: Poses, activity: str) -> tuple[Array, list[Thing]]:
        """A pose, and what the person rests on or holds."""
        rng = self.rng
        if activity == "cycling":
            return poses.cycling(), street.bicycle(rng)
        if activity == "pushing":
            held = (furniture.trolley, furniture.wheelchair, street.bicycle)[rng.integers(3)](rng)
            return poses.upright(), _shifted(held, rng.uniform(0.5, 1), rng.normal(0, 0.25))
        if activity == "lying" and rng.random() < 0.3:
            top_m = rng.uniform(0.3, 0.85)
            return np.add(poses.lying(), (0, 0, top_m - 0.02)), furniture.bed(rng, top_m)
        if activity == "sitting":
            joints = poses.seated()
            seat = self._choose({furniture.chair: 6, furniture.sofa: 2, furniture.wheelchair: 2})
            props = _shifted(seat(rng, max(joints[HIPS, 2].mean() - 0.09, 0.15)), 0.08)
            return joints, props + (
                _shifted(furniture.desk(rng), 0.7) if rng.random() < 0.3 else []
            )
        drawn = {
            "active": poses.active,
            "crouching": poses.crouching,
            "lying": poses.lying,
            "gesturing": poses.gesturing,
        }
        return drawn.get(activity, poses.upright)(), []

    def _back(self, place: Array) -> None:
        """Put a wall or a piece of furniture close behind or beside `place`."""
        rng = self.rng
        things = (furniture.wall if rng.random() < 0.7 else self._choose(AT_WALLS))(rng)
        away = turn(np.arctan2(place[1], place[0]) + rng.uniform(-1.4, 1.4))
        distance = rng.uniform(0.1, 0.4) - things[0].bounds()[0][0]
        self.add(things, away, place + away @ (distance, rng.normal(0, 0.2), 0))

    def _choose(self, choices: Mapping[Choice, float]) -> Choice:
        shares = np.cumsum(list(choices.values()))
        return list(choices)[shares.searchsorted(self.rng.uniform(0, shares[-1]))]

    def _beside(self, distance: float) -> Array:
        x, y, _ = self.taken[self.rng.integers(len(self.taken))]
        return np.array([x, y, 0]) + distance * turn(self.rng.uniform(0, 7))[:, 0]


def _shifted(things: list[Thing], x: float, y: float = 0.0) -> list[Thing]:
    return [thing.moved(np.eye(3), (x, y, 0)) for thing in things]


def random_scene(poses: Poses, rng: Generator, width_deg: float, reach_m: float) -> Scene:
    """A room, or more likely a street where `reach_m` is long. Some have stairs or a ramp."""
    scene = Scene(rng, reach_m, width_deg)
    if uneven := rng.random() < 0.3:
        scene.make_uneven()
    indoors = rng.random() < (0.85 if reach_m < 12 else 0.2)
    count, clutter = width_deg / 100 * reach_m**0.75, rng.uniform(0.25, 1)
    scene.enclose(ceiling=indoors, lowest_m=4.5 if uneven else 2.3)
    scene.line_walls(
        AT_WALLS if indoors else OUTDOORS, reach_m * rng.uniform(0.01, 0.12) / clutter**2
    )
    makers = INDOORS if indoors else OUTDOORS
    scene.furnish(makers, round(clutter * count * rng.uniform(0.3, 2)))
    scene.populate(poses, round(count * rng.uniform(1.5, 3.5)))
    scene.furnish(makers, round(clutter * count * rng.uniform(0.3, 2)))
    return scene
