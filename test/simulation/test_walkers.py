from dataclasses import replace

import numpy as np
import pytest

from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walkers, walking_scene

PERFECT = SensorErrors(
    0, 0, wrong_share=0, lost_share=0, swap_share=0, jump_share=0, dropout_share=0
)


def errors_of(**faults):
    """On still bodies far along +x from the sensor, for 100 s at 10 Hz."""
    still, sensor = np.zeros((1000, 4, 13, 3)), np.array([-50, 0, 0])
    rng = np.random.default_rng(0)
    return replace(PERFECT, **faults).apply(still, np.arange(1000) / 10, sensor, rng)


def test_the_truth_is_the_mean_of_the_clean_joints():
    t, joints, truth = walking_scene(2, 3, rate_hz=10, errors=PERFECT)
    assert t == pytest.approx(np.arange(20) / 10)
    found = np.sort(joints[..., 0].mean(axis=2), axis=1)
    assert found == pytest.approx(np.sort(truth[:, 2].reshape(20, 3), axis=1), abs=1e-5)


def test_a_seed_fixes_the_scene():
    one, same, other = (walking_scene(1, 2, seed=seed)[1].tobytes() for seed in (1, 1, 2))
    assert one == same != other


def test_people_walk_at_a_human_pace_and_keep_apart():
    place = walkers(900, 8, 15, np.random.default_rng(0)).mean(axis=2)[..., :2]
    speed = 15 * np.linalg.norm(np.diff(place, axis=0), axis=2)
    apart = np.linalg.norm(place[:, :, None] - place[:, None], axis=3) + 9 * np.eye(8)
    assert 0.5 < speed.mean() < speed.max() < 2.1
    assert apart.min() > 0.35


def test_range_jitter_lies_along_the_line_of_sight():
    deviation = errors_of(jitter_m=0.03, range_jitter_m=0.04).std(axis=(0, 1, 2))
    assert deviation == pytest.approx([0.05, 0.03, 0.03], rel=0.02)


def test_wrong_joints_have_their_share_bias_and_duration():
    error = errors_of(wrong_share=0.2, wrong_bias_m=0.5, wrong_s=0.4)[..., 0]
    wrong = error != 0
    assert (wrong.mean(), error[wrong].mean()) == pytest.approx((0.2, 0.5), rel=0.06)
    assert (error[1:] == error[:-1])[wrong[:-1]].mean() == pytest.approx(np.exp(-0.25), abs=0.02)


def test_whole_limbs_go_missing_together():
    lost = np.isnan(errors_of(lost_share=0.3, whole_limbs=True, never_seen=(0,))[..., 0])
    assert lost[..., 0].all()
    assert (lost[..., 9] == lost[..., 11]).all()
    assert lost[..., 1:].mean() == pytest.approx(0.3, abs=0.02)
