"""People, each of whom may have several track ids in turn.

The tracker re-identifies people by how they walk, and forgets them after a few seconds.
So someone who falls while hidden, or who lies unseen for long, comes back with a new id.
"""

from collections.abc import Collection

from seq_nodes.activity.alarm import Alarm
from seq_nodes.activity.counting import Visits
from seq_nodes.activity.posture import Body, Posture
from seq_nodes.streams import Array

_SAME_PERSON_M, _SAME_LYING_PERSON_M = 1.0, 2.0
"""A new track this near to a vanished person continues them. A fall carries a body further."""
_MAX_PREDICTION_S = 1.0
_CONFIRM_S = 0.3
"""A new track gives no event for this long, so that its posture is known first."""
_CONFIRM_NEARBY_S = 1.5
"""A new track near a known person waits longer: their box may be coasting, or they may lie."""


class Person:
    def __init__(self, track: int, place: complex, now_s: float) -> None:
        self.id = track
        """The id in this person's events."""
        self.place = self.first_place = place
        self.velocity, self.z = 0j, 0.0
        self.born_s = self.seen_s = now_s
        self.joints: Array | None = None
        """[13, 3] The last measured skeleton."""
        self.confirmed = False
        self.body = Body()
        self.alarm = Alarm(self.body)
        self.visits = Visits(place)

    def distance_m(self, new: "Person") -> float:
        """Return how far a new track is from where this person should be now."""
        if Posture.LYING in (self.body.posture, new.body.posture):  # a fall ends the walk
            return min(abs(self.place - new.place), abs(self.place - new.first_place))
        ahead_s = min(new.seen_s - self.seen_s, _MAX_PREDICTION_S)
        return abs(self.place + self.velocity * ahead_s - new.place)


def confirm(people: dict[int, Person], track: int, present: Collection[int]) -> None:
    """Link a new track to the person who vanished there, or accept it as a new person.

    `people` is keyed by the latest track id, and `present` has the ids of this frame's boxes.
    """
    new = people[track]
    reach_m = _SAME_LYING_PERSON_M if new.body.posture == Posture.LYING else _SAME_PERSON_M
    apart_m = {other: p.distance_m(new) for other, p in people.items() if p.confirmed}
    vanished = [other for other in apart_m if other not in present and apart_m[other] < reach_m]
    if not vanished:
        nearby = min(apart_m.values(), default=_SAME_PERSON_M) < _SAME_PERSON_M or any(
            abs(people[other].place - new.first_place) < _SAME_LYING_PERSON_M
            for other in apart_m.keys() - present
        )
        new.confirmed = new.seen_s - new.born_s >= (_CONFIRM_NEARBY_S if nearby else _CONFIRM_S)
        return
    known = people[track] = people.pop(min(vanished, key=apart_m.__getitem__))
    known.place, known.velocity, known.seen_s = new.place, new.velocity, new.seen_s
    if not (known.visits.areas or known.alarm.is_open):  # `leave` and `up` need the old id
        known.id = track


def undo_link(people: dict[int, Person], track: int) -> None:
    """If `track` has come back after its person was linked to another track, undo that link."""
    for other, person in people.items():
        if person.id == track:
            people[track] = people.pop(other)
            return
