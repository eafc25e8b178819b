"""Checking a source of skeletons or detections: what it needs, and whether tracking then works."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from seq_nodes.diagnosis.checkup import MAX_DROPPED_SHARE, MAX_DROPS, Checkup
from seq_nodes.diagnosis.frames import check_frames
from seq_nodes.diagnosis.mounting import check_axes, check_unit
from seq_nodes.diagnosis.timing import check_timing
from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import Recording, Topics
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import file_sightings, people_through
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder
from seq_nodes.sources.skeletons.messages import MessageReader, origin_of
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.streams import Array, Positions, Skeletons
from seq_nodes.tracker import Tracker, TrackerModel

_MAX_FRAMES = 600
_MIN_BOXED_SHARE = 0.5
_ALTERNATION_M = 0.3


def check_people(
    checkup: Checkup, recording: Recording, given: SkeletonInput, model: TrackerModel
) -> None:
    """Infer the settings from the first frames with people, and try them on those frames."""
    first_drops = Drops(recording, limit=MAX_DROPS)  # decoding reports the same drops below
    sightings = _sightings(recording, checkup.topic, given, first_drops)
    seen = list(itertools.islice(filter(_has_people, sightings), _MAX_FRAMES))
    if not seen:
        raise InputError(first_drops.cause or "nobody was in view; let someone walk past")

    if isinstance(recording, Topics):
        check_frames(checkup, recording, [s.frame_id for s in seen], given)
    first_sensor = [s for s in seen if s.frame_id == seen[0].frame_id and not s.is_positions]
    if first_sensor:
        check_unit(checkup, first_sensor, given)
        if not (given.fixed_frame or "fixed_frame" in checkup.arguments):  # else /tf gives the axes
            check_axes(checkup, first_sensor, given)

    frames = _first_frames(checkup, recording, checkup.settings(given))
    checkup.facts["results in"] = frames[-1].frame_id
    check_timing(checkup, [(frame.sensor, frame.stamp_ns) for frame in frames])
    _check_one_view(checkup, frames)
    _check_tracking(checkup, frames, model)


def _has_people(sighting: Sighting) -> bool:
    return bool(np.nan_to_num(sighting.joints).any())


def _sightings(
    recording: Recording, topic: str, given: SkeletonInput, drops: Drops
) -> Iterator[Sighting]:
    """Yield the people in the source's own unit and axes."""
    if not isinstance(recording, Topics):
        yield from file_sightings(recording, given, lambda note: None)
        return
    reader = MessageReader(given)
    for _, arrival_ns, message in recording.messages([topic]):
        with drops:
            stamp_ns, frame_id = origin_of(message)
            sighting = reader.read(message, arrival_ns)
            yield sighting._replace(stamp_ns=stamp_ns or arrival_ns, frame_id=frame_id)


def _first_frames(
    checkup: Checkup, recording: Recording, settings: SkeletonInput
) -> list[Skeletons | Positions]:
    """Decode the recording from its first person on, and report what is dropped."""
    decoder, drops = SkeletonDecoder(settings), checkup.drops(recording)
    every = people_through(decoder, recording, checkup.topic, drops)
    from_first = itertools.dropwhile(lambda frame: not len(_positions(frame)), every)
    frames = list(itertools.islice(from_first, _MAX_FRAMES))
    drops.report(bool(frames), "every joint is missing; check min_confidence")
    checkup.notes += decoder.notes()
    total = len(frames) + drops.count
    if drops.count > MAX_DROPPED_SHARE * total:
        checkup.problems.append(f"only {len(frames)} of {total} frames can be used; see the note")
    return frames


def _positions(frame: Skeletons | Positions) -> Array:
    """Return where each person is on the ground."""
    if isinstance(frame, Positions):
        return frame.points[:, :2]
    return np.nanmean(frame.joints[..., :2], axis=1)


def _check_one_view(checkup: Checkup, frames: Sequence[Skeletons | Positions]) -> None:
    """Detect two sensors with one frame_id: their people jump away and back in turn."""
    positions = [_positions(frame) for frame in frames if frame.sensor == frames[0].sensor]
    returns = 0
    for before, now, after in zip(positions, positions[1:], positions[2:], strict=False):
        gone = _nearest_distances(before, now) > _ALTERNATION_M
        back = _nearest_distances(before, after) < _ALTERNATION_M
        returns += len(before) > 0 and bool((gone & back).all())
    if returns > max(len(positions) / 3, 5):
        checkup.problems.append(
            "the frames alternate between two views, as from two sensors with one frame_id;"
            " give each sensor its own frame, and put both on /tf_static"
        )


def _nearest_distances(points: Array, others: Array) -> Array:
    """Return each point's distance from the nearest of `others`, or infinity if there is none."""
    distances = np.linalg.norm(points[:, None] - others, axis=2)
    return np.fmin.reduce(distances, axis=1, initial=np.inf)


def _check_tracking(
    checkup: Checkup, frames: Sequence[Skeletons | Positions], model: TrackerModel
) -> None:
    counts = np.array([len(_positions(frame)) for frame in frames])
    joints = [
        frame.joints for frame in frames if isinstance(frame, Skeletons) and len(frame.joints)
    ]
    if joints:
        detail = f"with {np.isfinite(np.concatenate(joints)).mean():.0%} of their joints"
    else:
        detail = "as one point each"
    checkup.facts["people"] = f"up to {counts.max()}, {detail}"

    tracker = Tracker(model)
    drops = checkup.drops("the tracker")
    tracks = []
    for frame in frames:
        with drops:
            tracks.append(tracker.update(frame))
    drops.report(usable=bool(tracks))
    if len(boxes := np.concatenate(tracks)):
        checkup.facts["model fit"] = (
            f"{len(set(boxes['id']))} id(s) in {len(frames)} frames,"
            f" with a mean confidence of {boxes['confidence'].mean():.2f}"
        )
    with_boxes = sum(len(rows) > 0 for rows in tracks)
    if with_boxes < _MIN_BOXED_SHARE * np.count_nonzero(counts):
        checkup.problems.append(
            f"{np.count_nonzero(counts)} frames have people, and {with_boxes} have boxes; check"
            " the units of length and time, and let someone stay in view for a few seconds"
        )
