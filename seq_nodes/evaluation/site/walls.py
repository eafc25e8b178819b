"""Drawing the walls and the furniture into the plans, from a few raw scans."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress

from seq_nodes.errors import InputError
from seq_nodes.evaluation.site.summary import Summary
from seq_nodes.lidar import Extractor, LidarSettings, detect
from seq_nodes.lidar.survey import Survey
from seq_nodes.streams import NS, Array, Scan

_SCANS_A_PERIOD = 20
"""At first, one scan is drawn a second. The time between them doubles after each so many."""
_WALL_HEIGHTS_M = 0.25, 2.0
_BODY_RADIUS_M = 0.6


def add_walls(summary: Summary, scans: Iterable[Scan], settings: LidarSettings) -> list[int]:
    """Draw some of the scans. Return the first and the last stamp of each sensor."""
    extractors: dict[str, Extractor] = defaultdict(lambda: Extractor(settings))
    spans: dict[str, list[int]] = {}
    due_ns: dict[str, int] = {}
    drawn: Counter[str] = Counter()
    for scan in scans:
        spans.setdefault(scan.sensor, [scan.stamp_ns] * 2)[1] = scan.stamp_ns
        if scan.stamp_ns >= due_ns.get(scan.sensor, scan.stamp_ns):
            with suppress(InputError):  # a refused scan is reported where people are tracked
                frame_id, points = _without_people(extractors[scan.sensor], scan)
                summary.plans[frame_id].add_walls(points)
                drawn[scan.sensor] += 1
            due_ns[scan.sensor] = scan.stamp_ns + NS * 2 ** (drawn[scan.sensor] // _SCANS_A_PERIOD)
    return [stamp_ns for span in spans.values() for stamp_ns in span]


def _without_people(extractor: Extractor, scan: Scan) -> tuple[str, Array]:
    """Return the frame of a scan's people, and in it the points of walls and furniture."""
    found = detect(extractor.prepare(scan))
    people = extractor.finish(found)
    low_m, high_m = _WALL_HEIGHTS_M
    chosen = (found.sweep.heights > low_m) & (found.sweep.heights < high_m)
    points = Survey.of(found, extractor.levelling).placed(found.sweep.points.T[chosen]) @ (1, 1j, 0)
    for centre in people.joints.mean(axis=1) @ (1, 1j, 0):
        points = points[abs(points - centre) > _BODY_RADIUS_M]
    return people.frame_id, points
