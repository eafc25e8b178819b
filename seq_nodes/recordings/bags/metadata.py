"""Writing the metadata.yaml of a rosbag2 bag."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from seq_nodes.atomic import atomic_write

_VERSION = 5  # Humble's, which every later distribution reads
_FOREVER = {"sec": 9223372036, "nsec": 854775807}


@dataclass
class FileSummary:
    """What one storage file holds."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    first_ns: int = 2**63 - 1
    last_ns: int = 0

    def add(self, topic: str, time_ns: int) -> None:
        self.counts[topic] += 1
        self.first_ns = min(self.first_ns, time_ns)
        self.last_ns = max(self.last_ns, time_ns)


def write_metadata(
    path: Path, topics: dict[str, tuple[str, bool]], files: list[FileSummary]
) -> None:
    """Write the file. `topics` gives each topic's type, and whether it is latched."""
    described = [
        {
            "topic_metadata": {
                "name": name,
                "type": type_name,
                "serialization_format": "cdr",
                "offered_qos_profiles": qos_text(latched),
            },
            "message_count": sum(file.counts[name] for file in files),
        }
        for name, (type_name, latched) in topics.items()
    ]
    about = {
        "version": _VERSION,
        "storage_identifier": "mcap",
        **_extent(files),
        "topics_with_message_count": described,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.name for file in files],
        "files": [{"path": file.name, **_extent([file])} for file in files],
    }
    with atomic_write(path) as text:
        yaml.safe_dump({"rosbag2_bagfile_information": about}, text, sort_keys=False)


def _extent(files: list[FileSummary]) -> dict[str, object]:
    last_ns = max(file.last_ns for file in files)
    first_ns = min(last_ns, *(file.first_ns for file in files))
    return {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": sum(file.counts.total() for file in files),
    }


def qos_text(latched: bool) -> str:
    """Return a reliable publisher's QoS profile as YAML, with the numbers that rmw uses."""
    profile = {
        "history": 1,
        "depth": 1 if latched else 100,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "deadline": dict(_FOREVER),
        "lifespan": dict(_FOREVER),
        "liveliness": 1,
        "liveliness_lease_duration": dict(_FOREVER),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False)
