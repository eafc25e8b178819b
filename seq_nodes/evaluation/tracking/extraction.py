"""Running the extractor on a recording, on several cores, with the results of its node."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.lidar import LAG_SCANS, Extractor, LidarSettings, detect
from seq_nodes.lidar.detection import Prepared
from seq_nodes.recordings.bags.reader import Recording, Topics
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.files.scan_files import scan_files
from seq_nodes.recordings.inputs import read_scans
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import UPRIGHT, Array, Scan, Skeletons
from seq_nodes.worker import parallel_map


def extract(
    recording: Recording,
    topics: Sequence[str],
    source: SkeletonInput,
    settings: LidarSettings,
    jobs: int,
    feedback: Feedback,
) -> Iterator[tuple[Skeletons, Array | None]]:
    """Yield each scan's skeletons, and the rotation that made them upright, or None.

    The number of jobs makes no difference to the result.
    """
    extractors: dict[str, Extractor] = defaultdict(lambda: Extractor(settings))
    drops = Drops(recording, feedback.warn)

    def prepared() -> Iterator[Prepared]:
        scans = read_scans(recording, source, ",".join(topics), feedback.warn)
        if isinstance(recording, Topics):
            total = sum(recording.counts[topic] for topic in topics)
        else:
            total = len(scan_files(recording))
        for scan in feedback.counted(scans, total, "scans"):
            with drops:
                yield extractors[scan.sensor].prepare(scan)

    usable = False
    with closing(parallel_map(detect, prepared(), jobs, LAG_SCANS)) as detected:
        for candidates in detected:
            usable = True
            extractor = extractors[candidates.scan.sensor]
            skeletons = extractor.finish(candidates)
            yield skeletons, _upright(candidates.scan, extractor.levelling)
    drops.report(usable)
    for extractor in extractors.values():
        for cause in extractor.health().causes:
            feedback.warn(f"{recording}: {cause}")


def _upright(scan: Scan, levelling: Array | None) -> Array | None:
    """Return the rotation from the sensor's frame, or from a fixed frame, to the skeletons'."""
    if scan.pose is None or scan.pose[:3, 3].any() or not scan.frame_id.endswith(UPRIGHT):
        return levelling
    turn = scan.pose[:3, :3]
    return turn if levelling is None else levelling @ turn
