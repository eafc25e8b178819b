"""Random rooms and streets with people in them, seen from above the origin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from seq_nodes.simulation.lidar import furniture, street
from seq_nodes.simulation.lidar.bodies import HIPS, body
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.simulation.lidar.shapes import Thing, box, turn
from seq_nodes.streams import Array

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
ACTIVITIES = "up", "sit", "crouch", "lie", "ride", "lean"
FLOOR = Thing.of([box((0, 0, -0.5), (200, 200, 1))])
_PERSONAL_SPACE_M = 0.42


@dataclass
class Scene:
    """Things and people within `reach_m` of the origin, and `width_deg` about the x axis."""

    rng: Generator
    reach_m: float
    width_deg: float = 360.0
    things: list[Thing] = field(default_factory=lambda: [FLOOR])
    people: list[Array] = field(default_factory=list)
    """The true joints [13, 3] of each."""
    taken: list[tuple[float, float, float]] = field(default_factory=lambda: [(0, 0, 0.3)])
    """Discs that nothing else may stand in: x, y and radius."""
    walls: list[tuple[Array, float]] = field(default_factory=list)
    """Each one's direction and distance from the origin."""

    def anywhere(self, nearest_m: float = 0.7) -> Array:
        half = np.radians(min(self.width_deg / 2 + 3, 180))
        distance = nearest_m + (self.reach_m - nearest_m) * self.rng.random() ** 0.7
        return distance * turn(self.rng.uniform(-half, half))[:, 0]

    def claim(self, place: Array, radius: float) -> bool:
        """Take a disc of floor, if it is free and inside the walls."""
        x, y, radii = np.transpose(self.taken)
        free = (np.hypot(x - place[0], y - place[1]) > radii + radius).all()
        if not free or any(place @ outwards > distance for outwards, distance in self.walls):
            return False
        self.taken.append((place[0], place[1], radius))
        return True

    def add(self, things: list[Thing], transform: Array, place: Array) -> None:
        dropout = 0.7 * self.rng.random() ** 5
        self.things += [replace(thing.moved(transform, place), dropout=dropout) for thing in things]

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
                self.add(things, turn(angle + rng.normal(0, 0.1)), place)
                self.taken.append((place[0], place[1], min(high[0], 0.5)))
                along += 0.6 * (high[1] - low[1])

    def populate(self, poses: Poses, count: int, shares: Sequence[float]) -> None:
        """Try to place `count` people, some side by side. `shares` are those of ACTIVITIES."""
        rng = self.rng
        angle, place = 0.0, self.anywhere()
        for _ in range(count):
            if rng.random() < 0.3:
                place = place + rng.uniform(_PERSONAL_SPACE_M, 0.9) * turn(rng.uniform(0, 7))[:, 0]
                angle = rng.choice([angle, rng.uniform(0, 7)])
            else:
                place = self._beside(rng.uniform(0.5, 1)) if rng.random() < 0.2 else self.anywhere()
                angle = rng.uniform(0, 2 * np.pi)
            activity = rng.choice(ACTIVITIES, p=shares)
            joints, props, radius = self._someone(poses, activity)
            if self.claim(place, radius):
                self.add(props, turn(angle), place)
                self.add_person(joints @ turn(angle).T + place)
                if activity == "lean":
                    self._back(place)

    def add_person(self, joints: Array) -> None:
        self.things.append(body(joints, len(self.people), self.rng))
        self.people.append(joints)

    def _someone(self, poses: Poses, activity: str) -> tuple[Array, list[Thing], float]:
        """A pose, what the person sits on or at, and the room that they need."""
        rng = self.rng
        if activity in ("up", "lean"):
            return poses.upright(), [], _PERSONAL_SPACE_M / 2
        if activity == "crouch":
            return poses.crouching(), [], 0.35
        if activity == "lie":
            return poses.lying(), [], 0.7
        joints = poses.seated()
        hips_m = joints[HIPS, 2].mean()
        if activity == "ride":
            joints[9:] += (-0.1, 0, -0.2)
            poses.lean(joints, rng.uniform(0, 0.6))
            joints[:, 2] += 1 - hips_m
            return joints, street.bicycle(rng), 0.5
        seat = furniture.chair if rng.random() < 0.8 else furniture.sofa
        props = [t.moved(np.eye(3), (0.08, 0, 0)) for t in seat(rng, max(hips_m - 0.09, 0.15))]
        if rng.random() < 0.4:
            props += [t.moved(np.eye(3), (0.7, 0, 0)) for t in furniture.desk(rng)]
        return joints, props, 0.4

    def _back(self, place: Array) -> None:
        """Put a wall or a piece of furniture close behind or beside `place`."""
        rng = self.rng
        things = (furniture.wall if rng.random() < 0.7 else self._choose(AT_WALLS))(rng)
        away = turn(np.arctan2(place[1], place[0]) + rng.uniform(-1.4, 1.4))
        distance = rng.uniform(0.14, 0.45) - things[0].bounds()[0][0]
        self.add(things, away, place + away @ (distance, rng.normal(0, 0.2), 0))

    def _choose(self, makers: dict[Maker, float]) -> Maker:
        shares = np.cumsum(list(makers.values()))
        return list(makers)[shares.searchsorted(self.rng.uniform(0, shares[-1]))]

    def _beside(self, distance: float) -> Array:
        x, y, _ = self.taken[self.rng.integers(len(self.taken))]
        return np.array([x, y, 0]) + distance * turn(self.rng.uniform(0, 7))[:, 0]


def random_scene(
    poses: Poses,
    rng: Generator,
    width_deg: float,
    reach_m: float,
    clutter: float,
    shares: Sequence[float],
) -> Scene:
    """A room, or more likely a street where `reach_m` is long."""
    scene = Scene(rng, reach_m, width_deg)
    indoors = rng.random() < (0.85 if reach_m < 12 else 0.2)
    count = width_deg / 100 * reach_m**0.75
    scene.enclose(ceiling=indoors)
    scene.line_walls(
        AT_WALLS if indoors else OUTDOORS, reach_m * rng.uniform(0.01, 0.12) / clutter**2
    )
    makers = INDOORS if indoors else OUTDOORS
    scene.furnish(makers, round(clutter * count * rng.uniform(0.3, 2)))
    scene.populate(poses, round(count * rng.uniform(1.3, 3.3)), shares)
    scene.furnish(makers, round(clutter * count * rng.uniform(0.3, 2)))
    return scene
