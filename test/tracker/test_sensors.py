"""Several sensors give one set of people."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tracker.scenes import frame, ids_in, places, points

from seq_nodes.errors import InputError
from seq_nodes.settings import MAX_SENSORS
from seq_nodes.streams import NS
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings

MODEL = TrackerModel.load()


def sensor(name, script, seconds, rate_hz=15, delay_s=0.0, make=frame):
    """The arrival time and content of each frame."""
    times = (np.arange(round(seconds * rate_hz)) / rate_hz).tolist()
    return [(t + delay_s, replace(make(t, *script(t)), sensor=name)) for t in times]


def published(tracker, *sensors):
    """The time and boxes of each update that a node would publish."""
    arrivals = sorted((arrival for one in sensors for arrival in one), key=lambda pair: pair[0])
    results = [(tracker.update(seen), tracker.stamp_ns, tracker.advanced) for _, seen in arrivals]
    return {stamp_ns / NS: boxes for boxes, stamp_ns, advanced in results if advanced}


@pytest.mark.parametrize("make", [frame, points])
@pytest.mark.parametrize("delay_s", [0, 0.3])
def test_a_late_and_miscalibrated_second_view_gives_one_box_in_the_right_place(delay_s, make):
    tracker = Tracker(MODEL)
    boxes = published(
        tracker,
        sensor("a", lambda t: [(1.4 * t, 0)], 6),
        sensor("b", lambda t: [(1.4 * t, 0.2)], 5.6, 7, delay_s, make),
    )
    assert ids_in(list(boxes.values())) == {1}
    assert {len(found) for t, found in boxes.items() if t > 0.2} == {1}
    assert places(boxes[5.0]) == pytest.approx(np.array([[7, 0]]), abs=0.03)
    assert tracker.sensors()["b"]["offset_m"] == pytest.approx(0.2, abs=0.03)
    assert tracker.sensors()["b"]["rate_hz"] == 7
    assert tracker.health().message == ""


def test_the_reference_sensor_can_be_chosen():
    tracker = Tracker(MODEL, TrackerSettings(reference_sensor="b"))
    views = [sensor(name, lambda t, y=y: [(0, y)], 6) for name, y in (("a", 0), ("b", 0.2))]
    assert published(tracker, *views)[5.0]["y"] == pytest.approx([0.2], abs=0.03)


@pytest.mark.parametrize("wanted", ["/cam1", "cam1", "/cam1 left"])
def test_the_reference_sensor_is_chosen_by_its_whole_name(wanted):
    tracker = Tracker(MODEL, TrackerSettings(reference_sensor=wanted))
    names = (("/cam10 left", 0), ("/cam1 left", 0.2))
    views = [sensor(name, lambda t, y=y: [(0, y)], 6) for name, y in names]
    assert published(tracker, *views)[5.0]["y"] == pytest.approx([0.2], abs=0.03)
    assert tracker.health().message == ""


def test_a_misspelt_reference_sensor_is_a_fault():
    tracker = Tracker(MODEL, TrackerSettings(reference_sensor="/cam"))
    published(tracker, *(sensor(name, lambda t: [], 1) for name in ("/cam1", "/cam2")))
    assert tracker.health().message == "reference_sensor '/cam' is none of '/cam1', '/cam2'"


@pytest.mark.parametrize("enters_s", [2, 3, 4])
def test_a_walker_keeps_the_id_from_one_view_to_the_next(enters_s):
    boxes = published(
        Tracker(MODEL),
        sensor("a", lambda t: [(1.2 * t, 0)] * (t < 3), 6),
        sensor("b", lambda t: [(1.2 * t, 0.2)] * (t > enters_s), 6, 10, 0.2),
    )
    assert ids_in(list(boxes.values())) == {1}
    assert len(boxes[5.0]) == 1


def test_companions_stay_two_people_when_one_sensor_sees_only_one_of_them():
    boxes = published(
        Tracker(MODEL),
        sensor("a", lambda t: [(t, 0), (t, 0.6)], 4),
        sensor("b", lambda t: [(t, 0.45)], 4, 10, 0.1),
    )
    assert ids_in(list(boxes.values())) == {1, 2}
    assert np.sort(boxes[3.0]["y"]) == pytest.approx([0, 0.6], abs=0.05)


def test_two_people_who_were_taken_for_one_get_a_box_each_when_they_part():
    boxes = published(
        Tracker(MODEL),
        sensor("a", lambda t: [(t, 0)], 5),
        sensor("b", lambda t: [(t, 0.3 + max(t - 1, 0))] * (t > 0.5), 5),
    )
    assert boxes[4.0]["id"].tolist() == [1, 2]
    assert boxes[4.0]["y"][0] == pytest.approx(0, abs=0.05)


def test_a_sensor_that_stops_is_reported_and_holds_up_nothing():
    tracker = Tracker(MODEL)
    boxes = published(
        tracker,
        sensor("a", lambda t: [(t, 0), (t, 3)], 2),
        sensor("b", lambda t: [(t, 0)], 5, 10, 0.3),
    )
    assert {len(found) for t, found in boxes.items() if t > 2.8} == {1}
    assert places(boxes[4.9]) == pytest.approx(np.array([[4.9, 0]]), abs=0.03)
    assert tracker.health().message == "sensor 'a' has sent nothing for 3 s"


def test_a_sensor_on_another_clock_is_refused_until_the_first_is_gone():
    tracker = Tracker(MODEL)
    tracker.update(replace(frame(3600, (0, 0)), sensor="a"))
    with pytest.raises(InputError, match="one clock"):
        tracker.update(replace(frame(0, (0, 0)), sensor="b"))
    assert "3600.0 s behind" in tracker.health().message
    boxes = [tracker.update(replace(frame(3 + k / 10, (0, 0)), sensor="b")) for k in range(5)]
    assert (len(boxes[-1]), tracker.health().message) == (1, "")


def shifted(arrivals, shift):
    """The frames with `shift(t)` seconds added to their stamps."""
    return [(t, replace(s, stamp_ns=s.stamp_ns + round(shift(t) * NS))) for t, s in arrivals]


def accepted(tracker, *sensors):
    """The arrival time, stamp and boxes of each frame that is not refused."""
    for t, seen in sorted((pair for one in sensors for pair in one), key=lambda pair: pair[0]):
        with suppress(InputError):
            boxes = tracker.update(seen)
            yield t, tracker.stamp_ns / NS, boxes


@pytest.mark.parametrize("rate_hz", [5, 30])
@pytest.mark.parametrize("lasts_s", [0.01, 9])
@pytest.mark.parametrize("error_s", [-1e6, -60, -2, 2, 60, 1e9, None])
def test_one_wrong_clock_costs_the_other_sensor_nothing(error_s, lasts_s, rate_hz):
    """An error of None is a new random one in each frame."""
    tracker, rng = Tracker(MODEL), np.random.default_rng(0)
    good = sensor("good", lambda t: [(t, 0)], 4, 10)
    bad = sensor("bad", lambda t: [(t, 5)], 4, rate_hz)
    bad = shifted(bad, lambda t: (2 <= t < 2 + lasts_s) * (error_s or rng.normal(0, 1e4)))
    results = [result for result in accepted(tracker, good, bad) if result[0] > 1]
    assert {tuple(boxes["id"][boxes["y"] < 2]) for *_, boxes in results} in ({(1,)}, {(2,)})
    assert max(abs(stamp_s - t) for t, stamp_s, _ in results) < 1e-6
    assert ids_in([boxes for *_, boxes in results]) == {1, 2}
    assert ("'bad' is" in tracker.health().message) == (lasts_s > 1)


@pytest.mark.parametrize("second_returns", [True, False])
@pytest.mark.parametrize("shift_s", [-100, 100])
def test_a_jump_is_followed_unless_a_working_sensor_contradicts_it(shift_s, second_returns):
    views = [
        shifted(sensor(name, lambda t: [(t, 0)], seconds, 10), lambda t: shift_s * (t >= 2))
        for name, seconds in (("a", 4), ("b", 4 if second_returns else 2))
    ]
    after = [result for result in accepted(Tracker(MODEL), *views) if result[0] >= 2]
    assert after[0][0] <= (2 if second_returns else 2.5)
    assert after[-1][1] == pytest.approx(3.9 + shift_s)
    assert after[-1][2]["id"].tolist() == [2]


def test_sensors_in_different_frames_are_refused_with_advice():
    tracker = Tracker(MODEL)
    tracker.update(replace(frame(0, frame_id="left"), sensor="a"))
    with pytest.raises(InputError, match="fixed_frame"):
        tracker.update(replace(frame(0, frame_id="right"), sensor="b"))
    assert "fixed_frame" in tracker.sensors()["b"].message


def test_the_number_of_sensors_is_limited():
    tracker = Tracker(MODEL)
    for number in range(MAX_SENSORS):
        tracker.update(replace(frame(0), sensor=str(number)))
    with pytest.raises(InputError, match="one too many"):
        tracker.update(frame(0))


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_any_jostle_of_sensors_gives_finite_boxes_and_paths_with_one_row_an_id(seed):
    rng = np.random.default_rng(seed)
    tracker = Tracker(MODEL, TrackerSettings(confirm_s=float(rng.choice([0, 0.1]))))
    for k in range(50):
        number = rng.integers(3)
        crowd = rng.normal([(0, 0), (0.5, 0), (0, 0.7), (2, 2)], rng.choice([0.02, 0.3]))
        t = k / 30 - rng.choice([0.1 * number, 2], p=[0.98, 0.02])
        seen = (points if number else frame)(t, *crowd[rng.random(4) < 0.8])
        try:
            boxes = tracker.update(replace(seen, sensor=str(number)))
        except InputError:
            continue
        paths = tracker.paths()
        assert len(set(boxes["id"])) == len(boxes)
        assert paths["id"][::7].tolist() == boxes["id"].tolist()
        assert np.isfinite(boxes.tolist()).all()
        assert np.isfinite(paths.tolist()).all()
