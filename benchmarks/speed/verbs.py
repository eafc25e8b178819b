"""The verbs as whole processes: start-up, growth with ten times the input, and several cores."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene

# A small parent, since a child's peak memory starts from that of the process that forked it.
TIMER = """import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1000)
sys.exit(bool(status))"""
MODEL = f"--model {DEMO_MODEL.name}"


def row(label, line, repeats=1):
    words = [sys.executable, "-c", TIMER, sys.executable, "-m", "seq_nodes", *line.split()]
    runs = [subprocess.run(words, capture_output=True, check=True) for _ in range(repeats)]
    seconds, megabytes = np.median([[*map(float, run.stdout.split())] for run in runs], axis=0)
    print(f"| {label} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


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


def start_up():
    t, joints, _ = walking_scene(10, 1, seed=21)
    np.savez("walk.npz", t=t, joints=joints)
    soundfile.write("room.wav", sound_scene(10, 0, seed=21)[0], RATE_HZ)
    row("`--help`", "--help", 5)
    for verb, rest in {
        "track": "walk.npz --out out",
        "detect": f"room.wav {MODEL} --out out",
        "calibrate": f"{DEMO_MODEL.name} room.wav --out out",
        "doctor": "walk.npz",
        "evaluate": f"walk.npz room.wav {MODEL} --report out",
    }.items():
        row(f"`{verb}`, 10 s of input", f"{verb} {rest}", 5)
    row(
        "`train novelty`, 10 s of input, one step", "train novelty room.wav --out out --max-steps 1"
    )


def growth(long):
    for hours in (1, 10) if long else (1,):
        write_audio("long.wav", 60 * hours)
        row(f"`detect`, {hours} h of audio", f"detect long.wav {MODEL} --out out")
        row(f"`train novelty`, {hours} h of audio", "train novelty long.wav --out out")
    for minutes in (6, 60) if long else (6,):
        write_crowd("crowd.npz", minutes)
        row(f"`track`, {minutes} min of 50 people at 15 Hz", "track crowd.npz --out out")


def cores():
    write_audio("part.wav", 15)
    for jobs in sorted({1, min(len(os.sched_getaffinity(0)), 8)}):
        line = f"detect {'part.wav ' * 8}{MODEL} --out out --jobs {jobs}"
        row(f"`detect`, 8 recordings of 15 min, `--jobs {jobs}`", line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also ten times the usual sizes")
    long = parser.parse_args().long
    print("### The verbs\n\n| Command | Seconds | Peak memory, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path(DEMO_MODEL.name).symlink_to(DEMO_MODEL)
        start_up()
        growth(long)
        cores()


if __name__ == "__main__":
    main()
