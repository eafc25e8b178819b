"""The time and the memory of each verb as a whole process, on small and large inputs.

It needs the public data, and takes about two minutes.
`--long` makes the large inputs ten times as long, and the bag for `report` a whole day.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.data import data_path
from benchmarks.speed.recordings import write_audio, write_crowd, write_scans, write_site
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.demo import ZONES
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene

# A small parent starts each command, because a child's peak memory includes that of its parent.
TIMER = """import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
sys.exit(bool(status))"""
SCIPY_CLUSTERING = f"""import pathlib, sys
sys.path.insert(0, {str(Path(__file__).resolve().parents[2])!r})
from benchmarks.lidar.rivals import above_floor, floor_of, scipy_clusters
from seq_nodes.recordings.inputs import read_scans
from seq_nodes.sources.settings import SkeletonInput
floor = None
for scan in read_scans(pathlib.Path("street"), SkeletonInput()):
    floor = floor or floor_of(scan)
    scipy_clusters(above_floor(scan.points, floor))"""
CORES = len(os.sched_getaffinity(0))


def python_row(label, *arguments):
    words = [sys.executable, "-c", TIMER, sys.executable, *arguments]
    run = subprocess.run(words, capture_output=True, text=True)
    if run.returncode:
        sys.exit(f"{label} failed:\n{run.stderr}")
    seconds, cpu_s, megabytes = map(float, run.stdout.split())
    print(f"| {label} | {seconds:.1f} | {cpu_s:.1f} | {megabytes:.0f} |", flush=True)


def row(label, line):
    python_row(label, "-m", "seq_nodes", *line.split())


def small_inputs():
    t, joints, _ = walking_scene(40, 1, seed=21)
    np.savez("walk.npz", t=t, joints=joints)
    soundfile.write("room.wav", sound_scene(40, 0, seed=21)[0], RATE_HZ)
    write_scans("few_scans", 1)
    row("`--help`", "--help")
    row("`extract`, 10 scans", "extract few_scans --out skeletons.npz")
    for verb, rest in {
        "track": "walk.npz --out tracks.csv",
        "detect": "room.wav --model site.npz --out events.csv",
        "calibrate": "site.npz room.wav --out model.npz",
        "doctor": "walk.npz",
        "report": "walk.npz room.wav --model site.npz --out site.html",
        "evaluate": "walk.npz room.wav --model site.npz --report report.html",
    }.items():
        row(f"`{verb}`, 40 s of input", f"{verb} {rest}")


def street(bag):
    """Time `track` on real 64-line scans, beside a process that only reads and clusters them."""
    Path("street").symlink_to(bag)
    python_row("SciPy's clustering alone, `street`", "-c", SCIPY_CLUSTERING)
    for jobs in sorted({1, CORES}):
        row(f"`track`, `street`, `--jobs {jobs}`", f"track street --out {jobs}.csv --jobs {jobs}")
    assert Path("1.csv").read_bytes() == Path(f"{CORES}.csv").read_bytes()


def large_inputs(scale):
    write_scans("scans", 20 * scale)
    row(f"`track`, {20 * scale} s of 32-line scans", "track scans --out tracks.csv")
    write_crowd("crowd.npz", 2 * scale)
    row(f"`track`, {2 * scale} min of 50 people at 15 Hz", "track crowd.npz --out tracks.csv")
    write_audio("long.wav", 10 * scale)
    for verb, rest in {
        "detect": "--model site.npz --out events.csv",
        "evaluate": "--model site.npz --report report.html",
        "train novelty": "--out model.npz",
    }.items():
        row(f"`{verb}`, {10 * scale} min of audio", f"{verb} long.wav {rest}")


def operators_page(hours):
    Path("zones.yaml").write_text(ZONES)
    write_site("site", hours, "zones.yaml")
    for flag in ("", " --recorded"):
        line = f"report site{flag} --zones zones.yaml --out site.html"
        row(f"`report{flag}`, a bag of {hours} h", line)
    print(f"\nThat page has {Path('site.html').stat().st_size / 1000:.0f} kB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="use much longer inputs")
    long = parser.parse_args().long
    street_bag = data_path("lidar/street").resolve()
    print("### The verbs\n\n| Command | Seconds | CPU seconds | Peak memory of a process, MB |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("site.npz").symlink_to(DEMO_MODEL)
        small_inputs()
        street(street_bag)
        large_inputs(10 if long else 1)
        operators_page(24 if long else 1)


if __name__ == "__main__":
    main()
