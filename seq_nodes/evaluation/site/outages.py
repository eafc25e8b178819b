"""Finding the times at which a sensor was not working."""

from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.site.summary import Summary
from seq_nodes.health import Level
from seq_nodes.sources.point_cloud import stamp_of

MICROPHONE = "microphone"


class Spans:
    """The first and the last stamp of each sensor in one recording."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self.by_sensor: dict[str, list[int]] = {}

    def add(self, sensor: str, stamp_ns: int) -> None:
        """Take a sensor's next stamp. A long time since its last one is an outage."""
        span = self.by_sensor.setdefault(sensor, [stamp_ns, stamp_ns])
        self._summary.add_gap(sensor, span[1], stamp_ns)
        span[1] = stamp_ns

    def finish(self, other_stamps: list[int]) -> None:
        """Add an outage for each sensor that began later or ended earlier than the recording."""
        stamps = [*other_stamps, *(stamp for span in self.by_sensor.values() for stamp in span)]
        for sensor, (first_ns, last_ns) in self.by_sensor.items():
            if sensor != MICROPHONE:  # the detector gives no scores while it learns
                self._summary.add_gap(sensor, min(stamps), first_ns)
            self._summary.add_gap(sensor, last_ns, max(stamps))


def add_node_faults(summary: Summary, reader: Reader) -> None:
    """Add each error that our nodes reported, and each lack of input that lasted until the end."""
    if reader.bag.topics.get("/diagnostics") != "diagnostic_msgs/msg/DiagnosticArray":
        return
    errors: dict[str, tuple[int, str]] = {}
    silences: dict[str, tuple[int, str]] = {}
    stamp_ns, is_playback = 0, False
    messages, count = reader.bag.messages(["/diagnostics"]), reader.bag.counts["/diagnostics"]
    for _, arrival_ns, message in reader.feedback.counted(messages, count, "diagnostics"):
        stamp_ns = stamp_of(message.header) or arrival_ns
        for status in message.status:
            if status.hardware_id != "seq_nodes" or not status.name.startswith(reader.prefix):
                continue
            is_playback |= status.name.endswith("/player_node")  # every playback ends in silence
            if status.message.startswith("no messages on") and not is_playback:
                silences.setdefault(status.name, (stamp_ns, status.message))
            else:
                silences.pop(status.name, None)
            if status.level == Level.ERROR:
                errors.setdefault(status.name, (stamp_ns, status.message))
            elif error := errors.pop(status.name, None):
                summary.add_gap(status.name, error[0], stamp_ns, error[1])
    for node, (first_ns, cause) in (silences | errors).items():
        summary.add_gap(node, first_ns, stamp_ns, cause)
