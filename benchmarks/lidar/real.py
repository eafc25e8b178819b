"""People found in real scans, from the raw bag to the tracker's boxes, beside clustering.

python -m benchmarks.lidar.real UNPACKED: about a minute.
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.lidar.data import LABELLED, scans
from benchmarks.lidar.rivals import Clusters
from benchmarks.tracker.data import SHARED
from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.streams import NS
from seq_nodes.tracker import Tracker

BENCH = runpy.run_path(str(SHARED / "tools/lidar_bench.py"))
STREET_PEOPLE = Path(__file__).with_name("street_people.csv")
"""Pedestrians and cyclists, model-labelled from pictures of the scans."""
STREET_RANGE_M = 20


class Forgetful:
    """A new extractor for each scan."""

    def update(self, scan):
        return Extractor().update(scan)


METHODS = {
    "seq_nodes": Extractor,
    "`learn_background` off": lambda: Extractor(LidarSettings(learn_background=False)),
    "A new extractor for each scan": Forgetful,
    "Background, then clusters": lambda: Clusters(background=True),
    "Clusters": lambda: Clusters(background=False),
}


def boxes(finder, recording):
    """Rows of t, id, x, y. Every method has the same tracker behind it."""
    tracker = Tracker()
    rows = [
        (scan.stamp_ns / NS, box["id"], box["x"], box["y"])
        for scan in recording
        for box in tracker.update(finder.update(scan))
    ]
    return np.reshape(rows, (-1, 4))


def street_cells(rows, recording):
    """The share of people within range who have a box, and the false boxes a scan."""
    truth = BENCH["read"](STREET_PEOPLE)
    found, false = [], 0
    for scan in recording:
        people, ours = (r[np.abs(r[:, 0] - scan.stamp_ns / NS) < 0.01, 2:] for r in (truth, rows))
        near = cdist(people, ours) < BENCH["GATE_M"]
        found += near.any(axis=1)[np.hypot(*people.T) < STREET_RANGE_M].tolist()
        false += len(ours) - min(near.any(axis=0).sum(), near.any(axis=1).sum())
    return f"{100 * np.mean(found):.1f}, {false / len(recording):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unpacked", type=Path)
    unpacked = parser.parse_args().unpacked
    recordings = {name: scans(unpacked, name) for name in (*LABELLED, "street")}
    print("| Method |", " | ".join(f"{name}: F1, ids" for name in LABELLED), end=" | ")
    print("street: found %, false boxes a scan |\n|---|---|---|---|---|")
    for method, make in METHODS.items():
        cells = []
        for name in LABELLED:
            path = unpacked / f"lidar/{name}.csv"
            rows = boxes(make(), recordings[name])
            score = BENCH["score"](BENCH["read"](path), rows, BENCH["unsure"](path))
            cells.append(f"{score['f1']:.1f}, {score['ids']}")
        cells.append(street_cells(boxes(make(), recordings["street"]), recordings["street"]))
        print(f"| {method} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
