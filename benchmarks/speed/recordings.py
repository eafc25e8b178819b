"""Simulated recordings of any length, as inputs for timing the verbs."""

import itertools
import struct
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from rosbags.typesys import Stores, get_typestore

from seq_nodes.activity import ActivityMonitor, Zones
from seq_nodes.novelty import SCORE_DTYPE
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.simulation.demo import demo_skeletons
from seq_nodes.simulation.lidar import scan_scene
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.point_cloud import CLOUD_TYPE
from seq_nodes.streams import NS, Skeletons
from seq_nodes.tracker import Tracker

STORE = get_typestore(Stores.ROS2_HUMBLE)
STATUS_TYPE = "diagnostic_msgs/msg/DiagnosticArray"
TRACKER, NOVELTY = "/skeleton_tracker_node", "/acoustic_novelty_node"
START_NS = 1_700_006_400 * NS
FRAME_NS = NS // 10
VISIT_FRAMES = 18_000
"""The demo's people come every half hour."""
SOUND_FRAMES = 3600
SOUND_NAMES = [*[""] * 20, *["bang", "speech"] * 9, "glass", "scream"]
POINT_TYPES = {"u1": 2, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


def write_audio(name, minutes):
    minute = sound_scene(60, 2, seed=21)[0]
    with soundfile.SoundFile(name, "w", RATE_HZ, 1) as file:
        for _ in range(minutes):
            file.write(minute)


def write_crowd(name, minutes):
    """Write 50 people at 15 Hz, who walk a minute forwards and a minute backwards."""
    joints = walking_scene(60, 50, seed=21)[1]
    joints = np.concatenate([joints[:: (-1) ** minute] for minute in range(minutes)])
    np.savez(name, t=np.arange(len(joints)) / 15, joints=joints)


def write_scans(name, seconds):
    """Write a 32-line Lidar at 10 Hz among five people, who walk 5 s forwards and 5 s backwards."""
    scans = [points_cloud(scan.points) for scan, _ in scan_scene(5, 5, seed=21)]
    with BagWriter(Path(name)) as bag:
        bag.add_topic("/points", CLOUD_TYPE)
        for frame, scan in zip(range(10 * seconds), itertools.cycle(scans + scans[::-1])):
            write_stamped(bag, "/points", START_NS + frame * FRAME_NS, scan)


def write_site(name, hours, zones):
    """Write what the recorder stores at a site: skeletons, tracks and scores at 10 Hz, and more.

    The demo's six people come every half hour, and one of them falls. A sound comes every six
    minutes. The skeletons stop for the last quarter of every eighth hour.
    """
    visit, empty = visit_messages(Zones.load(zones))
    scores = np.zeros(10, SCORE_DTYPE)
    scores_cloud = table_cloud(scores)[: -scores.nbytes - 1]
    with BagWriter(Path(name)) as bag:
        for topic in "/skeletons", f"{TRACKER}/tracks", f"{NOVELTY}/scores":
            bag.add_topic(topic, CLOUD_TYPE)
        for topic in "/diagnostics", f"{TRACKER}/events", f"{NOVELTY}/events":
            bag.add_topic(topic, STATUS_TYPE)
        for frame in range(round(36_000 * hours)):
            now_ns = START_NS + frame * FRAME_NS
            scores["time"] = now_ns / NS + np.arange(10) / 100
            messages = [(f"{NOVELTY}/scores", scores_cloud + scores.tobytes() + b"\0")]
            if frame % (8 * 36_000) < 7.75 * 36_000:
                people, events = visit.get(frame % VISIT_FRAMES, empty)
                messages += people
                for event in events:
                    values = event._asdict() | {"stamp_ns": now_ns}
                    values["joints"] = " ".join(f"{value:.2f}" for value in event.joints.flat)
                    messages.append((f"{TRACKER}/events", status("activity", values)))
            if frame % 10 == 0:
                messages += [("/diagnostics", health(node)) for node in (TRACKER, NOVELTY)]
            if frame % SOUND_FRAMES == SOUND_FRAMES // 2:
                messages.append((f"{NOVELTY}/events", sound(frame // SOUND_FRAMES, now_ns)))
            for topic, message in messages:
                write_stamped(bag, topic, now_ns, message)
            if frame % 5 == 0:  # the recorder ends a chunk twice a second
                bag.flush()


def visit_messages(zones):
    """Return the messages and events of each frame of the demo's scene, and of an empty room."""
    joints = demo_skeletons()[1]
    joints = joints[np.arange(len(joints) * 2 // 3) * 3 // 2]  # from 15 Hz to 10 Hz
    tracker, monitor, frames = Tracker(), ActivityMonitor(zones=zones), {}
    for frame, people in enumerate([*joints, *[joints[0, :0]] * 100]):
        people = people[np.isfinite(people).any(axis=(1, 2))]
        boxes = tracker.update(Skeletons(people, frame * FRAME_NS))
        activity = monitor.update(tracker.stamp_ns, boxes, tracker.bodies().measured)
        clouds = [
            ("/skeletons", points_cloud(people.reshape(-1, 3))),
            (f"{TRACKER}/tracks", table_cloud(activity.tracks)),
        ]
        frames[frame] = clouds, activity.events
    return frames, (clouds, [])


def sound(number, onset_ns):
    values = {"event_id": number + 1, "phase": "end", "started_ns": START_NS, "kind": number % 7}
    values |= {"onset_ns": onset_ns, "offset_ns": onset_ns + NS, "end_reason": "quiet"}
    values |= {"over_background_db": 7 * number % 31, "name": SOUND_NAMES[7 * number % 40]}
    return status("acoustic_novelty", values)


@cache
def health(node):
    return status(node, {f"value_{number}": 0.125 for number in range(15)})


def status(name, values):
    types = STORE.types
    pairs = [types["diagnostic_msgs/msg/KeyValue"](key, str(text)) for key, text in values.items()]
    own = types["diagnostic_msgs/msg/DiagnosticStatus"](0, name, "ok", "seq_nodes", pairs)
    return serialized(STATUS_TYPE, status=[own])


def points_cloud(points):
    return table_cloud(np.rec.fromarrays(points.T.astype("f4"), names="x,y,z"))


def table_cloud(rows):
    fields = [
        STORE.types["sensor_msgs/msg/PointField"](name, offset, POINT_TYPES[kind.str[1:]], 1)
        for name, (kind, offset) in rows.dtype.fields.items()
    ]
    sizes = {"height": 1, "width": len(rows), "point_step": rows.itemsize, "row_step": rows.nbytes}
    data = np.frombuffer(rows.tobytes(), np.uint8)
    return serialized(
        CLOUD_TYPE, fields=fields, is_bigendian=False, data=data, is_dense=False, **sizes
    )


def serialized(type_name, **fields):
    stamp = STORE.types["builtin_interfaces/msg/Time"](0, 0)
    header = STORE.types["std_msgs/msg/Header"](stamp, "lidar")
    return bytes(STORE.serialize_cdr(STORE.types[type_name](header=header, **fields), type_name))


def write_stamped(bag, topic, stamp_ns, message):
    """Write a serialized message with a new stamp, which is in its bytes 4 to 12."""
    stamp = struct.pack("<iI", *divmod(stamp_ns, NS))
    bag.write(topic, stamp_ns, message[:4] + stamp + message[12:])
