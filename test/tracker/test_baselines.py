import numpy as np
import pytest
from tracker.scenes import frame, ids_in, places, play, points

from seq_nodes.evaluation.tracking.baselines import BASELINES


def test_the_joint_mean_is_not_filtered():
    boxes = play(BASELINES["joint mean"](), lambda t: [(t * t, 1)], 1, rate_hz=10)
    expected = [((k / 10) ** 2, 1) for k in range(2, 10)]
    assert places(np.concatenate(boxes)) == pytest.approx(np.array(expected), abs=1e-5)


def test_the_kalman_filter_finds_the_velocity_and_coasts_on_it():
    tracker = BASELINES["Kalman filter"]()
    last = play(tracker, lambda t: [(1.5 * t, 0)], 3, rate_hz=10)[-1]
    coasting = tracker.update(frame(3.1))
    assert last["vx"] == pytest.approx([1.5], abs=1e-3)
    assert coasting["x"] - last["x"] == pytest.approx([0.3], abs=1e-3)


def test_the_kalman_filter_takes_points_and_remembers_as_long_as_the_tracker():
    boxes = play(BASELINES["Kalman filter"](), lambda t: [(t, 1)] * (not 2 < t < 5), 6, make=points)
    assert ids_in(boxes) == {1}
    assert places(boxes[-1]) == pytest.approx(np.array([[89 / 15, 1]]), abs=0.01)
