"""Finding what may be people in one scan. Nothing here has a memory, so any process can run it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from seq_nodes.lidar.cells import Cells, best_apart
from seq_nodes.lidar.crops import RADIUS_M, Crops, mirrored
from seq_nodes.lidar.floor import Floor
from seq_nodes.lidar.model import LidarModel
from seq_nodes.lidar.points import returns, turned
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.streams import Array, Scan

MAX_CANDIDATES = 400
APART_M = 0.3
"""Places that are nearer to each other than this are one."""
MAX_POINTS = 160_000
"""A denser scan is thinned to this."""
_MIN_PROPOSAL_ODDS, _PROMISING_ODDS = -1.0, 0.0
_CELL_SHARE = 1 / 3
"""The proposal network's weight in a shape's log-odds. It is coarse, but suits real bodies."""
_LOWEST_ODDS = -4.0
"""Lower log-odds are all taken to mean that nobody is there."""
_MAX_ODDS = 8.0


@dataclass(frozen=True)
class Proposals:
    """The proposal network's output for each occupied cell."""

    places: Array
    """[cell, 3] Where the person would stand, if the cell is part of one."""
    odds: Array
    """[cell] The log-odds that it is."""
    cells: Array
    """[point] The cell of each of the sweep's points, or -1."""

    @classmethod
    def of(cls, sweep: Sweep, model: LidarModel) -> "Proposals":
        cells = Cells.of(sweep)
        odds, offsets = model.propose(cells.features, cells.windows, cells.context)
        return cls(cells.centres + offsets, odds, cells.queries)

    def likely(self) -> Array:
        """Return the places [place, 3] whose shape is worth a crop."""
        return self.best_of(self.odds > _MIN_PROPOSAL_ODDS)

    def odds_at(self, places: Array) -> Array:
        """Return the best log-odds of the cells that propose each of `places` [place, 3]."""
        cells = np.flatnonzero(self.odds > _LOWEST_ODDS)
        ours, theirs = (
            np.array(p.T[:2], np.float32, order="C") for p in (self.places[cells], places)
        )
        x, y = ours[:, None] - theirs[..., None]
        near = np.where(x * x + y * y < APART_M**2, self.odds[cells], _LOWEST_ODDS)
        return near.max(axis=1, initial=_LOWEST_ODDS).clip(max=_MAX_ODDS)

    def best_of(self, chosen: Array) -> Array:
        """Return the distinct places [place, 3] that the `chosen` cells propose, the best first."""
        places = self.places[chosen]
        return places[best_apart(places, self.odds[chosen], APART_M, MAX_CANDIDATES)]


@dataclass(frozen=True)
class Candidates:
    """Places that the crop network has examined, in the sweep's frame."""

    odds: Array
    """[candidate] The log-odds of a person, by shape alone."""
    centres: Array
    """[candidate, 3] At the height of the surface under the person."""
    headings: Array
    """[candidate, HEADINGS] Log-probabilities, counted from the crop's bearing."""
    embeddings: Array
    origins: Array
    bearings: Array
    images: Array
    """`origins`, `bearings` and `images` are as in Crops."""

    @classmethod
    def at(
        cls, sweep: Sweep, proposals: Proposals, places: Array, model: LidarModel
    ) -> "Candidates":
        """Examine `places` [place, 3], and keep the likeliest of those that agree on a centre.

        One crop's odds are noisy. So each promising place is drawn again round its centre, and the
        odds are the mean over both crops and their mirror images.
        """
        crops = Crops.at(sweep, places)
        offsets, headings, embeddings = model.examine(crops.images, crops.context)
        odds, centres = _crop_odds(embeddings, model), places.copy()
        # The network has learnt centres only from people.
        centres[:, :2] += turned(offsets, crops.bearings) * (odds[:, None] > _LOWEST_ODDS)
        found = cls(odds, centres, headings, embeddings, places, crops.bearings, crops.images)
        found = found.distinct()
        odds = found.odds.copy()

        cell_odds = proposals.odds_at(found.centres)
        if (again := _shape_odds(odds, cell_odds) > _PROMISING_ODDS).any():
            second = Crops.at(sweep, found.centres[again])
            images = [mirrored(found.images[again]), second.images, mirrored(second.images)]
            *_, embeddings = model.examine(np.vstack(images), np.tile(second.context, (3, 1)))
            odds[again] = (odds[again] + _crop_odds(embeddings, model).reshape(3, -1).sum(0)) / 4
        return replace(found, odds=_shape_odds(odds, cell_odds))

    def __getitem__(self, chosen: Array) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: "Candidates") -> "Candidates":
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Candidates(*map(np.concatenate, pairs))

    def distinct(self) -> "Candidates":
        """Return the likeliest of each group of crops that agree on a centre."""
        return self[best_apart(self.centres[:, :2], self.odds, APART_M, len(self.odds))]

    def poses(self, headings: Array, model: LidarModel) -> tuple[Array, Array, Array]:
        """Return each one's joints [13, 3] if they face `headings`.

        Also returns each joint's expected error, and the log-odds that they do face that way.
        """
        headings = (headings - self.bearings).astype(np.float32)
        joints, log_errors, facing = model.pose(self.images, self.embeddings, headings)
        joints = turned(joints, self.bearings[:, None]) + self.origins[:, None]
        return joints, np.exp(log_errors), facing


@dataclass(frozen=True)
class Prepared:
    """A scan with all that `detect` needs to know of the scans before it."""

    scan: Scan
    floor: Floor
    """In the axes of the scan's frame."""
    settings: LidarSettings
    model: LidarModel


@dataclass(frozen=True)
class Detection:
    """The result of one scan, before earlier scans are taken into account."""

    scan: Scan
    """Without its points."""
    floor: Floor
    points: Array
    """[3, point] All returns, in a level frame at the sensor."""
    sweep: Sweep
    proposals: Proposals
    candidates: Candidates

    @property
    def crowded(self) -> bool:
        """Whether more places deserved a crop than the limit allows."""
        return len(self.proposals.likely()) == MAX_CANDIDATES


def detect(prepared: Prepared) -> Detection:
    """Propose places and examine them. This is the costly part of extraction."""
    scan, floor, settings = prepared.scan, prepared.floor, prepared.settings
    points = returns(
        scan.points, floor.levelling() @ scan.rotation, settings.min_range_m, MAX_POINTS
    )
    found = detect_on(points, floor.sensor_m, settings.max_range_m, prepared.model)
    return Detection(replace(scan, points=np.empty((0, 3), np.float32)), floor, points, *found)


def detect_on(
    points: Array, sensor_m: float, range_m: float, model: LidarModel
) -> tuple[Sweep, Proposals, Candidates]:
    """Look for people within `range_m` in `points` [3, point] of a level frame at the sensor."""
    on_floor = points + np.array([[0], [0], [sensor_m]], np.float32)
    sweep = Sweep.of(on_floor, sensor_m, range_m + RADIUS_M)
    proposals = Proposals.of(sweep, model)
    places = proposals.likely()
    places = places[np.hypot(*places.T[:2]) < range_m]
    return sweep, proposals, Candidates.at(sweep, proposals, places, model)


def _crop_odds(embeddings: Array, model: LidarModel) -> Array:
    return model.odds(embeddings).clip(-_MAX_ODDS, _MAX_ODDS)


def _shape_odds(crop_odds: Array, cell_odds: Array) -> Array:
    return (1 - _CELL_SHARE) * crop_odds + _CELL_SHARE * cell_odds
