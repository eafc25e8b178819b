"""What `doctor` has to say about one source."""

from dataclasses import dataclass, field


@dataclass
class Checkup:
    kind: str
    """`skeletons`, `scans` or `audio`."""
    topic: str
    """Empty for a file."""
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the readers left out or assumed."""
    problems: list[str] = field(default_factory=list)
    """What will spoil the results, each with its remedy."""
    arguments: dict[str, str] = field(default_factory=dict)
    """The launch arguments that the source needs."""
    root_frame: str = ""
    """The top of the /tf tree that the sensor is in, if it is in one."""
    usable: bool = False

    def lines(self) -> list[str]:
        rows = [
            *self.facts.items(),
            *(("note", note) for note in dict.fromkeys(self.notes)),
            *(("PROBLEM", problem) for problem in self.problems),
        ]
        return [f"  {name:<12} {text}" for name, text in rows]
