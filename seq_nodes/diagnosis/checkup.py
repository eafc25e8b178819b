"""The findings of `doctor` about one source."""

from dataclasses import dataclass, field, replace

from seq_nodes.recordings.drops import Drops
from seq_nodes.sources.settings import SkeletonInput

MAX_DROPPED_SHARE = 0.1
MAX_DROPS = 1000  # so that a long recording with nothing usable is not read to its end


@dataclass
class Checkup:
    """What `doctor` prints about one topic or file."""

    kind: str
    """`skeletons`, `scans` or `audio`."""
    topic: str
    """Empty for a file."""
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the readers left out or assumed."""
    problems: list[str] = field(default_factory=list)
    """What will make the results wrong, each with its remedy."""
    arguments: dict[str, str] = field(default_factory=dict)
    """The launch arguments that the source needs."""
    root_frame: str = ""
    """The top of the /tf tree that the sensor is in, if it is in one."""
    usable: bool = False

    def drops(self, source: object) -> Drops:
        """Return a counter of dropped messages that reports to `notes`."""
        return Drops(source, self.notes.append, MAX_DROPS)

    def settings(self, given: SkeletonInput) -> SkeletonInput:
        """Return the given settings, changed by the arguments that have been proposed so far."""
        declared = SkeletonInput.declarations()
        names = declared.keys() & self.arguments.keys()
        return replace(
            given, **{name: declared[name].parse(self.arguments[name]) for name in names}
        )

    def lines(self) -> list[str]:
        rows = [
            *self.facts.items(),
            *(("note", note) for note in dict.fromkeys(self.notes)),
            *(("PROBLEM", problem) for problem in self.problems),
        ]
        return [f"  {name:<12} {text}" for name, text in rows]
