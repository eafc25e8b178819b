import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from tracker.scenes import frame, places, points, rmse_m, stream

from seq_nodes.errors import InputError
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings, TrackerTraining
from seq_nodes.tracker.learning.adoption import Adoption
from seq_nodes.tracker.learning.episodes import cut
from seq_nodes.tracker.learning.finetune import PaperFinetuner, passes_validation
from seq_nodes.tracker.learning.learner import PolicyLearner
from seq_nodes.tracker.learning.online import ROUND_FRAMES
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.targets import shows_a_person
from seq_nodes.tracker.learning.train import adapt, train_tracker

LEARNING = TrackerSettings(online_learning=True)
SHIPPED = TrackerModel.load()
SITE = stream(*walking_scene(27, 8, seed=1)[:2])
EXAM = walking_scene(6, 4, seed=2)


@pytest.fixture
def unsuited():
    """Its actors keep making one move that belongs to no measurement."""
    model = TrackerModel.load()
    model.policy.weights["actor_out_bias"][:, 24] += 6
    return model


def sightings(frames):
    tracker = Tracker(SHIPPED)
    return [(tracker.update(seen), tracker.sightings)[1] for seen in frames]


def same(one, other):
    return all(
        (one.policy.weights[name] == other.policy.weights[name]).all()
        for name in one.policy.weights
    )


def test_online_learning_improves_an_unsuited_policy_and_leaves_the_first_alone(unsuited):
    before = rmse_m(Tracker(unsuited), *EXAM)
    with Tracker(unsuited, LEARNING, lockstep=True) as tracker:
        for seen in SITE:
            tracker.update(seen)
        learnt = tracker.model
        assert tracker.health()["improvements"] == 1
        tracker.settings = TrackerSettings()
        assert tracker.model is learnt
        tracker.reset()
        assert tracker.model is unsuited
    assert rmse_m(Tracker(unsuited), *EXAM) == before
    assert rmse_m(Tracker(learnt), *EXAM) < (before + rmse_m(Tracker(SHIPPED), *EXAM)) / 2


def test_online_learning_adapts_the_shipped_policy_to_a_sensor_unlike_any_in_training():
    errors = SensorErrors(0.015, 0.015, body_jitter_m=0.15)
    with Tracker(SHIPPED, LEARNING, lockstep=True) as tracker:
        for seen in stream(*walking_scene(52, 4, seed=1, errors=errors)[:2]):
            tracker.update(seen)
    scene = walking_scene(10, 4, seed=2, errors=errors)
    learnt = TrackerModel(tracker.model.policy)
    assert rmse_m(Tracker(learnt), *scene) < 0.95 * rmse_m(Tracker(SHIPPED), *scene)


def test_a_policy_that_has_got_worse_gives_way_to_the_first(unsuited):
    learner = PolicyLearner(SHIPPED.policy, unsuited.policy, 0)
    assert learner.learn(sightings(SITE[:60])) == "fell_back"
    assert learner.in_use is SHIPPED.policy


RNG = np.random.default_rng(0)
GARBAGE = {
    "noise": lambda joints, first: joints + RNG.normal(0, 0.6, joints.shape).astype("f4"),
    "shuffled joints": lambda joints, first: joints[:, [7, 12, 3, 0, 11, 9, 2, 5, 1, 6, 4, 10, 8]],
    "y up": lambda joints, first: joints[[0, 2, 1]],
    "three times the size": lambda joints, first: 3 * joints,
    "frozen": lambda joints, first: first[:, :, :1].repeat(joints.shape[2], axis=2),
}


@pytest.fixture(scope="module")
def clean_round():
    return sightings(SITE[:96])


def outcomes(policy, frames):
    learner = PolicyLearner(policy, policy, 0)
    return [learner.learn(frames) for _ in range(2)]


def test_two_clean_rounds_are_enough_to_teach_an_unsuited_policy(unsuited, clean_round):
    assert outcomes(unsuited.policy, clean_round) == ["kept", "improved"]


@pytest.mark.parametrize("kind", GARBAGE)
def test_the_same_rounds_as_garbage_teach_nothing(unsuited, clean_round, kind):
    first = clean_round[0].joints
    spoilt = [seen._replace(joints=GARBAGE[kind](seen.joints, first)) for seen in clean_round]
    assert outcomes(unsuited.policy, spoilt) == ["kept", "kept"]


def test_skeletons_and_points_can_be_learnt_from(clean_round):
    assert shows_a_person(cut(clean_round, 96)).all()
    walk = [points(k / 10, (k / 10, 0)) for k in range(30)]
    assert shows_a_person(cut(sightings(walk), 96)).tolist() == [True]


def test_a_policy_that_wins_on_site_but_has_lost_its_skill_is_not_adopted(
    unsuited, clean_round, monkeypatch
):
    assert passes_validation(SHIPPED.policy, unsuited.policy)
    monkeypatch.setattr(Adoption, "judge", lambda *_: "improved")
    learner = PolicyLearner(SHIPPED.policy, SHIPPED.policy, 0)
    learner._finetuner.policy = unsuited.policy
    assert learner.learn(clean_round[:30]) == "kept"
    assert learner.in_use is SHIPPED.policy


def wait_for(read):
    """Poll until `read()` gives a true value. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 300
    while not read() and time.monotonic() < deadline:
        time.sleep(0.05)
    return read()


def test_live_learning_runs_in_a_process_that_the_setting_starts_and_ends(unsuited):
    def children():
        return set(psutil.Process().children()) - others

    others, frozen = set(psutil.Process().children()), Tracker(unsuited)
    with Tracker(unsuited) as tracker:
        tracker.settings = LEARNING
        (learner,) = children()
        learner.suspend()  # boxes must not wait for it
        for seen in SITE[: ROUND_FRAMES + 10]:
            assert tracker.update(seen).tobytes() == frozen.update(seen).tobytes()
        learner.resume()
        assert wait_for(lambda: tracker.health()["learning_rounds"]) == 1
        for seen in SITE[ROUND_FRAMES + 10 : -1]:
            tracker.update(seen)
        assert wait_for(lambda: tracker.health()["improvements"]) == 1

        learner.kill()
        assert "online learning has stopped" in wait_for(lambda: tracker.health().message)
        assert len(tracker.update(SITE[-1])) == 8
        assert not same(tracker.model, unsuited)
        tracker.reset()
        assert len(children()) == 1
        tracker.settings = TrackerSettings()
        assert not children()


def test_batch_training_improves_an_unsuited_policy_without_labels(unsuited):
    episodes, reports = cut(sightings(SITE[:190]), 96), []
    policy = adapt(
        unsuited.policy, episodes, TrackerTraining(updates=24), lambda *a: reports.append(a[0])
    )
    assert rmse_m(Tracker(TrackerModel(policy)), *EXAM) < 0.8 * rmse_m(Tracker(unsuited), *EXAM)
    assert reports == pytest.approx([1 / 3, 2 / 3, 1])


def test_training_from_the_shipped_policy_does_no_harm_and_skips_repeated_frames():
    model = train_tracker([SITE[:50] + SITE[49:100]], TrackerTraining(updates=8))
    assert rmse_m(Tracker(model), *EXAM) < 1.03 * rmse_m(Tracker(SHIPPED), *EXAM)


@pytest.mark.parametrize(("method", "seconds"), [("batch", 6), ("online", 1.4)])
def test_the_paper_preset_learns_to_follow_a_walker(method, seconds):
    t = np.arange(round(15 * seconds)) / 15
    path = np.column_stack([np.sin(2 * t), np.cos(t)])
    walk = [frame(now, place) for now, place in zip(t, path, strict=True)]
    model = train_tracker([walk], TrackerTraining(preset="paper", method=method, scene_m=2.4))
    assert (model.policy.scene.metres_per_unit, model.policy.scene.rate_hz) == pytest.approx(
        (0.4, 15)
    )
    boxes = np.concatenate(list(map(Tracker(model).update, walk)))
    standing_still = np.abs(path[0] - path[2:]).mean()
    assert np.abs(places(boxes) - path[2:]).mean() < 0.7 * standing_still


def test_a_running_paper_policy_learns_by_the_papers_online_rule():
    model = train_tracker([SITE[:30]], TrackerTraining(preset="paper", updates=1))
    finetuner = PaperFinetuner(model.policy, np.random.default_rng(0))
    episodes = finetuner.label(cut(sightings(SITE[:22]), 20).pick([0]))
    for _ in range(3):
        finetuner.train(episodes)
    assert finetuner.policy.scene == model.policy.scene
    assert mean_error_m(finetuner.policy, episodes) < mean_error_m(model.policy, episodes)


def test_the_seed_fixes_the_model():
    settings = TrackerTraining(preset="paper", updates=3)
    one, again, other = (train_tracker([SITE[:30]], replace(settings, seed=k)) for k in (1, 1, 2))
    assert same(one, again)
    assert not same(one, other)


@pytest.mark.parametrize(
    ("frames", "method", "cause"),
    [(0, "batch", "nobody"), (30, "batch", "too little"), (30, "online", "too briefly")],
)
def test_too_short_a_recording_is_refused(frames, method, cause):
    recording = [frame(k / 15, (0, 0)) for k in range(frames)]
    with pytest.raises(InputError, match=cause):
        train_tracker([recording], TrackerTraining(method=method))
