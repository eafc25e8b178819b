"""Decoding messages, reading bags beside rosbags and mcap, and `evaluate` as recordings grow.

    python -m benchmarks.speed.bags [--long]

Times are CPU times, with the files in the page cache. --long needs 7 GB in TMPDIR.
"""

import argparse
import heapq
import os
import shutil
import subprocess
import sys
import tempfile
import time
from array import array
from functools import partial
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from timeit import timeit

import numpy as np
import soundfile
from geometry_msgs.msg import Point, Pose, PoseArray
from mcap.reader import make_reader
from rclpy.serialization import serialize_message
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image
from std_msgs.msg import Float32MultiArray, Int16MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.ros.clouds import audio_cloud, skeleton_cloud, table_cloud
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput
from seq_nodes.sources.scans import ScanDecoder
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder, SkeletonInput
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS
from seq_nodes.streams import NS

CLOUD = "sensor_msgs/msg/PointCloud2"
TYPES = dict.fromkeys(["/skeletons", "/audio", "/truth/people"], CLOUD)
TYPES["/camera"] = "sensor_msgs/msg/Image"
WANTED = ["/skeletons", "/audio"]
MODEL = files("seq_nodes.simulation") / "sound_scene_model.npz"
STORE = get_typestore(Stores.ROS2_HUMBLE)
MINUTE_FRAMES = 900
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:.1f}", usage.ru_maxrss >> 10)
"""  # a child's peak memory starts at its parent's, so the parent must be small


def best_s(*works):
    """Each one's least CPU time, over rounds in which they take turns."""
    rounds = [[timeit(work, timer=time.process_time, number=1) for work in works] for _ in range(9)]
    return np.min(rounds, axis=0)


def print_table(headings, rows):
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()


def decoder_rows():
    def row(name, decoder, message):
        def work():
            for number in range(200):
                if hasattr(message, "header"):
                    message.header.stamp.sec += 1
                decoder.decode(message, number)

        return name, f"{1e6 * best_s(work)[0] / 200:.0f}"

    def skeletons():
        return SkeletonDecoder(SkeletonInput())

    def audio():
        return AudioDecoder(AudioInput(sample_rate_hz=16000))

    five, sixty = (walking_scene(1, people)[1][5] for people in (5, 60))
    yield row("PointCloud2, 5 people", skeletons(), skeleton_cloud(five, NS))
    yield row("PointCloud2, 60 people", skeletons(), skeleton_cloud(sixty, NS))
    floats = Float32MultiArray(data=array("f", five.tobytes()))
    yield row("Float32MultiArray, 5 people", skeletons(), floats)
    azure = np.repeat(five[:, :1], 32, axis=1)
    azure[:, LAYOUTS["azure32"].picks] = five
    poses = [[Pose(position=Point(x=x, y=y, z=z)) for x, y, z in body] for body in azure.tolist()]
    yield row("PoseArray, 5 people of 32 joints", skeletons(), PoseArray(poses=sum(poses, [])))  # noqa: RUF017
    markers = [
        Marker(id=100 * person + joint, type=Marker.SPHERE, pose=pose)
        for person, body in enumerate(poses)
        for joint, pose in enumerate(body)
    ]
    yield row("Azure Kinect markers, 5 people", skeletons(), MarkerArray(markers=markers))
    ouster = [(name, "f4") for name in "xyzabcdefghi"]  # as long as an Ouster's points
    for lines in (16, 128):
        scan = table_cloud(np.ones(lines * 1024, ouster), NS)
        yield row(f"Scan of {lines} x 1024 points of 48 bytes", ScanDecoder(SkeletonInput()), scan)
    stereo = np.random.default_rng(0).integers(-999, 999, (1536, 2), np.int16)
    yield row("PointCloud2, 32 ms at 16 kHz", audio(), audio_cloud(stereo[:512, :1], 16000, NS))
    yield row("PointCloud2, 32 ms at 48 kHz stereo", audio(), audio_cloud(stereo, 48000, NS))
    shorts = Int16MultiArray(data=array("h", stereo[:512, 0].tobytes()))
    yield row("Int16MultiArray, 32 ms at 16 kHz", audio(), shorts)


def scene(minutes, people=5, sound=True, camera=True):
    """Topic, time and bytes. One minute repeats; the camera adds 8.3 MB a second."""
    _, joints, truth = walking_scene(60, people)
    samples = (32767 * sound_scene(60, events=3, seed=1)[0]).astype(np.int16).reshape(-1, 512, 1)
    pixels = array("B", np.random.default_rng(0).bytes(552_960))
    image = serialize_message(Image(data=pixels))

    def frames():
        for frame in range(minutes * MINUTE_FRAMES):
            at, minute, index = NS + frame * NS // 15, *divmod(frame, MINUTE_FRAMES)
            places = truth[people * index :][:people, 1:] + (people * minute, 0, 0)
            rows = places.view([(name, float) for name in ("id", "x", "y")]).ravel()
            yield "/skeletons", at, serialize_message(skeleton_cloud(joints[index], at))
            yield "/truth/people", at, serialize_message(table_cloud(rows, at))
            yield from [("/camera", at, image)] * camera

    def chunks():
        for chunk in range(minutes * len(samples) * sound):
            at = NS + chunk * 32_000_000
            yield (
                "/audio",
                at,
                serialize_message(audio_cloud(samples[chunk % len(samples)], 16000, at)),
            )

    return heapq.merge(frames(), chunks(), key=itemgetter(1))


def write_bag(path, storage, records):
    if ros1 := storage == "ROS 1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
    else:
        writer = rosbag2.Writer(
            path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
    store = get_typestore(Stores.ROS1_NOETIC) if ros1 else STORE
    with writer:
        links = {
            name: writer.add_connection(name, kind, typestore=store) for name, kind in TYPES.items()
        }
        for topic, at, data in records:
            writer.write(links[topic], at, STORE.cdr_to_ros1(data, TYPES[topic]) if ros1 else data)
    return path


def read_with_ours(path):
    with Bag(path) as bag:
        return sum(1 for _ in bag.messages(WANTED))


def read_with_rosbags(path):
    with AnyReader([path]) as reader:
        links = [link for link in reader.connections if link.topic in WANTED]
        return sum(bool(reader.deserialize(data, CLOUD)) for *_, data in reader.messages(links))


def read_with_mcap(path):
    with open(next(path.glob("*.mcap")), "rb") as file:
        messages = make_reader(file).iter_messages(WANTED)
        return sum(bool(STORE.deserialize_cdr(message.data, CLOUD)) for *_, message in messages)


def reading_rows(folder):
    for storage in ("MCAP", "sqlite3", "ROS 1"):
        for minutes, camera in ((10, False), (1, True)):
            path = write_bag(folder / "bag", storage, scene(minutes, camera=camera))
            readers = [read_with_ours, read_with_rosbags] + [read_with_mcap] * (storage == "MCAP")
            assert {read(path) for read in readers} == {minutes * (MINUTE_FRAMES + 1875)}
            times = [f"{1000 * s:.0f}" for s in best_s(*(partial(read, path) for read in readers))]
            label = f"{storage}, {minutes} min{' with a camera' * camera}, {size_text(path)}"
            yield label, *times, *["-"] * (3 - len(times))
            remove(path)


def evaluate_row(name, path, *words):
    """The whole process, report included. The recording is deleted afterwards."""
    report = ["--report", path.with_name("report.html"), "--novelty-model", MODEL]
    command = [sys.executable, "-m", "seq_nodes", "evaluate", path, *report, *words]
    usage = subprocess.check_output([sys.executable, "-c", METER, *command], text=True).split()
    row = name, size_text(path), *usage
    remove(path)
    return row


def evaluate_rows(folder, long):
    for minutes in (1, 10)[: 1 + long]:
        path = write_bag(folder / "bag", "MCAP", scene(minutes))
        yield evaluate_row(f"{minutes} min of 5 people, audio and a camera", path)
    for minutes in (6, 60) * long:
        path = write_bag(folder / "bag", "MCAP", scene(minutes, 20, sound=False, camera=False))
        yield evaluate_row(f"{minutes} min of 20 people, no baselines", path, "--no-baselines")
    for hours in (1, 10) * long:
        minute = sound_scene(60, events=1, seed=1)[0]
        with soundfile.SoundFile(path := folder / "room.wav", "w", 16000, 1) as file:
            for _ in range(60 * hours):
                file.write(minute)
        yield evaluate_row(f"{hours} h of audio, no baselines", path, "--no-baselines")


def size_text(path):
    return f"{sum(file.stat().st_size for file in [path, *path.glob('*')]) / 1e6:.0f} MB"


def remove(path):
    (shutil.rmtree if path.is_dir() else os.remove)(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also ten times the usual sizes")
    long = parser.parse_args().long
    print_table(["Message", "Decoding, µs"], decoder_rows())
    with tempfile.TemporaryDirectory(prefix="seq_nodes_") as folder:
        headings = [
            "Skeletons and audio out of",
            "seq_nodes, ms",
            "rosbags, ms",
            "mcap, ms",
        ]
        print_table(headings, reading_rows(Path(folder)))
        headings = ["`seq-nodes evaluate`", "Size", "CPU, s", "Peak memory, MB"]
        print_table(headings, evaluate_rows(Path(folder), long))


if __name__ == "__main__":
    main()
