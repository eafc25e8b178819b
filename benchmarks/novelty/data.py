"""The acceptance benchmark's scenes, and what the detector's benchmarks do with them."""

import importlib.util
import os
import pickle
import time
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from seq_nodes.novelty import Detector, DetectorSettings, NoveltyModel, NoveltyTraining
from seq_nodes.novelty.learning import fitting
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.learning.train import Training
from seq_nodes.novelty.presets import DEFAULT, PRESETS, RATE_HZ
from seq_nodes.novelty.scoring.events import Scored, rule_for
from seq_nodes.streams import NS, Sound

SHARED = Path(os.environ.get("SEQ_NODES_SHARED", Path(__file__).parents[3] / "shared"))
DATA = SHARED / "data/audio"
SCENES = ("gear_hum", "rain", "office", "kitchen", "meeting", "home_quiet")
TIERS = ("loud", "faint")

_spec = importlib.util.spec_from_file_location("audio_bench", SHARED / "tools/audio_bench.py")
bench = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(bench)


class Trained(NamedTuple):
    model: NoveltyModel
    held_out_scores: np.ndarray
    cpu_s: float


class Found(NamedTuple):
    spans: list[tuple[float, float]]
    announced_s: list[float]
    """For each span, how far the audio had been heard when it was announced."""


def scenes(folder, seed):
    """The folder of each scene, made on first use."""
    if not (folder / f"seed{seed}" / SCENES[1] / "faint.flac").exists():
        bench.make(DATA, folder / f"seed{seed}", seed)
    return {scene: folder / f"seed{seed}" / scene for scene in SCENES}


def kept(path, make):
    """What `make` returns, stored at `path` so that a run that was cut off can go on."""
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def frames_of(samples, preset=DEFAULT):
    return Examples.of(preset, [[Sound(samples, RATE_HZ, 0)]]).frames()


def train(samples, **settings):
    began, settings = time.process_time(), NoveltyTraining(**settings)
    training = Training(frames_of(samples, PRESETS[settings.preset]), settings)
    list(training.run())
    scores = np.concatenate(training.held_out_scores)
    return Trained(training.model, scores, time.process_time() - began)


def train_on_elbo_alone(samples):
    with patch.multiple(fitting, NORMAL_WEIGHT=0, DECOY_WEIGHT=0):
        return train(samples)


def detect(model, samples, rate_hz=RATE_HZ):
    detector = Detector(model)
    whole, rest = detector.update(Sound(samples, rate_hz, 0)), detector.flush()
    rows = np.concatenate((whole.scores, rest.scores))
    heard_s = (model.preset.width + model.preset.hop) / 2 / RATE_HZ
    opened = np.diff(rows["novel"].astype(int), prepend=0) > 0
    return Found(spans_of(whole.events + rest.events), rows["time"][opened] + heard_s)


def decide(calibration, scores):
    """The default preset's events for scores and excuses from `frames_of`."""
    rule = rule_for(calibration, DEFAULT.frame_s, DetectorSettings())
    _, events = rule.feed(Scored(NS // 100, *scores, True))
    return spans_of(events + rule.flush("end_of_input"))


def spans_of(events):
    return [(e.onset_ns / NS, e.offset_ns / NS) for e in events if e.phase == "end"]


def means(results, key):
    return np.mean([result[key] for result in results])


def table(title, header, rows):
    """Print Markdown, with numbers to one decimal."""
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
