"""Events from boxes: counting, alarms, and what holds for any stream."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq_nodes.activity import ActivityMonitor, ActivitySettings, Area, Line, Posture, Zones
from seq_nodes.errors import InputError
from seq_nodes.simulation.falls import Descent, walk_and_descend
from seq_nodes.streams import NS
from seq_nodes.tracker import TRACK_DTYPE

SQUARE = (4 - 1j, 6 - 1j, 6 + 1j, 4 + 1j)
ZONES = Zones({"door": Line(2 - 1j, 2 + 1j), "press": Area(SQUARE)})
FALL = walk_and_descend(np.arange(200) / 10, np.array([3, 5 + 0j]), Descent(np.pi / 2), lying_s=12)
"""It lands at 2.9 s, and rises from 15 to 18 s."""
STANDING, LYING = FALL[-1], FALL[50]


def boxes_at(places):
    """`places` are complex, by id."""
    boxes = np.zeros(len(places), TRACK_DTYPE)
    boxes["id"] = list(places)
    boxes["x"], boxes["y"] = np.real(list(places.values())), np.imag(list(places.values()))
    return boxes


def run(frames, zones=ZONES, **settings):
    """Each frame has a complex place or a skeleton by id. Returns the monitor and its events."""
    monitor, events = ActivityMonitor(ActivitySettings(**settings), zones), []
    for number, frame in enumerate(frames):
        events += feed(monitor, number * NS // 10, frame).events
    return monitor, events


def feed(monitor, stamp_ns, frame):
    places = {n: p.mean(axis=0) @ (1, 1j, 0) if np.ndim(p) else p for n, p in frame.items()}
    joints = [p if np.ndim(p) else np.full((13, 3), np.nan) for p in frame.values()]
    return monitor.update(stamp_ns, boxes_at(places), np.reshape(joints, (-1, 13, 3)))


def walk(*corners, person=1):
    steps = (
        np.linspace(a, b, round(10 * abs(b - a)), endpoint=False) for a, b in pairwise(corners)
    )
    return [{person: place} for place in np.concatenate(list(steps))]


def names(events):
    return " ".join(event.event for event in events)


def test_a_walk_there_and_back_is_counted_each_way():
    monitor, events = run(walk(0, 5, 0))
    assert [(e.event, e.zone, round(e.x)) for e in events] == [
        ("cross_right", "door", 2),
        ("enter", "press", 4),
        ("leave", "press", 4),
        ("cross_left", "door", 2),
    ]
    assert monitor.occupancy() == {
        "press": {"people": 0},
        "door": {"cross_left": 1, "cross_right": 1},
    }


def test_walking_round_the_end_of_a_line_is_no_crossing():
    assert names(run(walk(0, 1.5j, 3 + 1.5j, 3, 1))[1]) == "cross_left"


@pytest.mark.parametrize(("edge", "expected"), [(2, "cross_right"), (4, "cross_right enter")])
def test_lingering_on_an_edge_counts_once(edge, expected):
    sway = [{1: edge + 0.15 * np.sin(step)} for step in range(200)]
    assert names(run(walk(0, edge) + sway + walk(edge, edge + 1))[1]) == expected


@pytest.mark.parametrize("hidden", [0, 5, 30])
@pytest.mark.parametrize("next_id", [1, 2])
def test_being_hidden_or_changing_id_counts_once(hidden, next_id):
    frames = walk(0, 1.9) + [{}] * hidden + walk(2.3, 5, person=next_id)
    frames += [{}] * hidden + walk(5, 7, person=2 * next_id - 1)
    monitor, events = run(frames)
    assert names(events) == "cross_right enter leave"
    assert events[1].id == events[2].id
    assert monitor.occupancy()["press"] == {"people": 0}


def test_a_new_id_beside_a_coasting_box_is_the_same_person():
    frames = walk(3, 5) + [{1: 5, 2: 5.3}] * 10 + [{2: 5.3}] * 60
    assert names(run(frames)[1]) == "enter"


def test_two_people_side_by_side_are_two_though_one_is_hidden_as_the_other_appears():
    frames = walk(3, 5) + [{2: 5.5}] * 5 + [{1: 5, 2: 5.5}] * 30
    monitor, events = run(frames)
    assert [(e.event, e.id) for e in events] == [("enter", 1), ("enter", 2)]
    assert monitor.occupancy()["press"] == {"people": 2}


def test_a_door_at_the_edge_of_the_view_counts_those_who_vanish_behind_it():
    monitor, events = run(walk(0, 2.2))
    assert (events, names(monitor.finish())) == ([], "")
    assert names(run(walk(0, 2.2) + [{}] * 45)[1]) == "cross_right"


def test_an_ignored_area_gives_no_box_and_no_event():
    monitor = ActivityMonitor(zones=Zones({"mirror": Area(SQUARE, ignore=True)}))
    results = [feed(monitor, n * NS // 10, {1: j, 2: 0j}) for n, j in enumerate(FALL[15:])]
    assert {(*r.tracks["id"], *r.kept, *r.events) for r in results} == {(2, False, True)}


def test_new_zones_keep_the_counts_of_their_names():
    monitor, _ = run(walk(0, 5))
    assert names(monitor.set_zones(Zones({"door": Line(6 - 1j, 6 + 1j)}))) == "leave"
    for number, frame in enumerate(walk(5, 7), 50):
        feed(monitor, number * NS // 10, frame)
    assert monitor.occupancy() == {"door": {"cross_left": 0, "cross_right": 2}}


def test_a_fall_is_followed_by_down_and_up():
    monitor, (_, *events) = run({1: joints} for joints in FALL)
    assert [(e.event, e.zone) for e in events] == [(n, "press") for n in ("fall", "down", "up")]
    fall_s, down_s, up_s = (event.stamp_ns / NS for event in events)
    assert (2.9 < fall_s < 4, 12.9 < down_s < 13.5, 15 < up_s < 18) == (True,) * 3
    assert monitor.alarms() == []


def test_lying_from_the_start_is_down_but_no_fall():
    assert names(run([{1: LYING}] * 40, Zones(), down_s=3)[1]) == "down"


def test_nothing_is_raised_where_lying_is_normal():
    bed = Zones({"bed": Area((4 - 1j, 6 - 1j, 6 + 2j, 4 + 2j), lying_is_normal=True)})
    assert names(run([{1: joints} for joints in FALL[:140]] + [{}] * 50, bed)[1]) == "enter leave"


def test_rolling_out_of_bed_is_a_fall():
    bed = Zones({"bed": Area((4 - 1j, 6 - 1j, 6 + 2j, 4 + 2j), lying_is_normal=True)})
    shifts = np.c_[
        np.r_[0:0:20j, 0:1.3:12j, 1.3:1.3:20j], np.zeros(52), np.r_[0.6:0.6:28j, 0.6:0:4j, 0:0:20j]
    ]
    assert "fall" in names(run([{1: LYING + shift} for shift in shifts], bed)[1])


def test_an_alarm_outlasts_its_track_and_a_passer_by():
    frames = [{1: joints} for joints in FALL[:50]] + [{}] * 100
    frames += [{2: np.add(STANDING, (x, 0.5, 0))} for x in np.arange(-3, 3, 0.1)] + [{}] * 100
    monitor, events = run(frames)
    assert names(e for e in events if e.id == 1) == "enter fall lost"
    assert (names(monitor.alarms()), monitor.occupancy()["press"]) == ("lost", {"people": 1})
    assert (names(monitor.clear_lost()), monitor.alarms()) == ("cleared", [])

    events = run(frames + [{3: joints} for joints in FALL[140:]])[1]
    assert names(e for e in events if e.id == 1) == "enter fall lost found up"


def test_a_dropout_in_a_dive_is_no_fall_but_vanishing_after_it_is():
    dive = [{1: joints} for joints in FALL[:33]]
    assert names(run(dive + [{}] * 7 + [{1: STANDING}] * 20, Zones())[1]) == ""
    assert names(run(dive + [{}] * 30, Zones())[1]) == "fall lost"


def test_a_fall_is_found_though_the_track_ends_halfway_or_a_new_one_lies_further_on():
    assert names(run([{1: joints} for joints in FALL[:30]] + [{}] * 30, Zones())[1]) == "fall lost"
    frames = [{1: STANDING}] * 20 + [{}] * 5 + [{2: np.add(LYING, (0, 0.7, 0))}] * 20
    assert names(run(frames, Zones())[1]) == "fall"


def test_a_skeleton_that_sinks_through_the_floor_and_vanishes_is_no_fall():
    sunk = STANDING * (1, 1, 0.4) - (0, 0, 0.6)
    assert names(run([{1: STANDING}] * 20 + [{1: sunk}] + [{}] * 30, Zones())[1]) == ""


def test_a_chest_that_is_measured_under_the_floor_makes_no_fall_of_lying_down():
    slowly = walk_and_descend(np.arange(90) / 10, np.array([0, 1 + 0j]), Descent(0, 5, 1, 1.5))
    slowly[58:66, :3, 2] = -0.3
    assert names(run([{1: joints} for joints in slowly], Zones())[1]) == ""


def test_someone_who_lies_down_and_then_vanishes_is_lost():
    slowly = walk_and_descend(np.arange(90) / 10, np.array([0, 1 + 0j]), Descent(0, 4, 1, 1))
    assert names(run([{1: joints} for joints in slowly] + [{}] * 30, Zones())[1]) == "lost"


def test_a_break_in_the_data_is_reported_and_is_no_fall():
    monitor, _ = run([{1: joints} for joints in FALL[:50]], Zones())
    assert names(feed(monitor, 60 * NS, {1: LYING}).events) == "lost found"
    assert names(monitor.interrupt()) == "lost"

    monitor, _ = run([{1: STANDING}] * 20, Zones())
    assert not any(feed(monitor, (600 + n) * NS // 10, {1: LYING}).events for n in range(30))


@pytest.mark.parametrize("turn", [0, 1, -2.5])
@pytest.mark.parametrize("size", [0.6, 1.1])
def test_posture_and_heading_hold_for_any_size_direction_and_floor(turn, size):
    sitting = STANDING.copy()
    sitting[:9] += (-0.42, 0, -0.42)
    cos, sin = np.cos(turn), np.sin(turn)
    for joints, posture, heading in [
        (STANDING, Posture.UPRIGHT, turn),
        (sitting, Posture.SITTING, turn),
        (LYING, Posture.LYING, turn + np.pi / 2),
    ]:
        monitor = ActivityMonitor()
        moved = size * joints @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) - 1.7
        [track] = [feed(monitor, n * NS // 10, {1: moved}) for n in range(15)][-1].tracks
        assert track["posture"] == posture
        assert abs(np.angle(np.exp(1j * (track["heading"] - heading)))) < 0.3


def test_a_point_has_no_posture_and_faces_where_it_walks():
    monitor, boxes = ActivityMonitor(), boxes_at({1: 0j})
    assert np.isnan(monitor.update(0, boxes).tracks["heading"]).all()
    boxes["vy"] = -1
    [track] = monitor.update(NS // 10, boxes).tracks
    assert (track["posture"], track["heading"]) == (Posture.UNKNOWN, pytest.approx(-np.pi / 2))
    with pytest.raises(InputError, match=r"joints must be \[1, 13, 3\]"):
        monitor.update(NS, boxes, np.zeros((2, 13, 3)))


@given(st.integers(0, 2**32))
def test_events_pair_up_and_agree_with_the_state_in_any_stream(seed):
    """People jump, fall, vanish and change ids; stamps jump; the zones are replaced."""
    rng = np.random.default_rng(seed)
    monitor, events = ActivityMonitor(ActivitySettings(down_s=1, absent_s=1), ZONES), []
    people, stamp_ns = {}, 0
    for _ in range(25):
        people = {n: joints for n, joints in people.items() if rng.random() < 0.8}
        shift = rng.uniform([-4, -1.5, 0], [1, 1, 0])
        people[int(rng.integers(1, 7))] = (STANDING, LYING)[rng.integers(2)] + shift
        stamp_ns += int(rng.choice([0, -9, 9], p=[0.9, 0.05, 0.05])) * NS
        for _ in range(rng.integers(1, 9)):
            stamp_ns += NS // 5
            events += feed(monitor, stamp_ns, people).events
        action = rng.choice(["zones", "clear_lost", "interrupt", ""], p=[0.1, 0.1, 0.1, 0.7])
        if action == "zones":
            events += monitor.set_zones(ZONES if rng.random() < 0.7 else Zones(dict(ZONES.lines)))
        elif action:
            events += getattr(monitor, action)()
        counts = Counter(event.event for event in events)
        occupancy = monitor.occupancy()
        assert occupancy.get("press", {"people": 0})["people"] == counts["enter"] - counts["leave"]
        assert occupancy["door"] == {way: counts[way] for way in ("cross_left", "cross_right")}

    inside, alarmed = defaultdict(bool), defaultdict(bool)
    for event in events:
        if event.event in ("enter", "leave"):
            assert inside[event.id] == (event.event == "leave")
            inside[event.id] = event.event == "enter"
        elif not event.event.startswith("cross"):
            assert alarmed[event.id] or event.event in ("fall", "down", "lost")
            alarmed[event.id] = event.event not in ("up", "cleared")
    assert {alarm.id for alarm in monitor.alarms()} == {n for n in alarmed if alarmed[n]}

    for _ in range(2):
        for _ in range(4):
            stamp_ns += NS
            feed(monitor, stamp_ns, {})
        monitor.clear_lost()
    assert not monitor._people


@given(st.integers(0, 2**32), st.floats(0, 0.5))
def test_crossings_alternate_and_add_up_to_the_change_of_side(seed, margin_m):
    x = np.r_[0, np.random.default_rng(seed).normal(0, 0.15, 200).cumsum() + 2, 4]
    events = run(
        [{1: 0j}] * 5 + [{1: complex(each)} for each in x],
        Zones(dict(ZONES.lines)),
        edge_margin_m=margin_m,
    )[1]
    assert names(events) == "cross_right" + " cross_left cross_right" * (len(events) // 2)
    assert len(events) <= np.count_nonzero(np.diff(x > 2))
