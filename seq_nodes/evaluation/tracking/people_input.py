"""Reading the people of a recording: its skeletons or detections, or those in its scans."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import LOGGED, Feedback
from seq_nodes.evaluation.tracking.extraction import extract
from seq_nodes.lidar import LidarSettings
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Recording, Topics, opened
from seq_nodes.recordings.bags.topics import candidate_topics, choose_topics, listing
from seq_nodes.recordings.files.scan_files import scan_files
from seq_nodes.recordings.inputs import read_people
from seq_nodes.sources.depth_images import IMAGE_TYPE
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import Positions, Skeletons

People = Skeletons | Positions


@dataclass(frozen=True)
class PeopleInput:
    """How to get people out of any recording. Each topic setting may list several, with commas."""

    source: SkeletonInput = field(default_factory=SkeletonInput)
    lidar: LidarSettings = field(default_factory=LidarSettings)
    topic: str = ""
    """Topics of either kind."""
    skeleton_topic: str = ""
    lidar_topic: str = ""
    jobs: int = 1
    """The number of processes that share the scans. 0 means one for each core."""

    def read(self, recording: Recording, feedback: Feedback = LOGGED) -> Iterator[People]:
        """Yield every frame of the chosen topics, or of the file."""
        if isinstance(recording, Path) and not is_bag(recording):
            if scan_files(recording):
                yield from self._extracted(recording, [], feedback)
            else:
                frames = read_people(recording, self.source, note=feedback.warn)
                yield from feedback.counted(frames, None, "frames")
            return
        with opened(recording, feedback.warn) as bag:
            skeleton_topics, scan_topics = self.topics_in(bag)
            if not scan_topics:
                if not self.names_topics and candidate_topics(bag, "scans"):
                    feedback.warn(
                        f"{bag}: took the people on {skeleton_topics[0]};"
                        " give --lidar-topic to find them in the raw scans"
                    )
                frames = read_people(bag, self.source, ",".join(skeleton_topics), feedback.warn)
                total = sum(bag.counts[topic] for topic in skeleton_topics)
                yield from feedback.counted(frames, total, "frames")
            elif not skeleton_topics:
                yield from self._extracted(bag, scan_topics, feedback)
            else:
                given = read_people(bag, self.source, ",".join(skeleton_topics), feedback.warn)
                yield from _merged(bag, given, self._extracted(bag, scan_topics, feedback))

    @property
    def names_topics(self) -> bool:
        return bool(self.topic or self.skeleton_topic or self.lidar_topic)

    @property
    def first_topic(self) -> str:
        """The topic that was listed first, as a bag names it; empty if none was."""
        name = (self.topic or self.skeleton_topic or self.lidar_topic).partition(",")[0].strip()
        return name and "/" + name.lstrip("/")

    def topics_in(self, bag: Topics) -> tuple[list[str], list[str]]:
        """Return the topics to read people from, and those to read scans from."""
        scans = candidate_topics(bag, "scans")
        if not self.names_topics:
            if candidate_topics(bag, "skeletons"):
                return choose_topics(bag, "skeletons"), []
            if scans:
                return [], choose_topics(bag, "scans")
            raise InputError(f"{bag} has no topic with skeletons or scans; it holds {listing(bag)}")
        wanted = {"skeletons": self.skeleton_topic, "scans": self.lidar_topic}
        only_scans = scans and not candidate_topics(bag, "skeletons")
        for name in filter(None, map(str.strip, self.topic.split(","))):
            full_name = "/" + name.lstrip("/")
            is_scan = only_scans or full_name in scans or bag.topics.get(full_name) == IMAGE_TYPE
            wanted["scans" if is_scan else "skeletons"] += f",{name}"
        chosen = {kind: choose_topics(bag, kind, names) for kind, names in wanted.items() if names}
        return chosen.get("skeletons", []), chosen.get("scans", [])

    def _extracted(
        self, recording: Recording, topics: list[str], feedback: Feedback
    ) -> Iterator[People]:
        found = extract(recording, topics, self.source, self.lidar, self.jobs, feedback)
        return (skeletons for skeletons, _ in found)


def head_count(frame: People) -> int:
    return len(frame.joints if isinstance(frame, Skeletons) else frame.points)


def _merged(bag: Topics, *streams: Iterator[People]) -> Iterator[People]:
    """Yield the frames of the streams by their stamps. All must be in one coordinate frame."""
    frame_id = ""
    for frame in heapq.merge(*streams, key=lambda frame: frame.stamp_ns):
        frame_id = frame_id or frame.frame_id
        if frame.frame_id != frame_id:
            raise InputError(
                f"{bag} has sensors in the frames {frame_id!r} and {frame.frame_id!r};"
                " set fixed_frame to one that /tf ties to both"
            )
        yield frame
