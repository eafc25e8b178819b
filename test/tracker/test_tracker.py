from dataclasses import replace

import numpy as np
import pytest
from tracker.scenes import BODY, frame, ids_in, places, play, rmse_m, stream

from seq_nodes.evaluation.tracking.baselines import BASELINES
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.tracker import Tracker, TrackerSettings


@pytest.mark.parametrize("rate_hz", [5, 15, 60])
def test_a_box_has_the_place_velocity_and_size_of_its_walker(rate_hz):
    tracker = Tracker()
    (box,) = play(tracker, lambda t: [(100 + 1.2 * t, -0.5 * t)], 3 + 1 / rate_hz, rate_hz)[-1]
    assert (box["x"], box["y"], box["z"]) == pytest.approx((103.6, -1.5, 0), abs=0.04)
    assert (box["vx"], box["vy"]) == pytest.approx((1.2, -0.5), abs=0.15)
    assert (box["size_x"], box["size_y"]) == pytest.approx(np.ptp(BODY[:, :2], 0) + 0.2, abs=0.08)
    assert tracker.heights == pytest.approx([BODY[0, 2] + 0.12], abs=0.06)
    assert box["confidence"] > 0.95


def test_someone_who_stands_still_is_found_and_does_not_drift():
    boxes = play(Tracker(), lambda t: [(2, 3)], 40)
    assert [len(found) for found in boxes[:4]] == [0, 0, 1, 1]
    boxes = np.concatenate(boxes)
    assert set(boxes["id"]) == {1}
    assert np.abs(places(boxes) - (2, 3)).max() < 0.02
    assert np.hypot(boxes["vx"], boxes["vy"])[15:].max() < 0.03


def test_a_ghost_of_two_frames_gets_no_id():
    assert ids_in(play(Tracker(), lambda t: [(0, 0)] + [(2, 2)] * (0.99 < t < 1.1), 2)) == {1}


def test_without_confirmation_the_first_frame_has_a_box():
    boxes = Tracker(settings=TrackerSettings(confirm_s=0)).update(frame(0, (1, 2)))
    assert places(boxes) == pytest.approx(np.array([[1, 2]]), abs=0.05)


def test_a_box_coasts_briefly_and_loses_confidence():
    boxes = play(Tracker(), lambda t: [(t, 0)] * (t < 2.01), 3)[30:]
    assert [len(found) for found in boxes] == [1] * 5 + [0] * 10
    coasting = np.concatenate(boxes)
    assert coasting["x"] == pytest.approx(2 + np.arange(5) / 15, abs=0.04)
    assert (np.diff(coasting["confidence"]) < 0).all()


@pytest.mark.parametrize("speed", [0, 0.6, 1.4])
def test_an_id_survives_three_seconds_behind_someone_else(speed):
    boxes = play(Tracker(), lambda t: [(0, -1)] + [(speed * (t - 3.5), 0)] * (not 2 < t < 5), 6)
    assert ids_in(boxes) == set(boxes[-1]["id"]) == {1, 2}
    assert boxes[-1]["id"][boxes[-1]["y"].argmax()] == boxes[20]["id"][boxes[20]["y"].argmax()]


def test_someone_who_enters_where_another_left_gets_a_new_id():
    def script(t):
        return [(1.3 * t, 0)] if t < 2 else [(2.6 - 1.3 * (t - 4), 0.3)] * (t > 4)

    assert ids_in(play(Tracker(), script, 5)) == {1, 2}


@pytest.mark.parametrize(("aside_m", "ids"), [(0.2, {1}), (2, {1, 2})])
def test_someone_alone_is_recognised_only_close_to_their_course(aside_m, ids):
    boxes = play(Tracker(), lambda t: [(t, aside_m * (t > 3))] * (not 2 < t < 5), 6)
    assert ids_in(boxes) == ids


def test_ids_are_not_reused_after_absence_or_reset():
    tracker = Tracker()
    boxes = play(tracker, lambda t: [(0, 0)] * (not 1 < t < 5.5), 6)
    tracker.reset()
    assert ids_in(boxes) == {1, 2}
    assert ids_in(play(tracker, lambda t: [(0, 0)], 1)) == {3}


def test_boxes_do_not_linger_at_a_door_that_people_leave_by():
    boxes = play(Tracker(), lambda t: [(t % 6, 0)] * (t % 6 < 1.5), 18)
    coasted = [sum(map(len, boxes[first + 23 : first + 40])) for first in (0, 90, 180)]
    assert coasted[0] == 4
    assert coasted[2] <= 1


def test_people_who_pass_closely_keep_their_ids():
    boxes = play(Tracker(), lambda t: sorted([(t - 2, 0.15), (2 - t, -0.15)]), 4)
    for name in (1, 2):
        own = np.concatenate([found[found["id"] == name] for found in boxes])
        assert len(own) == 58
        assert np.ptp(own["y"]) < 0.1


@pytest.mark.parametrize(("used", "expected"), [(True, [1, 2]), (False, [2, 1])])
def test_source_ids_decide_what_geometry_cannot(used, expected):
    tracker = Tracker(settings=TrackerSettings(use_source_ids=used))
    for t in np.arange(10) / 10:
        tracker.update(frame(t, (0, 0), (0.8, 0), ids=[7, 9]))
    for t in 3 + np.arange(5) / 10:
        tracker.update(frame(t, (0.8, 0), (0, 0), ids=[7, 9]))
    assert tracker.sightings.ids.tolist() == expected


def test_a_source_that_renames_people_does_not_break_their_tracks():
    tracker = Tracker()
    boxes = [tracker.update(frame(k / 15, (0, 0), (2, 0), ids=[k, k + 1])) for k in range(20)]
    assert ids_in(boxes) == {1, 2}


def test_settings_apply_from_the_next_frame():
    tracker = Tracker()
    before = play(tracker, lambda t: [(0, 0)], 2)[-1]
    tracker.settings = replace(tracker.settings, box_margin_m=0.5)
    after = tracker.update(frame(2, (0, 0)))
    assert after["size_x"] - before["size_x"] == pytest.approx([0.8], abs=0.005)


def test_a_crowd_is_followed_more_closely_than_by_the_baselines():
    scene = walking_scene(12, 20, seed=3)
    ours = rmse_m(Tracker(), *scene)
    assert ours < 0.025
    assert ours < 0.6 * min(rmse_m(make(), *scene) for make in BASELINES.values())
    assert len(ids_in(list(map(Tracker().update, stream(*scene[:2]))))) == 20


def test_the_place_of_the_origin_and_the_order_of_slots_do_not_matter():
    t, joints, _ = walking_scene(3, 4, seed=1)
    plain, moved = (
        list(map(Tracker().update, stream(t, seen)))[-1]
        for seen in (joints, joints[:, ::-1] + np.float32([500, -300, 7]))
    )
    plain, moved = np.sort(plain, order="x"), np.sort(moved, order="x")
    assert places(moved) - (500, -300) == pytest.approx(places(plain), abs=2e-3)
    assert moved["z"] - 7 == pytest.approx(plain["z"], abs=2e-3)
