"""Draw the README's picture from the demo's scans: python docs/picture.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from seq_nodes.lidar import Extractor
from seq_nodes.simulation.lidar import scan_scene
from seq_nodes.tracker import Tracker

LIMBS = (5, 3, 1, 2, 4, 6), (11, 9, 7, 8, 10, 12), (1, 7), (2, 8), (1, 0, 2)
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2
DARK = "#14171c"


def draw(scans, path):
    """The last scan, with its skeletons, boxes and predicted paths."""
    extractor, tracker = Extractor(), Tracker()
    for scan in scans:
        skeletons = extractor.update(scan)
        boxes = tracker.update(skeletons)
    figure = Figure((11, 5), facecolor=DARK)
    axes = figure.add_axes(
        (0, -0.5, 1, 2.05), projection="3d", facecolor=DARK, computed_zorder=False
    )
    middle = np.array([boxes["x"].mean(), boxes["y"].mean()])
    points = scan.points[np.abs(scan.points[:, :2] - middle).max(axis=1) < 6]
    points = points[points[:, 2] < 1]
    axes.scatter(*points.T, s=1.5, c="#9aa7b8", linewidths=0, depthshade=False)
    for box, ahead in zip(boxes, tracker.paths().reshape(len(boxes), -1), strict=True):
        colour, centre = f"C{box['id'] % 10}", np.array([box["x"], box["y"]])
        misses = np.linalg.norm(skeletons.joints.mean(axis=1)[:, :2] - centre, axis=1)
        joints = skeletons.joints[misses.argmin()]
        for limb in LIMBS:
            axes.plot(*joints[list(limb)].T, color=colour, linewidth=2)
        outline = centre + CORNERS * (box["size_x"], box["size_y"])
        axes.plot(*outline.T, ahead["z"][0], color=colour)
        axes.plot(ahead["x"], ahead["y"], ahead["z"], ".:", color=colour)
        axes.text(*centre, joints[0, 2] + 0.3, str(box["id"]), color="white", ha="center")
    axes.set(xlim=middle[0] + (-4, 4), ylim=middle[1] + (-4, 4), zlim=(-1.5, 0.9))
    axes.set_box_aspect((8, 8, 2.4))
    axes.view_init(22, 205)
    axes.set_axis_off()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    draw((scan for scan, _ in scan_scene(6, 5)), Path(__file__).with_name("people.png"))
