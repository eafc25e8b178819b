"""People in single street scans, beside SciPy's clustering.

The clustering gets our floor and our terrain. It is scored with its usual limits of size, and with
the limits that do best on these very scans.
"""

import argparse
from itertools import product, starmap

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.lidar.rivals import HEIGHTS_M, LINK_M, HumanSize, cluster_table, floor_of
from benchmarks.scoring.scans import RANGE_M, people, read
from seq_nodes.lidar.points import returns
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.streams import Scan

LINKS_M = 0.15, 0.2, LINK_M, 0.45
SIZES = product((8, 24, 48), (0.2, 0.4), (0.8, 1.1), (0.5, 1, 1.3), (1.1, 1.5), (1.9, 2.1))


def with_clusters(scan):
    """The scan with a table of clusters for each link length, and only the points near people."""
    points = scan["points"]
    floor = floor_of(Scan(points, 0))
    lift = np.float32([0, 0, floor.sensor_m])
    level = returns(points, floor.levelling(), 0.3, len(points)) + lift[:, None]
    sweep = Sweep.of(level, floor.sensor_m, RANGE_M + 2)
    raised = sweep.points.T[(sweep.heights > HEIGHTS_M[0]) & (sweep.heights < HEIGHTS_M[1])]
    tables = {}
    for link_m in LINKS_M:
        table = cluster_table(raised, lambda part: part[:, 2] - sweep.terrain.at(part.T), link_m)
        table[:, :3] = (table[:, :3] - lift) @ floor.levelling()
        tables[link_m] = table
    near = (cdist(scan["people"][:, :2], points[:, :2]) < 1).any(axis=0)
    return {**scan, "points": points[near], "tables": tables}


def clustered(scans, link_m, size):
    return people(scans, lambda scan: size.centres(scan["tables"][link_m]))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    files = read("scans")
    scans = list(map(with_clusters, files))
    choices = product(LINKS_M, starmap(HumanSize, SIZES))
    best = max(choices, key=lambda choice: clustered(scans, *choice)["f1"])
    print("| Method | F1 | Found | False |\n|---|---|---|---|")
    for method, score in [
        ("seq_nodes", people(files)),
        ("Clusters", clustered(scans, LINK_M, HumanSize())),
        (f"Clusters, with the best limits: {best}", clustered(scans, *best)),
    ]:
        found = f"{score['found']} of {score['people']}"
        print(f"| {method} | {score['f1']:.1f} | {found} | {score['false']} |")


if __name__ == "__main__":
    main()
