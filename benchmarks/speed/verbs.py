"""The verbs as whole processes: start-up, growth with ten times the input, and several cores."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from rosbags.typesys import Stores, get_typestore

from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.lidar import scan_scene
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.point_cloud import CLOUD_TYPE
from seq_nodes.streams import NS

# A small parent, since a child's peak memory starts from that of the process that forked it.
TIMER = """import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
sys.exit(bool(status))"""
MODEL = f"--model {DEMO_MODEL.name}"


def row(label, line, repeats=1):
    words = [sys.executable, "-c", TIMER, sys.executable, "-m", "seq_nodes", *line.split()]
    runs = [subprocess.run(words, capture_output=True, check=True) for _ in range(repeats)]
    seconds, cpu_s, megabytes = np.median(
        [[*map(float, run.stdout.split())] for run in runs], axis=0
    )
    print(f"| {label} | {seconds:.2f} | {cpu_s:.2f} | {megabytes:.0f} |", flush=True)


def write_audio(name, minutes):
    minute = sound_scene(60, 2, seed=21)[0]
    with soundfile.SoundFile(name, "w", RATE_HZ, 1) as file:
        for _ in range(minutes):
            file.write(minute)


def write_crowd(name, minutes):
    """50 people at 15 Hz, walking a minute forwards and a minute backwards."""
    joints = walking_scene(60, 50, seed=21)[1]
    joints = np.concatenate([joints[:: (-1) ** minute] for minute in range(minutes)])
    np.savez(name, t=np.arange(len(joints)) / 15, joints=joints)


def write_scans(name, minutes):
    """A 32-line Lidar at 10 Hz among five people, who walk 10 s forwards and 10 s backwards."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = store.types
    fields = [types["sensor_msgs/msg/PointField"](n, 4 * i, 7, 1) for i, n in enumerate("xyz")]
    scans = [scan.points.astype("<f4") for scan, _ in scan_scene(10, 5, seed=21)]
    there_and_back = itertools.cycle(scans + scans[::-1])
    with BagWriter(Path(name)) as bag:
        bag.add_topic("/points", CLOUD_TYPE)
        for number, points in enumerate(itertools.islice(there_and_back, round(600 * minutes)), 1):
            stamp_ns = number * NS // 10
            stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, NS))
            cloud = types[CLOUD_TYPE](
                header=types["std_msgs/msg/Header"](stamp, "lidar"),
                height=1,
                width=len(points),
                fields=fields,
                is_bigendian=False,
                point_step=12,
                row_step=points.nbytes,
                data=np.frombuffer(points.tobytes(), np.uint8),
                is_dense=False,
            )
            bag.write("/points", stamp_ns, bytes(store.serialize_cdr(cloud, CLOUD_TYPE)))


def start_up():
    t, joints, _ = walking_scene(40, 1, seed=21)
    np.savez("walk.npz", t=t, joints=joints)
    soundfile.write("room.wav", sound_scene(40, 0, seed=21)[0], RATE_HZ)
    row("`--help`", "--help", 5)
    for verb, rest in {
        "track": "walk.npz --out tracks.csv",
        "detect": f"room.wav {MODEL} --out events.csv",
        "calibrate": f"{DEMO_MODEL.name} room.wav --out model.npz",
        "doctor": "walk.npz",
        "evaluate": f"walk.npz room.wav {MODEL} --report report.html",
    }.items():
        row(f"`{verb}`, 40 s of input", f"{verb} {rest}", 5)
    row(
        "`train novelty`, 40 s of input, one step",
        "train novelty room.wav --out model.npz --max-steps 1",
    )


def lidar(long):
    write_scans("scans", 1)
    row("`extract`, 1 min of scans", "extract scans --out skeletons.npz")
    for jobs in sorted({1, len(os.sched_getaffinity(0))}):
        line = f"track scans --out jobs{jobs}.csv --jobs {jobs}"
        row(f"`track`, 1 min of scans, `--jobs {jobs}`", line)
    assert len({path.read_bytes() for path in Path().glob("jobs*.csv")}) == 1
    if long:
        write_scans("long_scans", 10)
        row("`track`, 10 min of scans", "track long_scans --out tracks.csv")


def growth(long):
    for hours in (1, 10) if long else (1,):
        write_audio("long.wav", 60 * hours)
        row(f"`detect`, {hours} h of audio", f"detect long.wav {MODEL} --out events.csv")
        row(f"`train novelty`, {hours} h of audio", "train novelty long.wav --out model.npz")
    for minutes in (6, 60) if long else (6,):
        write_crowd("crowd.npz", minutes)
        row(f"`track`, {minutes} min of 50 people at 15 Hz", "track crowd.npz --out tracks.csv")


def cores():
    write_audio("part.wav", 15)
    for jobs in sorted({1, min(len(os.sched_getaffinity(0)), 8)}):
        line = f"detect {'part.wav ' * 8}{MODEL} --out events.csv --jobs {jobs}"
        row(f"`detect`, 8 recordings of 15 min, `--jobs {jobs}`", line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also ten times the usual sizes")
    long = parser.parse_args().long
    print("### The verbs\n\n| Command | Seconds | CPU seconds | Peak memory of a process, MB |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path(DEMO_MODEL.name).symlink_to(DEMO_MODEL)
        start_up()
        lidar(long)
        growth(long)
        cores()


if __name__ == "__main__":
    main()
