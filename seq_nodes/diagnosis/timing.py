"""Checking the stamps of a source of people or scans."""

from collections.abc import Sequence

import numpy as np

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.streams import NS

_RATE_HZ = (1.5, 1000)
_MAX_DISORDERED_SHARE = 0.05


def check_timing(checkup: Checkup, frames: Sequence[tuple[str, int]]) -> None:
    """Check the rate and the order of the first sensor's frames, given as sensor and stamp."""
    steps_s = np.diff([stamp_ns for sensor, stamp_ns in frames if sensor == frames[0][0]]) / NS
    disordered = np.count_nonzero(steps_s <= 0)
    if disordered > max(_MAX_DISORDERED_SHARE * len(steps_s), 1):
        checkup.problems.append(
            f"{disordered} of {len(steps_s) + 1} frames are stamped no later than the one before,"
            " as when two sensors or clocks share a topic and a frame_id; give each its own"
        )
    elif (steps_s > 0).any():
        rate_hz = 1 / np.median(steps_s[steps_s > 0])
        checkup.facts["frame rate"] = f"{rate_hz:.3g} Hz, by the stamps"
        if not _RATE_HZ[0] <= rate_hz <= _RATE_HZ[1]:
            checkup.problems.append(
                f"people cannot be followed well at {rate_hz:.3g} Hz; check that times are in"
                " seconds, and the sensor's rate"
            )
