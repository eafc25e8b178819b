"""Adapting the extractor to one site, from unlabelled scans of it.

What stays in its place throughout a recording is furniture. Simulated people are cast into the
scans, as for the shipped model. The crop network's last layers then learn to lower the odds of the
furniture, and to keep those of the simulated people and of whatever moved.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import softplus

from seq_nodes.errors import InputError
from seq_nodes.lidar.background import Background
from seq_nodes.lidar.detection import Proposals, detect
from seq_nodes.lidar.extractor import Extractor
from seq_nodes.lidar.learning.examples import crop_examples
from seq_nodes.lidar.learning.places import Place
from seq_nodes.lidar.memory import belief_by_shape
from seq_nodes.lidar.model import LidarModel, odds_of
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.lidar.survey import Survey
from seq_nodes.process import one_torch_thread
from seq_nodes.simulation.lidar.poses import Poses
from seq_nodes.streams import NS, Array, Scan
from seq_nodes.training import Optimiser, Schedule

Progress = Callable[[float | None, str], None]

MIN_SECONDS, MAX_VIEWS = 5.0, 20
"""A view is one sensor's part of one recording."""
CAST_SCANS, STEPS = 1500, 1500
_KEPT_SCANS = 16
"""Of each view, between this many and twice as many scans are kept, evenly spread."""
_SEEN_THROUGH = 0.1
"""Something has moved if this share of the other scans see through its place."""
_MOVED_RADIUS_M = 0.6
_CERTAIN_ODDS = 6.0
"""A shape with higher log-odds is a person who keeps still, and is not learnt as furniture."""
_STRETCH, _BATCH, _LEARNING_RATE, _FURNITURE_WEIGHT = 0.06, 256, 1e-3, 20.0


@dataclass(frozen=True)
class _SiteScan:
    """One scan of the site."""

    place: Place
    movers: Array
    """[crop, EMBEDDING] The embeddings of what moved, or is certainly a person."""


def train_lidar(
    recordings: Iterable[Iterable[Scan]],
    settings: LidarSettings | None = None,
    progress: Progress = lambda fraction, text: None,
) -> LidarModel:
    """The model of `settings`, adapted to the site that the recordings show."""
    settings = settings or LidarSettings()
    model = LidarModel.load(settings.lidar_model)
    site_scans: list[_SiteScan] = []
    views = (view for scans in recordings for view in _views(scans, progress))
    for number, view in enumerate(views, 1):
        if number > MAX_VIEWS:
            raise InputError(f"give at most {MAX_VIEWS} recordings, counting each sensor as one")
        site_scans += _site_scans(view, Extractor(settings, model), model)
    if not site_scans:
        raise InputError("the recordings hold no scans")
    rng = np.random.default_rng(0)
    kept, furniture = _embeddings(site_scans, model, rng, progress)
    with one_torch_thread():
        return LidarModel({**model.arrays, **_fitted(model, kept, furniture, rng)})


def _views(scans: Iterable[Scan], progress: Progress) -> list[list[Scan]]:
    """Some scans of each sensor, evenly spread over a recording of any length."""
    views: dict[str, list[Scan]] = {}
    counts: dict[str, int] = {}
    for scan in scans:
        count = counts[scan.sensor] = counts.get(scan.sensor, -1) + 1
        stride = 1 << max((count // _KEPT_SCANS).bit_length() - 1, 0)
        view = views.setdefault(scan.sensor, [])
        if count % stride == 0:
            view[:] = [*(view[::2] if len(view) == 2 * _KEPT_SCANS else view), scan]
        progress(None, f"{sum(counts.values())} scans")
    return list(views.values())


def _site_scans(scans: list[Scan], extractor: Extractor, model: LidarModel) -> list[_SiteScan]:
    seconds = np.ptp([scan.stamp_ns for scan in scans]) / NS
    if seconds < MIN_SECONDS:
        raise InputError(
            f"a recording of {seconds:.1f} s is too short to tell people from furniture;"
            f" record for a minute or more, and at least {MIN_SECONDS:g} s"
        )
    surveys = [Survey.of(detect(extractor.prepare(scan)), None) for scan in scans]
    site_scans = []
    for scan, survey in zip(scans, surveys, strict=True):
        others = Background([other.snapshot for other in surveys if other is not survey])
        others.align(survey.surroundings(), survey.pose)
        if len(others.usable) * _SEEN_THROUGH < 0.5:
            continue
        found, proposals = survey.found.candidates, survey.found.proposals
        moved = np.quantile(survey.new_shares(others.usable), 1 - _SEEN_THROUGH, axis=0) > 0.5
        certain = belief_by_shape(model.memory_weights, found.odds) > _CERTAIN_ODDS
        discs = np.vstack([proposals.best_of(moved), found.centres[certain]])
        discs[:, 2] = _MOVED_RADIUS_M
        apart = np.linalg.norm(found.centres[:, None, :2] - discs[:, :2], axis=2)
        floor = survey.found.floor
        place = Place.of(scan.points, floor.levelling() @ scan.rotation, floor.sensor_m)
        movers = found.embeddings[(apart < _MOVED_RADIUS_M).any(axis=1)]
        site_scans.append(_SiteScan(place.marked(discs, np.empty((0, 3))), movers))
    if not site_scans:
        raise InputError(
            "the sensor moves, so people cannot be told from furniture; keep it still for each"
            " recording, or record its odometry on /tf and set fixed_frame"
        )
    return site_scans


def _embeddings(
    site_scans: list[_SiteScan], model: LidarModel, rng: Generator, progress: Progress
) -> tuple[list[Array], Array]:
    """The embeddings of simulated people and of what moved; and those of furniture."""
    poses = Poses(model.arrays["poses/walking"], model.arrays["poses/activities"], rng)
    people, furniture = [], []
    for count in range(CAST_SCANS):
        progress(count / CAST_SCANS, "learning the site")
        scan = site_scans[rng.integers(len(site_scans))].place.with_people(poses, rng, _STRETCH)
        sweep = scan.sweep()
        batch = crop_examples(scan, sweep, Proposals.of(sweep, model).likely(), rng)
        *_, embeddings = model.examine(batch["images"], batch["context"])
        people.append(embeddings[batch["person"]])
        furniture.append(embeddings[~batch["person"]])
    kept = [np.vstack(people), np.vstack([each.movers for each in site_scans])]
    return [embeddings for embeddings in kept if len(embeddings)], np.vstack(furniture)


def _fitted(
    model: LidarModel, kept: list[Array], furniture: Array, rng: Generator
) -> dict[str, Array]:
    """The weights of the last layers."""
    weights = {
        name: torch.tensor(values, requires_grad=True)
        for name, values in model.arrays.items()
        if name.startswith("odds/")
    }
    schedule = Schedule(
        STEPS,
        _LEARNING_RATE,
        weight_decay=0,
        max_gradient_norm=np.inf,
        decay_share=1,
        precondition_steps=0,
    )
    optimiser = Optimiser(weights.values(), schedule)
    for _ in range(STEPS if len(furniture) else 0):
        things, *people = (
            group[rng.integers(len(group), size=_BATCH)] for group in (furniture, *kept)
        )
        loss = _FURNITURE_WEIGHT * softplus(odds_of(torch.from_numpy(things), weights)).mean()
        for group in people:
            change = odds_of(torch.from_numpy(group), weights) - torch.from_numpy(model.odds(group))
            loss = loss + change.square().mean()
        optimiser.step(loss)
    return {name: values.detach().numpy() for name, values in weights.items()}
