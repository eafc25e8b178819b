"""A day of audio through the detector, and ten hours through training.

    OMP_NUM_THREADS=1 python -m benchmarks.novelty.soak

The audio is 97 pieces of 16 s in turn. Its level swings 6 dB either way in the day, its sound card
runs 100 ppm fast, a message is lost every ten minutes, and the first minute of each hour comes in
messages of 32 ms.
"""

import itertools
import math
import multiprocessing
import resource
import time
from functools import cache
from pathlib import Path

import numpy as np

from seq_nodes.novelty import Detector, NoveltyModel, NoveltyTraining
from seq_nodes.simulation import sounds
from seq_nodes.streams import NS, Sound

RATE_HZ, PIECE_S = sounds.RATE_HZ, 16
START_NS = 1_800_000_000 * NS


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def day(hours=24):
    scene = cache(sounds.sound_scene)
    for seed, events in itertools.product(range(97), (0, 1)):
        scene(PIECE_S, events, seed=seed)  # now, so that the memory they take is no growth
    detector = Detector(NoveltyModel.load(Path(sounds.__file__).with_name("sound_scene_model.npz")))
    print(
        "| Hours | False events | Sounds found | Median log-probability | CPU s an hour | Peak MB |"
    )
    print("|---|---|---|---|---|---|")
    pieces, (false, found, played, medians, cpu_s) = 3600 // PIECE_S, (0, 0, 0, [], 0.0)
    for piece in range(hours * pieces):
        audio, labels = scene(PIECE_S, int(piece % 50 == 25), seed=piece % 97)
        audio = audio * 10 ** (6 / 20 * math.sin(2 * math.pi * piece / (24 * pieces)))
        size, events = 512 if piece % pieces < 4 else len(audio), []
        began = time.process_time()
        for start in range(512 if piece % 38 == 37 else 0, len(audio), size):
            stamp_ns = START_NS + round((piece * PIECE_S + start / RATE_HZ) * NS * (1 - 1e-4))
            detection = detector.update(Sound(audio[start : start + size], RATE_HZ, stamp_ns))
            events += [event for event in detection.events if event.phase == "onset"]
        cpu_s += time.process_time() - began
        medians.append(np.median(detection.scores["log_prob"]))
        played, found = played + len(labels), found + min(len(labels), len(events))
        false += max(0, len(events) - len(labels))
        if not (piece + 1) % (6 * pieces):
            cells = (
                (piece + 1) // pieces,
                false,
                f"{found} of {played}",
                f"{np.median(medians):.1f}",
            )
            print(
                "|", " | ".join(map(str, (*cells, f"{cpu_s / 6:.1f}", peak_mb()))), "|", flush=True
            )
            false, found, played, medians, cpu_s = 0, 0, 0, [], 0.0


def training():
    from seq_nodes.novelty.learning.train import train_novelty

    audio, _ = sounds.sound_scene(60, events=0)
    print("\n| Minutes of training audio | CPU s | Peak MB | Model |\n|---|---|---|---|")
    for minutes in (10, 600):
        began = time.process_time()
        recording = (Sound(audio, RATE_HZ, minute * 60 * NS) for minute in range(minutes))
        summary = train_novelty([recording], NoveltyTraining()).summary()
        print(
            f"| {minutes} | {time.process_time() - began:.0f} | {peak_mb()} | {summary} |",
            flush=True,
        )


if __name__ == "__main__":
    for part in (day, training):  # each in its own process, for its own peak memory
        process = multiprocessing.Process(target=part)
        process.start()
        process.join()
