"""One person's line crossings, and their entries to and exits from areas."""

from dataclasses import dataclass

from seq_nodes.activity.zones import Line, Zones

ZoneEvents = list[tuple[str, str]]
"""Pairs of an event's name and its zone's name."""


@dataclass
class _Side:
    """The side of a line on which a person is."""

    left: bool
    """The side on which they were last beyond the margin, or else were first seen."""
    certain: bool = False
    """Whether they have ever been beyond the margin."""
    between_ends: bool = False
    """Whether their latest change of side was between the line's ends."""

    def change_to(self, left: bool, name: str) -> ZoneEvents:
        crossed = left != self.left and self.between_ends
        self.left, self.certain = left, True
        return [("cross_left" if left else "cross_right", name)] if crossed else []


class Visits:
    """Follows one person through the zones, with hysteresis at each edge."""

    def __init__(self, place: complex) -> None:
        self.areas: list[str] = []
        """The areas that the person is in, in the order of entry."""
        self._place = place
        self._sides: dict[Line, _Side] = {}

    def move_to(self, place: complex, zones: Zones, margin_m: float) -> ZoneEvents:
        before, self._place = self._place, place
        events = []
        for name, line in zones.lines.items():
            was_left, offset_m = line.local(before).imag > 0, line.local(place).imag
            side = self._sides.setdefault(line, _Side(was_left))
            if was_left != (offset_m > 0):
                side.between_ends = line.is_crossed(before, place)
            if abs(offset_m) > margin_m:
                events += side.change_to(offset_m > 0, name)
        for name, area in zones.areas.items():
            depth_m = area.depth_m(place)
            if name not in self.areas and depth_m > 0:
                self.areas.append(name)
                events.append(("enter", name))
            elif name in self.areas and depth_m < -margin_m:
                events += self._leave([name])
        return events

    def keep_only(self, zones: Zones) -> ZoneEvents:
        """Forget the lines and leave the areas that are not among `zones`."""
        lines = zones.lines.values()
        self._sides = {line: side for line, side in self._sides.items() if line in lines}
        return self._leave([name for name in self.areas if name not in zones.areas])

    def end(self, zones: Zones) -> ZoneEvents:
        """Leave all areas. A crossing needs no margin now, as the view may end behind a door."""
        events = []
        for name, line in zones.lines.items():
            if (side := self._sides.get(line)) and side.certain:
                events += side.change_to(line.local(self._place).imag > 0, name)
        return events + self._leave(self.areas)

    def _leave(self, names: list[str]) -> ZoneEvents:
        self.areas = [name for name in self.areas if name not in names]
        return [("leave", name) for name in names]
