import numpy as np
import pytest
from tracker.scenes import frame, places, stream

from seq_nodes.errors import InputError
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.learning.episodes import Episodes
from seq_nodes.tracker.learning.paper_training import (
    Agents,
    Environment,
    Steps,
    Videos,
    batch_reward,
    deploy,
    losses,
    online_reward,
)
from seq_nodes.tracker.learning.targets import with_averaged_targets
from seq_nodes.tracker.policies.paper import PaperPolicy, PaperScene, chosen_joints, joints_named


def video(target, start=0.0):
    """For one agent, with one joint that is always on target."""
    target = np.array(target, float)[:, None]
    return Videos(target[..., None], target, np.array([start]), np.array([len(target)]))


def agent(always=None):
    agents = Agents(1, 1, np.random.default_rng(0))
    if always is not None:
        agents.actors["out_bias"].data[0, always] = 50
    return agents


def episode(joints):
    ones = np.ones((len(joints), 1))
    return with_averaged_targets(Episodes(joints.transpose(0, 3, 2, 1), ones, None, None, ones))


@pytest.mark.parametrize(
    ("before", "after", "batch", "online"),
    [(0.9, 0.8, 1, 2), (0.5, 0.5, 1, 1), (0, -1, 1, 1), (3, 2, 1, 0.5), (2, 2, 0, 0), (1, 2, 0, 0)],
)
def test_rewards(before, after, batch, online):
    move = np.array([before]), np.array([after]), np.zeros(1)
    assert (batch_reward(*move)[0], online_reward(*move)[0]) == (batch, online)


def test_the_five_moves_and_the_state():
    world = Environment(video([1, 2], start=0.5))
    assert [world.moved(np.array([k]))[0] for k in range(5)] == [-0.5, 0.4, 0.5, 0.6, 1.5]
    assert world.state()[0, :, 0].tolist() == [0.5, 0, 0, 1, 0, 0]
    assert world.state_after(np.array([4]))[0, :, 0].tolist() == [0.5, 0, 0, 0, 0, 1]


def test_an_episode_ends_with_the_fifth_miss_or_the_video():
    lost = agent(always=2).play(video([0, 9, 0, 9, 9, 9, 9, 0, 0]), np.array([True]))
    assert lost.reward[0].tolist() == [1, 0, 1, 0, 0, 0, 0]
    assert lost.failed[0].tolist() == [False] * 6 + [True]
    whole = agent(always=2).play(video([0, 9, 0]), np.array([True]))
    assert whole.failed[0].tolist() == [False] * 3


def test_losses_and_gradients_follow_equations_4_to_6():
    agents, states = agent(), np.random.default_rng(1).normal(size=(1, 6, 3)).astype(np.float32)
    flags = np.array([[False, True]]), np.array([[True, True]])
    steps = Steps(
        states[..., :2], np.array([[4, 1]]), np.array([[1.0, 0]]), states[..., 1:], *flags
    )

    def outputs(tensors):
        w = {name: tensor.detach().numpy()[0] for name, tensor in tensors.items()}
        return w["out"].dot(np.tanh(w["hidden"].dot(states[0]) + w["hidden_bias"])) + w["out_bias"]

    (value,), odds = outputs(agents.critics), np.exp(outputs(agents.actors))
    advantage = np.array([1 + 0.9 * value[1] - value[0], 0 - value[1]])
    chance = (odds / odds.sum(axis=0))[[4, 1], [0, 1]]
    actor, critic = losses(agents.actors, agents.critics, steps)
    assert actor.item() == pytest.approx(np.mean(-np.log(chance) * advantage), abs=1e-5)
    assert critic.item() == pytest.approx(np.mean(0.5 * advantage**2), abs=1e-5)
    (actor + critic).backward()  # the target and the actor's advantage carry no gradient
    assert agents.critics["out_bias"].grad.item() == pytest.approx(-advantage.mean(), abs=1e-5)


def test_an_online_step_is_torchs_sgd_step_on_the_same_losses():
    ours, theirs = (Agents(3, 1, np.random.default_rng(0)) for _ in range(2))
    state, after = np.random.default_rng(1).normal(size=(2, 3, 6, 1)).astype(np.float32)
    action, reward, counted = np.array([4, 1, 0]), np.array([2, 0.5, 1]), np.array([1, 1, 0]) > 0
    ours.learn_move(state, action, reward, after, counted)
    failed = np.zeros((3, 1), bool)
    steps = Steps(state, action[:, None], reward[:, None], after, failed, counted[:, None])
    sum(losses(theirs.actors, theirs.critics, steps)).sum().backward()
    for stepped, start in ((ours.actors, theirs.actors), (ours.critics, theirs.critics)):
        for name, tensor in start.items():
            expected = (tensor - 0.001 * tensor.grad).detach().numpy()
            assert stepped[name].detach().numpy() == pytest.approx(expected, abs=1e-7)


def test_batch_training_stops_after_five_whole_episodes_in_a_row():
    easy, impossible = video([0] * 3), video([9] * 6)
    series = [easy] * 4 + [impossible] + [easy] * 20
    assert list(agent(always=2).train_batch(series)) == [0] * 9 + [1]


@pytest.mark.parametrize(("value", "tries"), [(10, 1), (-100, 30)])
def test_online_training_retries_a_frame_until_the_advantage_is_small(monkeypatch, value, tries):
    agents, seen = agent(always=2), []
    agents.critics["out"].data[:], agents.critics["out_bias"].data[:] = 0, value
    original = Environment.state
    monkeypatch.setattr(Environment, "state", lambda w: seen.append(w.frame[0]) or original(w))
    agents.train_online(video([0, 0]))  # the reward is 1, so the true value is 10
    assert seen == [0] * tries + [1] * tries


def test_targets_are_three_five_frame_averages():
    joints = np.random.default_rng(0).normal(size=(20, 1, 13, 3))
    expected = joints[:, 0, :, 1].mean(axis=1)
    for _ in range(3):
        expected = np.convolve(np.pad(expected, 2, "edge"), np.ones(5) / 5, "valid")
    assert episode(joints).target[:, 1, 0] == pytest.approx(expected)


def test_joints_are_chosen_by_name_and_filled_with_the_median():
    assert joints_named("Shoulder, hip,l_knee") == (1, 2, 7, 8, 9)
    with pytest.raises(InputError, match="no joint 'toe'"):
        joints_named("toe")
    joints = np.tile(np.arange(13.0)[:, None], (3, 1, 1))
    joints[:, :2] = np.nan
    assert chosen_joints(joints, (1, 2))[0, :, 0].tolist() == [7, 2]


def test_the_tracker_moves_a_paper_box_as_the_environment_does_and_holds_it_when_blind():
    t, joints, _ = walking_scene(3, 1, errors=SensorErrors(jump_share=0, dropout_share=0))
    scene = PaperScene(0.25, 15, (1, 2, 7, 8))
    weights = Agents(2, 4, np.random.default_rng(5)).weights
    expected = 0.25 * deploy(weights, Videos.of(episode(joints), scene.joints, 0.25))
    tracker = Tracker(TrackerModel(PaperPolicy(weights, scene)), TrackerSettings(confirm_s=0))
    boxes = np.concatenate(list(map(tracker.update, stream(t, joints))))
    assert np.ptp(expected, axis=0).min() > 0.1
    assert places(boxes) == pytest.approx(expected, abs=1e-4)
    assert places(tracker.update(frame(3.1))).tolist() == places(boxes[-1:]).tolist()
