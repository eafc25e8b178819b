"""Recordings as timed messages: files and the demo in our native forms, bags as they were sent."""

import heapq
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import Bag, is_bag
from seq_nodes.recordings.bags.topics import choose_topic
from seq_nodes.recordings.inputs import file_samples, file_sightings, kinds_in, recordings_in
from seq_nodes.ros.clouds import audio_cloud, skeleton_cloud, table_cloud, to_time
from seq_nodes.ros.node_settings import PlayerWiring, listed
from seq_nodes.ros.support.health import status
from seq_nodes.ros.support.inputs import message_class
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.audio.decoder import info_topic
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.sources.skeletons.messages import Sighting
from seq_nodes.streams import NS, Array

PAUSE_NS = NS
"""Between recordings, so that the nodes see a gap and not a jolt."""

_CHUNK_S = 0.032
_DEMO_S, _DEMO_PEOPLE, _DEMO_SOUNDS, _DEMO_SEED = 40, 5, 5, 1
_COMPANIONS = {
    "skeletons": ("/tf_static", "/tf", "truth/people"),
    "audio": ("acoustic_novelty_node/mute", "truth/sounds"),
}
_TRUTH = np.dtype([("id", "u4"), ("x", "f4"), ("y", "f4")])
_log = logging.getLogger(__name__)


class Cue(NamedTuple):
    """A message or its bytes, valid until the next cue, and the time at which it is due."""

    time_ns: int
    topic: str
    message: Any


Part = Callable[[int], Iterator[Cue]]
"""The cues of something that begins at the given time."""


@dataclass(frozen=True)
class Programme:
    """Each topic's message class, and what to publish on them."""

    topics: dict[str, Any]
    cues: Part


def demo(wiring: PlayerWiring) -> Programme:
    """Simulated walkers and a synthesized room, with the truth about both."""
    topics: dict[str, Any] = {}
    parts: list[Part] = []
    if "skeletons" in listed(wiring.play_kinds):
        t, joints, truth = walking_scene(_DEMO_S, _DEMO_PEOPLE, seed=_DEMO_SEED)
        stamps = (t * NS).round().astype(np.int64).tolist()
        frames = [Sighting(seen, None, at) for at, seen in zip(stamps, joints, strict=True)]
        topics |= {"skeletons": PointCloud2, "truth/people": PointCloud2}
        parts += [partial(_true_places, stamps, truth), partial(_skeletons, lambda: frames)]
    if "audio" in listed(wiring.play_kinds):
        samples, labels = sound_scene(_DEMO_S, _DEMO_SOUNDS, _DEMO_SEED)
        topics |= {"audio": PointCloud2, "truth/sounds": DiagnosticArray}
        parts += [partial(_true_sounds, labels)]
        parts += [partial(_audio, lambda: [(samples[:, None], RATE_HZ)])]
    return Programme(topics, partial(_together, parts))


def recordings(paths: Sequence[Path], wiring: PlayerWiring) -> Programme:
    """Bags play in turn. Of files, those with skeletons play beside those with audio."""
    paths = recordings_in(paths)
    if all(map(is_bag, paths)):
        bags = [_bag(path, wiring) for path in paths]
        topics = {name: kind for bag in bags for name, kind in bag.topics.items()}
        if any(topics | bag.topics != topics for bag in bags):
            raise InputError("the bags hold different message types; play one at a time")
        return Programme(topics, partial(in_turn, [bag.cues for bag in bags]))
    if any(map(is_bag, paths)):
        raise InputError("bags and files have different clocks; play one sort at a time")
    source = SkeletonInput.pick(vars(wiring))
    lanes: dict[str, list[Part]] = {}
    for path in paths:
        kinds = kinds_in(path) & set(listed(wiring.play_kinds))
        if "skeletons" in kinds:
            part = partial(_skeletons, partial(file_sightings, path, source))
            lanes.setdefault("skeletons", []).append(part)
        elif kinds:
            lanes.setdefault("audio", []).append(partial(_audio, partial(file_samples, path)))
        elif not kinds_in(path):
            raise InputError(f"{path} is no bag, skeleton file or audio file; check the path")
    parts: list[Part] = [partial(in_turn, lane) for lane in lanes.values()]
    return Programme(dict.fromkeys(lanes, PointCloud2), partial(_together, parts))


def in_turn(parts: Iterable[Part], start_ns: int) -> Iterator[Cue]:
    for part in parts:
        cue = None
        for cue in part(start_ns):
            yield cue
        if cue is None:
            raise InputError("a recording has nothing to play; see `seq-nodes doctor` on it")
        start_ns = cue.time_ns + PAUSE_NS


def _together(parts: Sequence[Part], start_ns: int) -> Iterator[Cue]:
    return heapq.merge(*(part(start_ns) for part in parts), key=attrgetter("time_ns"))


def _skeletons(read: Callable[[], Iterable[Sighting]], start_ns: int) -> Iterator[Cue]:
    shift_ns = None
    for joints, ids, stamp_ns, frame_id in read():
        shift_ns = start_ns - stamp_ns if shift_ns is None else shift_ns
        cloud = skeleton_cloud(joints, stamp_ns + shift_ns, frame_id, ids)
        yield Cue(stamp_ns + shift_ns, "skeletons", cloud)


def _audio(read: Callable[[], Iterable[tuple[Array, int]]], start_ns: int) -> Iterator[Cue]:
    """As from a microphone: a chunk is stamped with its first sample and sent after its last."""
    done = 0
    for block, rate_hz in read():
        size = round(_CHUNK_S * rate_hz)
        for chunk in np.split(block, range(size, len(block), size)):
            cloud = audio_cloud(chunk, rate_hz, start_ns + done * NS // rate_hz)
            done += len(chunk)
            yield Cue(start_ns + done * NS // rate_hz, "audio", cloud)


def _true_places(stamps: Sequence[int], truth: Array, start_ns: int) -> Iterator[Cue]:
    for stamp_ns, rows in zip(stamps, np.split(truth, len(stamps)), strict=True):
        places = np.array(list(map(tuple, rows[:, 1:])), _TRUTH)
        stamp_ns += start_ns
        yield Cue(stamp_ns, "truth/people", table_cloud(places, stamp_ns, "map"))


def _true_sounds(labels: Sequence[tuple[float, float, str]], start_ns: int) -> Iterator[Cue]:
    for onset_s, offset_s, name in labels:
        onset_ns, offset_ns = (start_ns + round(time_s * NS) for time_s in (onset_s, offset_s))
        values = {"onset_ns": onset_ns, "offset_ns": offset_ns, "label": name}
        label = status("truth", DiagnosticStatus.OK, name, values)
        header = Header(stamp=to_time(onset_ns))
        yield Cue(onset_ns, "truth/sounds", DiagnosticArray(header=header, status=[label]))


def _bag(path: Path, wiring: PlayerWiring) -> Programme:
    """The bag's inputs, and its clock. Results that it recorded would mix with the new ones."""
    wanted = {"skeletons": wiring.bag_skeleton_topic, "audio": wiring.bag_audio_topic}
    names: dict[str, str] = {}
    topics = {"/clock": Clock}
    with Bag(path) as bag:
        for kind in sorted(kinds_in(path) & set(listed(wiring.play_kinds))):
            main = choose_topic(bag, kind, wanted[kind])
            if kind == "audio" and (info := info_topic(main, bag.topics)):
                names[info] = "audio_info"
            for ours, theirs in itertools.product(_COMPANIONS[kind], bag.topics):
                if theirs.endswith("/" + ours.lstrip("/")):
                    names[theirs] = ours
            names[main] = kind
        for theirs, ours in list(names.items()):
            try:
                topics[ours] = message_class(bag.topics[theirs])
            except InputError as error:
                if ours in wanted:
                    raise InputError(f"{error}, or use `seq-nodes evaluate` on {path}") from error
                _log.warning("%s is not played: %s", theirs, error)
                del names[theirs]

    def cues(start_ns: int) -> Iterator[Cue]:
        shift_ns = None
        with Bag(path) as bag:
            for name, log_time_ns, data in bag.raw(names):
                shift_ns = start_ns - log_time_ns if shift_ns is None else shift_ns
                yield Cue(log_time_ns + shift_ns, "/clock", Clock(clock=to_time(log_time_ns)))
                yield Cue(log_time_ns + shift_ns, names[name], bytes(data))

    return Programme(topics, cues)
