"""The times in users' files, whose unit is often not stated."""

import math
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note
from seq_nodes.streams import NS, Array

_MAX_SECONDS = 9e9
_DATES_S = (1e9, 4e9)  # the years 2001 to 2096
_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def seconds_per_unit(
    path: Path, times: Array, step: float, note: Note, slowest_step_s: float = 3.0
) -> float:
    """Infer the unit of `times`, whose frames are `step` apart. Return the unit in seconds.

    It is the first unit in which frames are under `slowest_step_s` apart and no time is too large
    to be a date.
    """
    largest = float(np.abs(times).max(initial=0))
    for name, seconds in _UNITS.items():
        is_date = _DATES_S[0] < largest * seconds < _DATES_S[1]
        too_slow = step * seconds >= (100 * slowest_step_s if is_date else slowest_step_s)
        if largest * seconds < _MAX_SECONDS and not too_slow:
            if name != "s":
                rate = f", which makes {1 / (step * seconds):.3g} frames a second" if step else ""
                note(f"{path}: read the times as {name}{rate}; in a table, t_s says seconds")
            elif step == 1:
                note(f"{path}: read the times as seconds, one a frame; they may be frame numbers")
            return seconds
    raise InputError(f"times of up to {largest:g} fit no unit; give them in seconds")


def stamp_ns_of(seconds: float) -> int:
    """Convert seconds to nanoseconds in two parts, since a float would round today's dates."""
    if not abs(seconds) < _MAX_SECONDS:
        raise InputError(f"a time is {seconds:g} s; give t finite and in seconds")
    whole = math.floor(seconds)
    return whole * NS + round((seconds - whole) * NS)
