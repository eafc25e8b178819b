"""CPU time a scan, from points to boxes, beside clustering alone in SciPy and in Open3D."""

import argparse
import time

import numpy as np

from benchmarks.lidar import rivals
from benchmarks.lidar.data import LABELLED, scans
from seq_nodes.lidar import Extractor
from seq_nodes.simulation.lidar import Sensor, scan_scene
from seq_nodes.tracker import Tracker


def milliseconds(recording):
    """The mean for each method. They take turns of 20 scans, so all meet the same machine."""
    extractor, tracker, floor = Extractor(), Tracker(), rivals.floor_of(recording[0])
    methods = [
        lambda scan: tracker.update(extractor.update(scan)),
        lambda scan: rivals.scipy_clusters(rivals.above_floor(scan.points, floor)),
        lambda scan: rivals.open3d_clusters(scan.points),
    ]
    for method in methods:
        method(recording[0])
    seconds = np.zeros(len(methods))
    for first in range(1, len(recording), 20):
        for column, method in enumerate(methods):
            start = time.process_time()
            for scan in recording[first : first + 20]:
                method(scan)
            seconds[column] += time.process_time() - start
    return 1e3 * seconds / (len(recording) - 1)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Recording | Points | seq_nodes, ms | SciPy, ms | Open3D, ms |\n|---|---|---|---|---|")
    for name in *LABELLED, "street", "simulated":
        if name == "simulated":
            crowd = scan_scene(6, 20, sensor=Sensor(64, (-22.5, 22.5), 0.35))
            name, recording = "Simulated: 64 lines, 20 people", [scan for scan, _ in crowd]
        else:
            recording = scans(name)
        times = " | ".join(f"{value:.1f}" for value in milliseconds(recording))
        print(f"| {name} | {len(recording[0].points):,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
