import numpy as np
import pytest

from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walkers
from seq_nodes.tracker import TrackerModel
from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.learning.episodes import augment, cut
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.simulation import Source, simulate
from seq_nodes.tracker.learning.targets import disagreement_m, with_smoothed_targets
from seq_nodes.tracker.tracks import Sightings

POLICY = TrackerModel.load().policy


def simulated(errors):
    rng = np.random.default_rng(0)
    return simulate(
        list(walkers(300, 4, 30, rng).swapaxes(0, 1)), 16, rng, [Source(lambda _: errors, 18)]
    )


def test_sightings_are_cut_by_person_at_long_gaps_and_into_even_pieces():
    t = np.r_[np.arange(50), 70 + np.arange(20), 200 + np.arange(5)] / 10
    frames = [Sightings(now, np.array([0, 4]), np.full((3, 13, 2), [-1, now])) for now in t]
    episodes = cut(frames, 30)
    assert episodes.lengths.tolist() == [25, 25, 20]
    assert episodes.joints[0, 0, 0].tolist() == [0, 2.5, 7]
    assert episodes.dt == pytest.approx(np.full((30, 3), 0.1))
    assert cut(frames[-5:], 30) is None


def test_hindsight_is_closer_to_the_truth_than_the_live_policy():
    episodes = simulated(SensorErrors())
    smoothed = with_smoothed_targets(episodes, POLICY)
    target = smoothed.target + rough_centre(episodes.joints[0])[:2]
    error = np.linalg.norm(target - episodes.target, axis=1).mean()
    assert error < 0.85 * mean_error_m(POLICY, episodes)
    assert np.abs(smoothed.velocity - episodes.velocity).mean() < 0.06
    assert smoothed.weight.mean() > 0.95


def test_disagreement_ranks_policies_as_their_true_errors_do():
    episodes, policies = simulated(SensorErrors()), []
    for bias in (0, 2, 6):  # towards one move that belongs to no measurement
        policies.append(TrackerModel.load().policy)
        policies[-1].weights["actor_out_bias"][:, 24] += bias
    unlabelled = with_smoothed_targets(episodes._replace(body=None, first_velocity=None), POLICY)
    assert (np.diff([mean_error_m(policy, episodes) for policy in policies]) > 0).all()
    assert (np.diff([disagreement_m(policy, unlabelled) for policy in policies]) > 0).all()


def test_garbage_gets_little_weight():
    assert with_smoothed_targets(simulated(SensorErrors(jitter_m=0.6)), POLICY).weight.mean() < 0.3


def test_padding_does_not_touch_the_targets():
    whole = simulated(SensorErrors())._replace(body=None)
    short = with_smoothed_targets(type(whole)(*(part[:40] for part in whole[:5])), POLICY)
    whole.weight[40:] = 0
    padded = with_smoothed_targets(whole, POLICY)
    assert padded.target[:40] == pytest.approx(short.target, abs=1e-5)
    assert padded.lengths.tolist() == [40] * 16


def test_varied_episodes_keep_joints_targets_and_velocities_consistent():
    episodes = simulated(SensorErrors())
    varied = augment(episodes._replace(joints=episodes.body), 20, np.random.default_rng(0))
    difference = np.abs(varied.joints[:, :2].mean(axis=2) - varied.target)
    assert np.nanmax(difference) < 1e-4
    moved = np.diff(varied.target, axis=0) / varied.dt[1:, None]
    assert np.abs(moved - (varied.velocity[1:] + varied.velocity[:-1]) / 2).mean() < 0.03
