"""The drawings of the operator's page: a plan of the site, and skeletons. Points are x + iy."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from heapq import nlargest
from typing import Any

import numpy as np

from seq_nodes.activity import BONES, Line, Zones
from seq_nodes.streams import Array

_WALL_CELL_M, _HEAT_CELL_M, _PATH_STEP_M = 0.1, 0.25, 0.3
_MAX_PATH_STEPS, _MAX_CELLS = 3000, 12_000
_SURROUNDINGS_M = 4.0
_HEAT_LEVELS = 5
_WIDTH = 600
"""The longer side of the drawing, in SVG units."""


class Plan:
    """The walls, the paths and the time spent at each place, in one coordinate frame."""

    def __init__(self) -> None:
        self._walls: Counter[complex] = Counter()
        self._scans = 0
        self._seconds: dict[complex, float] = defaultdict(float)
        self._steps: deque[tuple[complex, complex]] = deque(maxlen=_MAX_PATH_STEPS)
        self._path_ends: dict[int, complex] = {}

    def add_people(self, tracks: Array, step_s: float) -> None:
        ends = {}
        for person, x, y in tracks[["id", "x", "y"]].tolist():
            place = complex(x, y)
            cell = complex(round(x / _HEAT_CELL_M), round(y / _HEAT_CELL_M)) * _HEAT_CELL_M
            self._seconds[cell] += step_s
            ends[person] = self._path_ends.get(person, place)
            if abs(place - ends[person]) > _PATH_STEP_M:
                self._steps.append((ends[person], place))
                ends[person] = place
        self._path_ends = ends

    def add_walls(self, points: Array) -> None:
        self._walls.update((np.unique((points / _WALL_CELL_M).round()) * _WALL_CELL_M).tolist())
        self._scans += 1

    def drawing(self, zones: Zones, marks: dict[int, complex]) -> dict[str, Any]:
        """Return what plan.html draws, in SVG units. `marks` are incidents by their numbers."""
        outlines = {
            name: [zone.start, zone.end] if isinstance(zone, Line) else list(zone.corners)
            for name, zone in zones.shapes.items()
        }
        # A cell that only one of several scans shows held something that moved.
        walls = np.array([c for c, count in self._walls.items() if count > (self._scans > 2)])
        used = [*self._seconds, *marks.values(), *(p for each in outlines.values() for p in each)]
        if used:
            low, high = _bounds(used, _SURROUNDINGS_M)
            offsets = walls - (low + high) / 2
            half = (high - low) / 2
            walls = walls[(abs(offsets.real) < half.real) & (abs(offsets.imag) < half.imag)]
        walls = walls[:: 1 + len(walls) // _MAX_CELLS]
        low, high = _bounds([*used, *walls] or [0j], 1.0)
        scale = _WIDTH / max((high - low).real, (high - low).imag)

        def at(point: complex) -> str:
            return f"{(point.real - low.real) * scale:.0f} {(high.imag - point.imag) * scale:.0f}"

        def dots(points: Iterable[complex]) -> str:
            return "".join(f"M{at(point)}h0" for point in points)

        longest_s = max(self._seconds.values(), default=0)
        levels: list[list[complex]] = [[] for _ in range(_HEAT_LEVELS)]
        for cell, seconds in nlargest(_MAX_CELLS, self._seconds.items(), key=lambda item: item[1]):
            share = math.log1p(seconds) / math.log1p(longest_s or 1)
            levels[min(int(share * _HEAT_LEVELS), _HEAT_LEVELS - 1)].append(cell)
        step_m = next(s * 10**n for n in range(7) for s in (1, 2, 5) if s * 10**n * scale > 55)
        return {
            "width": round((high - low).real * scale),
            "height": round((high - low).imag * scale),
            "x_ticks": {x: (x - low.real) * scale for x in _ticks(low.real, high.real, step_m)},
            "y_ticks": {y: (high.imag - y) * scale for y in _ticks(low.imag, high.imag, step_m)},
            "walls": dots(walls),
            "wall_size": max(_WALL_CELL_M * scale, 1.5),
            "heat": list(map(dots, levels)),
            "heat_size": max(_HEAT_CELL_M * scale, 2),
            "longest_s": longest_s,
            "paths": "".join(f"M{at(start)}L{at(end)}" for start, end in self._steps),
            "all_paths": len(self._steps) < _MAX_PATH_STEPS,
            "zones": [
                {
                    "outline": " ".join(map(at, points)),
                    "labels": [(at(p), text) for p, text in _labels(name, points, 16 / scale)],
                    "ignored": getattr(zones.shapes[name], "ignore", False),
                }
                for name, points in outlines.items()
            ],
            "marks": {number: at(place) for number, place in marks.items()},
        }


def side_view(joints: Array) -> str:
    """Return an SVG path of a skeleton, in centimetres, from the side on which it looks widest."""
    seen = joints[np.isfinite(joints).all(axis=1)]
    if len(seen) < 2:
        return ""
    centre = seen[:, :2].mean(axis=0)
    widest = np.linalg.svd(seen[:, :2] - centre)[2][0]
    flat = 100 * np.column_stack(
        [(joints[:, :2] - centre) @ widest, seen[:, 2].min() - joints[:, 2]]
    )
    bones = [ends.ravel() for ends in flat[BONES] if np.isfinite(ends).all()]
    head = "M{:.0f} {:.0f}m-7 0a7 7 0 1 0 0-.1".format(*flat[0]) * bool(np.isfinite(flat[0, 0]))
    return head + "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*ends) for ends in bones)


def _bounds(points: list[complex], margin_m: float) -> tuple[complex, complex]:
    x, y = np.real(points), np.imag(points)
    margin = margin_m * (1 + 1j)
    return complex(x.min(), y.min()) - margin, complex(x.max(), y.max()) + margin


def _ticks(low_m: float, high_m: float, step_m: int) -> range:
    return range(math.ceil(low_m / step_m) * step_m, math.ceil(high_m), step_m)


def _labels(name: str, outline: list[complex], gap_m: float) -> list[tuple[complex, str]]:
    """Return where to write a zone's name, and L and R on the two sides of a line."""
    middle, top = sum(outline) / len(outline), max(point.imag for point in outline)
    if len(outline) > 2:
        return [(complex(middle.real, top + gap_m), name)]
    left = 1j * gap_m * (outline[1] - outline[0]) / abs(outline[1] - outline[0])
    above = max(top, middle.imag + abs(left.imag) * 1.3) + gap_m
    return [(complex(middle.real, above), name), (middle + left, "L"), (middle - left, "R")]
