"""The detector's test scenes, which are real backgrounds with sounds mixed in, and their score.

A scene holds train.flac (the first 60% of its background), clean.flac (the rest), and loud.flac
and faint.flac with their labels. Those two are the rest, looped to five minutes, with sounds 15 dB
and 3 dB above the background's RMS.
"""

import csv

import numpy as np
import soundfile

from benchmarks.data import data_path
from benchmarks.data.audio import HELD_OUT
from seq_nodes.evaluation.novelty.spans import as_spans, span_measures

RATE = 16_000
FRAME = 160
TEST_S = 300
TIERS_DB = {"loud": 15, "faint": 3}
SCENE_SEEDS = {
    "gear_hum": 0, "home_quiet": 1, "kitchen": 2, "meeting": 3, "office": 4, "rain": 5,
    "busy_street": 0, "cafe": 1, "construction_site": 2, "jungle": 3, "open_office": 4,
    "sailboat": 5, "slide_projector": 6, "subway_station": 7,
}  # fmt: skip
"""Each scene's part of the random seed. The published figures depend on these numbers."""
HELD_OUT_SEEDS = {scene: 100 + number for number, scene in enumerate(HELD_OUT)}


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def rms(samples):
    return float(np.sqrt(np.mean(samples**2)))


def crossfade(clips, overlap=RATE // 10):
    """Join clips with equal-power fades, so that a joint is no click."""
    fade = np.sqrt(np.linspace(0, 1, overlap, dtype="float32"))
    parts, tail = [clips[0][:-overlap]], clips[0][-overlap:]
    for clip in clips[1:]:
        parts += [tail * fade[::-1] + clip[:overlap] * fade, clip[overlap:-overlap]]
        tail = clip[-overlap:]
    return np.concatenate([*parts, tail])


def main_burst(clip):
    """The stretch around the peak that stays within 20 dB of it, pauses under 0.3 s included."""
    power = (clip[: len(clip) // FRAME * FRAME].reshape(-1, FRAME) ** 2).mean(axis=1)
    active = np.flatnonzero(power > power.max() / 100)
    runs = np.split(active, np.flatnonzero(np.diff(active) > 30) + 1)
    run = next(run for run in runs if power.argmax() in run)
    burst = clip[run[0] * FRAME : (run[-1] + 1) * FRAME].copy()
    burst[-FRAME:] *= np.linspace(1, 0, FRAME)
    return burst


def mix(background, events, level_db, rng):
    audio = crossfade([background] * (TEST_S * RATE // (len(background) - RATE) + 1))
    audio, labels, start = audio[: TEST_S * RATE], [], 5 * RATE
    for index in rng.permutation(len(events)):
        name, burst = events[index]
        end = start + len(burst)
        if end > len(audio) - 2 * RATE:
            break
        audio[start:end] += burst * rms(background) * 10 ** (level_db / 20) / rms(burst)
        labels.append((start / RATE, end / RATE, name))
        start = end + FRAME * int(rng.integers(300, 1000))
    return audio, labels


def make(out, seed, scenes=SCENE_SEEDS):
    """Write a folder for each scene into `out`."""
    clips = sorted(data_path("audio/events").glob("*/*.flac"))
    bursts = [(path.parent.name, main_burst(read(path))) for path in clips]
    events = [(name, burst) for name, burst in bursts if len(burst) >= RATE // 5]
    for scene in scenes:
        parts = sorted(data_path(f"audio/background/{scene}").glob("*.flac"))
        background = crossfade([read(path) for path in parts])[: 720 * RATE]
        background *= min(1, 0.01 / rms(background))  # headroom for the events
        train, rest = np.split(background, [len(background) * 6 // 10])
        folder = out / scene
        folder.mkdir(parents=True, exist_ok=True)
        files = {"train": train, "clean": rest}
        for tier, level_db in TIERS_DB.items():
            rng = np.random.default_rng([seed, (SCENE_SEEDS | HELD_OUT_SEEDS)[scene], level_db])
            files[tier], labels = mix(rest, events, level_db, rng)
            with open(folder / f"{tier}.csv", "w", newline="") as file:
                csv.writer(file).writerows([("onset_s", "offset_s", "label"), *labels])
        for name, audio in files.items():
            soundfile.write(folder / f"{name}.flac", audio.clip(-1, 1), RATE, "PCM_16")


def read_spans(path):
    with open(path, newline="") as file:
        return [(float(row["onset_s"]), float(row["offset_s"])) for row in csv.DictReader(file)]


def score(labels, events):
    """Return frame F1 at 10 ms, as in Nguyen et al. A sound is found if an event overlaps it."""
    return span_measures(as_spans(events).clip(0, TEST_S), as_spans(labels), TEST_S)
