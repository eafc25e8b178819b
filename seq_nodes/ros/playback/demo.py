"""The demo scene: simulated walkers and a synthesized room, with the truth about both."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import PointCloud2

from seq_nodes.ros.clouds import header_at, skeleton_cloud, table_cloud
from seq_nodes.ros.node_settings import PlayerWiring, Wiring, listed
from seq_nodes.ros.playback.files import audio_cues
from seq_nodes.ros.playback.playlist import Cue, Part, Playlist, together
from seq_nodes.ros.support.health import status
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.streams import NS

_SECONDS = 40
_PEOPLE = 5
_SOUNDS = 5
_SEED = 1
_TRUTH = np.dtype([("id", "u4"), ("x", "f4"), ("y", "f4")])


def demo_playlist(player: PlayerWiring, wiring: Wiring) -> Playlist:
    kinds = listed(player.play_kinds)
    topics: dict[str, Any] = {}
    parts: list[Part] = []
    if "skeletons" in kinds:
        topic = listed(wiring.skeleton_topic)[0]
        topics |= {topic: PointCloud2, "truth/people": PointCloud2}
        parts.append(partial(_walkers, topic))
    if "audio" in kinds:
        samples, labels = sound_scene(_SECONDS, _SOUNDS, _SEED)
        topics |= {"audio": PointCloud2, "truth/sounds": DiagnosticArray}
        parts.append(partial(_true_sounds, labels))
        parts.append(partial(audio_cues, lambda: [(samples[:, None], RATE_HZ)]))
    return Playlist(topics, partial(together, parts))


def _walkers(topic: str, start_ns: int) -> Iterator[Cue]:
    times_s, frames, truth = walking_scene(_SECONDS, _PEOPLE, seed=_SEED)
    for time_s, joints, rows in zip(times_s, frames, np.split(truth, len(frames)), strict=True):
        stamp_ns = start_ns + round(time_s * NS)
        places = np.array(list(map(tuple, rows[:, 1:])), _TRUTH)
        yield Cue(stamp_ns, "truth/people", table_cloud(places, stamp_ns, "map"))
        yield Cue(stamp_ns, topic, skeleton_cloud(joints, stamp_ns))


def _true_sounds(labels: Sequence[tuple[float, float, str]], start_ns: int) -> Iterator[Cue]:
    for onset_s, offset_s, name in labels:
        onset_ns = start_ns + round(onset_s * NS)
        offset_ns = start_ns + round(offset_s * NS)
        values = {"onset_ns": onset_ns, "offset_ns": offset_ns, "label": name}
        label = status("truth", DiagnosticStatus.OK, name, values)
        message = DiagnosticArray(header=header_at(onset_ns), status=[label])
        yield Cue(onset_ns, "truth/sounds", message)
