"""Counts across random lines in the labelled real scans, beside counting every change of side.

About a minute.
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.activity.data import cached, real, tracked
from benchmarks.data import data_path
from benchmarks.lidar.data import LABELLED
from seq_nodes.activity import ActivityMonitor, ActivitySettings, Area, Line, Zones
from seq_nodes.streams import NS
from seq_nodes.tracker import TRACK_DTYPE

LINES = 200
SMALL_M = 0.05
"""A small margin, and about the median distance between a box and its label."""
SHIFT_M = 0.3
"""A line is clear if the labels' counts stay the same when it is moved this far in any way."""


def label_frames(path):
    """Each frame's stamp and boxes. The labels have no ids, so each follows the nearest before."""
    t, x, y = np.loadtxt(path, delimiter=",", skiprows=1).T
    last = np.empty(0, complex)
    for time_s in np.unique(t):
        places = (x + 1j * y)[t == time_s]
        last = np.r_[last, np.full(max(len(places) - len(last), 0), 1e3)]
        ids, order = linear_sum_assignment(np.abs(last[:, None] - places))
        last[ids] = places[order]
        boxes = np.zeros(len(ids), TRACK_DTYPE)
        boxes["id"], boxes["x"], boxes["y"] = ids, last[ids].real, last[ids].imag
        yield round(time_s * NS), boxes


def counted(frames, zones, settings=None):
    """The counts [line, 2] by our rules, and the steps [step, 2] of the boxes that were used."""
    monitor = ActivityMonitor(settings, zones)
    steps = box_steps([monitor.update(*frame).tracks for frame in frames])
    monitor.finish()
    return np.array([list(counts.values()) for counts in monitor.occupancy().values()]), steps


def box_steps(tracks):
    paths = defaultdict(list)
    for person, x, y in np.concatenate(tracks)[["id", "x", "y"]].tolist():
        paths[person].append(complex(x, y))
    return np.concatenate([np.column_stack([path[:-1], path[1:]]) for path in paths.values()])


def side_changes(steps, start, end):
    """How many steps cross the segment to its left, and how many to its right."""
    before, after = ((steps - start) / (end - start)).T
    changed = (before.imag > 0) != (after.imag > 0)
    before, after = before[changed], after[changed]
    along = (before + (after - before) * before.imag / (before.imag - after.imag)).real
    left = after.imag[(along >= 0) & (along <= 1)] > 0
    return int(left.sum()), int((~left).sum())


def random_lines(steps, rng):
    """Lines of 1 to 6 m in any direction, near a place where someone is labelled."""
    middles = rng.choice(steps[:, 0], LINES) + rng.normal(0, 0.5, (LINES, 2)) @ (1, 1j)
    halves = rng.uniform(0.5, 3, LINES) * np.exp(2j * np.pi * rng.random(LINES))
    return list(zip((middles - halves).tolist(), (middles + halves).tolist(), strict=True))


def unlabelled_areas(path):
    corners = np.exp(2j * np.pi * np.arange(12) / 12)
    discs = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    return [Area(tuple((x + 1j * y + r * corners).tolist()), ignore=True) for x, y, r in discs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the skeletons from scans")
    arguments = parser.parse_args()
    print("Lines on which both counts equal the labels'.")
    print("| Recording | Lines | seq_nodes | Every change of side |\n|---|---|---|---|")
    for name in LABELLED:
        bag = data_path(f"lidar/{name}")
        frames = list(label_frames(f"{bag}.csv"))
        labels = box_steps([boxes for _, boxes in frames])
        lines = random_lines(labels, np.random.default_rng(0))
        shapes = {str(number): Line(*ends) for number, ends in enumerate(lines)}
        ignored = {str(area): area for area in unlabelled_areas(f"{bag}_unsure.csv")}
        found = tracked(cached(arguments.cache, name, partial(real, bag)))
        ours, boxes = counted(found, Zones(shapes | ignored))
        truth = np.array([side_changes(labels, *ends) for ends in lines])
        simple = np.array([side_changes(boxes, *ends) for ends in lines])
        shifts = SHIFT_M * np.exp(2j * np.pi * np.arange(8) / 8)
        moved = np.array([[side_changes(labels + s, *ends) for ends in lines] for s in shifts])
        clear = (moved == truth).all(axis=(0, 2))
        for kind, wanted, chosen in [
            ("clear", truth, clear),
            ("all", truth, np.ones(LINES, bool)),
            (
                "all, labels with our margin",
                counted(frames, Zones(shapes))[0],
                np.ones(LINES, bool),
            ),
        ]:
            cells = [str((each == wanted).all(axis=1)[chosen].sum()) for each in (ours, simple)]
            print(f"| {name} | {chosen.sum()} {kind} | {' | '.join(cells)} |", flush=True)
        narrow, _ = counted(found, Zones(shapes | ignored), ActivitySettings(edge_margin_m=SMALL_M))
        shifted = np.array([side_changes(labels + SMALL_M, *ends) for ends in lines])
        for kind, counts in ("our margin at", narrow), ("the labels moved by", shifted):
            equal = (counts == truth).all(axis=1).sum()
            print(f"| {name} | {LINES} all, {kind} {SMALL_M} m | {equal} | |")


if __name__ == "__main__":
    main()
