"""Finding what may be people in one scan. Nothing here has a memory, so any process can run it."""

from dataclasses import dataclass, replace

import numpy as np

from seq_nodes.lidar.background import Snapshot
from seq_nodes.lidar.cells import Cells, best_apart
from seq_nodes.lidar.crops import RADIUS_M, Crops, mirror_images, turned
from seq_nodes.lidar.floor import Floor
from seq_nodes.lidar.networks import Networks
from seq_nodes.lidar.points import returns
from seq_nodes.lidar.rejections import unchanged
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.lidar.terrain import Terrain
from seq_nodes.streams import Array, Scan

MAX_CANDIDATES = 160
_MAX_POINTS = 160_000
"""A denser scan is thinned to this."""
_MIN_PROPOSAL_ODDS, _MIN_LYING_PROPOSAL_ODDS, _MIN_VERDICT = -2.0, -2.8, -4.5
_HOPELESS_ODDS = -3.0
_PROPOSALS_APART_M, _PEOPLE_APART_M = 0.3, 0.32
_BODY_RADIUS_M, _ANKLE_M = 0.3, 0.2
_SURROUNDINGS = 300
_LYING_M = 0.5
_UPRIGHT_VOTES = np.array([0.7, 0.35, 0.65, -3.4])
_LYING_VOTES = np.array([1.0, 0.65, 0.35, -0.2])
"""Weights of the proposal network, the verifier and the person network, and a prior for a room
with two people. They were chosen on simulated scans."""


@dataclass(frozen=True)
class Prepared:
    """A scan with all that `detect` needs to know of the scans before it."""

    scan: Scan
    floor: Floor
    """In the axes of the scan's results."""
    settings: LidarSettings
    networks: Networks
    number: int
    """Counts the scans."""
    rejections: Array
    wants_snapshot: bool


@dataclass(frozen=True)
class Candidates:
    """What may be people, in the level frame whose origin is the sensor."""

    scan: Scan
    """Without its points."""
    floor: Floor
    pose: Array
    """[4, 4] From that frame to the frame of the scan's results."""
    odds: Array
    """[candidate] The log-odds of a person, by shape alone."""
    centres: Array
    """[candidate, 3] On the ground."""
    origins: Array
    """[candidate, 3] Of the crops."""
    bearings: Array
    """[candidate] Of the crops."""
    headings: Array
    """[candidate, HEADINGS] Log-probabilities, counted from the crop's bearing."""
    images: Array
    embeddings: Array
    points: Array
    """[3, point] On the candidates, and on their surroundings."""
    groups: Array
    """[point] The candidate; one more than the last stands for the surroundings."""
    snapshot: Snapshot | None
    number: int
    rejections: Array
    """The proposals that were examined, and were clearly no person."""


def detect(prepared: Prepared) -> Candidates:
    """The costly part of extraction."""
    scan, floor, settings = prepared.scan, prepared.floor, prepared.settings
    networks = prepared.networks
    sensor_pose = np.eye(4) if scan.pose is None else scan.pose
    levelling = floor.levelling()
    pose = sensor_pose.copy()
    pose[:3, :3] = levelling.T
    sensor = np.array([0, 0, floor.sensor_m], np.float32)

    # Stand the scan on its floor.
    points = returns(
        scan.points, levelling @ sensor_pose[:3, :3], settings.min_range_m, _MAX_POINTS
    )
    snapshot = Snapshot.of(points, pose) if prepared.wants_snapshot else None
    points[2] += sensor[2]
    sweep = Sweep.of(points, floor.sensor_m)
    terrain, heights = Terrain.under(sweep)

    # A quick look at every cell, then a close one at the likely places.
    cells = Cells.of(sweep, heights, settings.max_range_m)
    proposals = best_places(cells, *networks.proposal(cells.features, cells.windows, cells.context))
    proposals = proposals[~unchanged(proposals, prepared.rejections)]
    places = proposals[:, :2]
    crops = Crops.at(sweep, np.column_stack([places, terrain.at(places)]))
    first_odds = networks.verify(mirror_images(crops.images), crops.context)
    possible = first_odds > _HOPELESS_ODDS
    rejections, proposals, crops = proposals[~possible], proposals[possible], crops.only(possible)
    second_odds, offsets, headings, embeddings = networks.person(crops.images, crops.context)
    votes = np.stack([proposals[:, 2], first_odds[possible], second_odds, np.ones(len(proposals))])
    verdicts = np.where(_low(crops), _LYING_VOTES @ votes, _UPRIGHT_VOTES @ votes)

    # Crops of one person agree on the centre.
    centres = crops.origins.copy()
    centres[:, :2] += turned(offsets, crops.bearings)
    likely = np.flatnonzero(verdicts > _MIN_VERDICT)
    kept = likely[best_apart(centres[likely], verdicts[likely], _PEOPLE_APART_M, MAX_CANDIDATES)]

    body_points, groups = _body_points(crops, offsets, kept)
    around = _surroundings(sweep, cells, centres[kept])
    return Candidates(
        scan=replace(scan, points=np.empty((0, 3), np.float32)),
        floor=floor,
        pose=pose,
        odds=verdicts[kept],
        centres=centres[kept] - sensor,
        origins=crops.origins[kept] - sensor,
        bearings=crops.bearings[kept],
        headings=headings[kept],
        images=crops.images[kept],
        embeddings=embeddings[kept],
        points=np.hstack([body_points, around]) - sensor[:, None],
        groups=np.append(groups, np.full(around.shape[1], len(kept))),
        snapshot=snapshot,
        number=prepared.number,
        rejections=np.vstack([rejections, proposals[verdicts <= _MIN_VERDICT]]),
    )


def best_places(cells: Cells, odds: Array, offsets: Array) -> Array:
    """The places that deserve a crop, as rows of x, y and the proposal network's log-odds."""
    likely = odds > np.where(cells.low, _MIN_LYING_PROPOSAL_ODDS, _MIN_PROPOSAL_ODDS)
    places, odds = cells.centres[likely] + offsets[likely], odds[likely]
    best = best_apart(places, odds, _PROPOSALS_APART_M, MAX_CANDIDATES)
    return np.column_stack([places[best], odds[best]])


def _low(crops: Crops) -> Array:
    """Which crops have nothing in the middle that is higher than someone lying down."""
    high = (crops.points[2] > _LYING_M) & (np.hypot(*crops.points[:2]) < _BODY_RADIUS_M)
    return np.bincount(crops.point_crops[high], minlength=len(crops.origins)) == 0


def _surroundings(sweep: Sweep, cells: Cells, centres: Array) -> Array:
    """A few points [3, point] from all over the scene, but not from the candidates."""
    points = sweep.points[:, cells.samples[:: 1 + len(cells.samples) // _SURROUNDINGS]]
    x, y = points[:2, :, None] - centres.T[:2, None]
    return points[:, (x * x + y * y > RADIUS_M**2).all(axis=1)]


def _body_points(crops: Crops, offsets: Array, kept: Array) -> tuple[Array, Array]:
    """The points [3, point] close to the centres of the `kept` crops, and which each is of."""
    rank = np.full(len(offsets), -1)
    rank[kept] = np.arange(len(kept))
    owners = crops.point_crops
    close = np.hypot(*(crops.points[:2] - offsets[owners].T)) < _BODY_RADIUS_M
    chosen = close & (rank[owners] >= 0) & (crops.points[2] > _ANKLE_M)
    owners = owners[chosen]
    points = turned(crops.points.T[chosen], crops.bearings[owners]) + crops.origins[owners]
    return points.T.astype(np.float32), rank[owners]
