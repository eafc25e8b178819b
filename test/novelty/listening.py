"""Audio, and what a detector makes of it."""

from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from seq_nodes.novelty import (
    Detector,
    DetectorSettings,
    NoveltyModel,
    NoveltyTraining,
    SiteDetector,
    SiteSettings,
)
from seq_nodes.simulation import sounds
from seq_nodes.streams import NS, Sound

RATE = 16_000
MODEL_PATH = Path(sounds.__file__).with_name("sound_scene_model.npz")
MODEL = NoveltyModel.load(MODEL_PATH)
_scene = cache(sounds.sound_scene)


def room(seconds, seed=7):
    return _scene(seconds, 0, seed)[0].copy()


def with_tone(audio, start_s, end_s, amplitude=0.04, hz=2000):
    t = np.arange(len(audio)) / RATE
    tone = amplitude * np.sin(2 * np.pi * hz * t) * ((t >= start_s) & (t < end_s))
    return (audio + tone).astype(np.float32)


def with_siren(audio, start_s, end_s, amplitude=0.1):
    t = np.arange(len(audio)) / RATE
    phase = 2 * np.pi * 1100 * t + 400 * np.sin(2 * np.pi * 0.7 * t)
    siren = np.sin(phase) + np.sin(2 * phase) / 3
    return np.float32(audio + amplitude * siren * ((t >= start_s) & (t < end_s)))


def messages(audio, size=512, rate=RATE, start_ns=0, stated=None, stamped=True):
    return [
        Sound(audio[i : i + size], stated or rate, start_ns + i * NS // rate, stamped)
        for i in range(0, len(audio), size)
    ]


def hear(detector, stream, flush=True):
    """All the scores and all the events."""
    found = [detector.update(sound) for sound in stream] + ([detector.flush()] if flush else [])
    return np.concatenate([each.scores for each in found]), [e for f in found for e in f.events]


def spans(events):
    return [(e.onset_ns / NS, e.offset_ns / NS) for e in events if e.phase == "end"]


def heard(audio, model=MODEL):
    """The spans of the events, in the order of their ends."""
    return spans(hear(Detector(model), [Sound(np.float32(audio), RATE, 0)])[1])


def near(*expected, within=0.06):
    return [pytest.approx(span, abs=within) for span in expected]


def hiss(seconds, deviation, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, seconds * RATE).astype(np.float32)


def site_detector(path, model=None, learning_s=10, preset="default", **options):
    quick, learning = NoveltyTraining(preset, max_steps=30), SiteSettings(learning_s)
    return closing(SiteDetector(path, DetectorSettings(), learning, model, quick, **options))


def second_by_second(audio, start_s=0):
    return messages(audio, RATE, start_ns=start_s * NS)
