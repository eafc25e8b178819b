"""What the detector's benchmarks share: the test scenes, their models and the command line."""

import argparse
import csv
import pickle
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.scoring import audio as bench
from seq_nodes.novelty import Detector, NoveltyTraining
from seq_nodes.novelty.frontend.features import RATE_HZ
from seq_nodes.streams import NS, Sound

TIERS = ("loud", "faint")


class Found(NamedTuple):
    spans: list[tuple[float, float]]
    announced_s: list[float]
    """When the audio had been heard far enough for each announcement."""


class Scenes:
    """The scenes' files and models, made on first use and kept in a folder."""

    def __init__(self, folder, seed, held_out=False):
        self._folder = folder
        self._held_out = held_out
        self._mixes = folder / f"{'held_out_' * held_out}seed{seed}"
        if not self._mixes.exists():
            unfinished = folder / "unfinished"
            bench.make(unfinished, seed, bench.HELD_OUT_SEEDS if held_out else bench.SCENE_SEEDS)
            unfinished.rename(self._mixes)
        self.names = sorted(path.name for path in self._mixes.iterdir())

    def remixed(self, seed):
        return Scenes(self._folder, seed, self._held_out)

    def audio(self, scene, name):
        return bench.read(self._mixes / scene / f"{name}.flac")

    def labels(self, scene, tier):
        return bench.read_spans(self._mixes / scene / f"{tier}.csv")

    def classes(self, scene, tier):
        """Return the class of each label, such as `siren`."""
        with open(self._mixes / scene / f"{tier}.csv", newline="") as file:
            return [row["label"] for row in csv.DictReader(file)]

    def model(self, scene):
        return self.kept(f"default-{scene}", lambda: train(sounds(self.audio(scene, "train"))))

    def kept(self, name, make):
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())


def sounds(samples):
    return [Sound(np.asarray(samples, np.float32), RATE_HZ, 0)]


def train(*recordings, **settings):
    from seq_nodes.novelty.learning.train import train_novelty

    return train_novelty(recordings, NoveltyTraining(**settings))


def detect(model, samples, changes=(), settings=None):
    detector = Detector(model, settings)
    found = [*map(detector.update, [*changes, *sounds(samples)]), detector.flush()]
    rows = np.concatenate([each.scores for each in found])
    features = model.preset.features
    reach_s = (features.step * features.hop + (features.width - features.hop) / 2) / RATE_HZ
    opened = np.diff(rows["novel"].astype(int), prepend=0) > 0
    return Found(spans_of(e for each in found for e in each.events), rows["time"][opened] + reach_s)


def spans_of(events):
    return [(e.onset_ns / NS, e.offset_ns / NS) for e in events if e.phase == "end"]


def overlaps(span, spans):
    return any(onset < span[1] and offset > span[0] for onset, offset in spans)


def table(title, header, rows):
    """Print Markdown, with numbers to one decimal."""
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def main(description, *tables):
    """The command line of a benchmark whose tables are functions of Scenes."""
    by_name = {each.__name__: each for each in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(by_name)}; all by default")
    parser.add_argument("--keep", type=Path, help="keep scenes and models here, and reuse them")
    parser.add_argument("--seed", type=int, default=0, help="chooses the mixes")
    parser.add_argument("--held-out", action="store_true", help="use the seven held-out scenes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        scenes = Scenes(arguments.keep or Path(scratch), arguments.seed, arguments.held_out)
        for name in arguments.tables or by_name:
            by_name[name](scenes)
