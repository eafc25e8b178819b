"""Score the extractor on single real scans, each with a new Extractor and no memory.

`people` gives F1 within 20 m, for people on whom at least 10 points fall. `joints` gives the
distance from a Kinect's own joints, with all points and with lines 1 degree apart.
"""

import argparse
import json

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.data import data_path
from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.streams import Scan

RANGE_M, GATE_M, NEAR_M, MIN_POINTS = 20, 0.5, 0.7, 10
WRISTS = [5, 6]


def extracted(scan):
    return Extractor().update(Scan(scan["points"], 0)).joints.mean(axis=1)


def people(scans, find=extracted):
    """`find` gives the centres [person, 3] of the people in a scan."""
    found = due = false = 0
    for scan in scans:
        points, truth, discs = scan["points"], scan["people"], scan["ignore"]
        boxes = find(scan)[:, :2]
        bearings = np.arctan2(boxes[:, 1], boxes[:, 0])
        boxes = boxes[(bearings > scan["view"][0]) & (bearings < scan["view"][1])]
        on = (cdist(truth[:, :2], points[:, :2]) < 0.45) & (
            abs(points[:, 2] - truth[:, 2:] - 0.15) < 0.85
        )
        seen = (on.sum(axis=1) >= MIN_POINTS) & (np.hypot(*truth[:, :2].T) < RANGE_M)
        apart = cdist(truth[:, :2], boxes)
        found += (apart[seen][linear_sum_assignment(apart[seen].clip(0, 1))] < GATE_M).sum()
        due += seen.sum()
        excused = (apart < NEAR_M).any(axis=0) | (cdist(boxes, discs[:, :2]) < discs[:, 2]).any(
            axis=1
        )
        false += (~excused & (np.hypot(*boxes.T) < RANGE_M)).sum()
    f1 = 200 * found / (due + found + false)
    return {
        "f1": f1,
        "people": int(due),
        "found": int(found),
        "false": int(false),
        "scans": len(scans),
    }


def joints(scans):
    """The bodies come without a floor, so the sensor's height is given."""
    result = {}
    for name, share in ("dense", 1), ("lines", 0.2):
        errors = []
        for scan in scans:
            points = scan["points"]
            settings = LidarSettings(sensor_height_m=-float(np.percentile(points[:, 2], 0.2)))
            elevations = np.degrees(np.arcsin(points[:, 2] / np.linalg.norm(points, axis=1)))
            found = Extractor(settings).update(Scan(points[elevations % 1 < share], 0)).joints
            if len(found):
                errors.append(min(np.linalg.norm(found - scan["joints"], axis=2), key=np.mean))
        errors = 100 * np.reshape(errors, (-1, 13)).astype(float)
        result[name] = {
            "found": 100 * len(errors) / len(scans),
            "cm": errors.mean(),
            "wrists_cm": errors[:, WRISTS].mean(),
        }
    return result


def read(name):
    """Return the files of the set "scans" or "bodies"."""
    return [np.load(path) for path in sorted(data_path(name).glob("*.npz"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["people", "joints"])
    wants_people = parser.parse_args().measure == "people"
    print(json.dumps(people(read("scans")) if wants_people else joints(read("bodies"))))
