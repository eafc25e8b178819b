from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tracker.scenes import frame, places, play, points, stream

from seq_nodes.errors import InputError
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.tracker import PATH_DTYPE, Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.learning.habit_learner import HabitLearner, label
from seq_nodes.tracker.learning.learner import PolicyLearner
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, Forecast, Snapshot


def test_there_are_no_paths_without_people():
    tracker = Tracker()
    assert tracker.paths().dtype == PATH_DTYPE
    tracker.update(frame(0))
    assert len(tracker.paths()) == 0


@pytest.mark.parametrize("speed", [0, 1.3, 7])
def test_a_path_starts_at_the_box_goes_on_and_grows_less_certain(speed):
    tracker = Tracker()
    boxes = play(tracker, lambda t: [(0.6 * speed * t, 0.8 * speed * t)], 4)[-1]
    path = tracker.paths()
    assert path["ahead_s"].tolist() == [0, 0.5, 1, 1.5, 2, 2.5, 3]
    assert path[["x", "y", "z", "id"]][0].tolist() == boxes[["x", "y", "z", "id"]][0].tolist()
    travel = places(path)[4] - places(path)[0]
    assert travel == pytest.approx(np.array([1.2, 1.6]) * speed, abs=0.2 + 0.05 * speed)
    assert (np.diff(path["cov_xx"] + path["cov_yy"]) > 0).all()
    assert (path["cov_xx"] * path["cov_yy"] > path["cov_xy"] ** 2).all()


def test_asking_for_paths_changes_no_box():
    asked, plain = Tracker(), Tracker()
    for seen in stream(*walking_scene(2, 3)[:2]):
        assert asked.update(seen).tobytes() == plain.update(seen).tobytes()
        asked.paths()
    assert len(asked.paths()) == 3 * len(AHEAD_S)


def test_a_companion_who_veers_draws_a_path_along():
    def aside_m(veer_m_s):
        tracker = Tracker()
        play(tracker, lambda t: [(1.3 * t, 0), (1.3 * t, 0.7 + veer_m_s * (t - 3))], 3)
        return tracker.paths()["y"][4]

    assert aside_m(0.15) > aside_m(-0.15) + 0.05


def straight_on(ids, place, velocity):
    spread = np.ones((len(AHEAD_S), len(ids)))
    heading = np.exp(1j * np.angle(velocity))
    path = place + velocity * AHEAD_S[:, None]
    return Forecast(ids, velocity, heading, path, spread, spread)


def test_the_covariance_is_the_ellipse_turned_to_the_heading():
    forecast = straight_on(np.array([1]), 0j, np.array([3 + 4j]))
    row = forecast._replace(along_m=2 * forecast.along_m).rows(np.zeros(1))[0]
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    expected = turn @ np.diag([4, 1]) @ turn.T
    assert [row["cov_xx"], row["cov_xy"], row["cov_yy"]] == pytest.approx(
        expected.ravel()[[0, 1, 3]]
    )
    assert 1 - np.exp(-ELLIPSE_90 / 2) == pytest.approx(0.9)


def test_a_label_is_where_that_person_was_later_seen():
    times = [0, 0.5, 1, 1.5, 4]
    seen = [Snapshot(t, "", straight_on(np.array([5]), t + 0j, np.array([1j]))) for t in times]
    _, real = label(seen, 1)
    assert real[:4, 0].tolist() == [0, 0.5, 1, 1.5]
    assert np.isnan(real[4:]).all()


def corner(t, turn=1):
    """Each second someone walks along x to the origin, and there turns left (1) or right (-1)."""
    ids = np.arange(int(t) - 7, int(t) + 1)
    way = t - ids - 4
    heading = np.where(way < 0, 1, 1j**turn)
    return ids + 100, way * heading, heading


def rounds(first, count, turn):
    for start_s in range(20 * first, 20 * (first + count), 20):
        times = start_s + np.arange(40) / 2
        yield [Snapshot(t, "map", straight_on(*corner(t, turn))) for t in times]


def test_habits_are_adopted_where_they_help_and_dropped_when_they_no_longer_do():
    learner = HabitLearner(None)
    assert "improved" in [learner.learn(seen) for seen in rounds(0, 4, turn=1)]
    forecast = straight_on(np.array([1]), -1 + 0j, np.array([1 + 0j]))
    assert learner.in_use.apply(forecast, "map").position[6] == pytest.approx([2j], abs=0.8)
    assert learner.in_use.apply(forecast, "odom") is forecast
    assert "fell_back" in [learner.learn(seen) for seen in rounds(4, 2, turn=0)]
    assert learner.in_use is None


def test_a_stored_way_of_walking_is_kept_while_the_habits_are_in_use():
    stored = TrackerModel.load(Path(__file__).parents[1] / "fixtures/tracker_v2.npz").habits
    learner = HabitLearner(replace(stored, readout=np.ones((2, 6, 64), np.float32)))
    assert {learner.learn(seen) for seen in rounds(0, 4, turn=1)} == {"kept"}
    assert len(learner.in_use) > 500
    assert (learner.in_use.readout == 1).all()


def test_people_who_wander_at_random_teach_no_habits():
    rng, learner = np.random.default_rng(0), HabitLearner(None)
    for number in range(5):
        walks = (rng.normal(0, 0.3, (40, 8, 2)) @ [1, 1j]).cumsum(axis=0)
        ids, still = 8 * number + np.arange(8), np.zeros(8, complex)
        forecasts = [straight_on(ids, place, still) for place in walks]
        seen = [Snapshot(20 * number + k / 2, "map", one) for k, one in enumerate(forecasts)]
        assert learner.learn(seen) == "kept"
    assert len(learner._candidate) > 1000


def test_online_learning_finds_a_sites_habits_and_the_model_keeps_them(tmp_path, monkeypatch):
    def script(t):
        return [(place.real, place.imag) for place in corner(t)[1]]

    def miss_m(model):
        tracker = Tracker(model)
        play(tracker, lambda t: [(t - 4, 0)], 3.1, 10, make=points)
        return np.linalg.norm(places(tracker.paths())[6] - (0, 2))

    monkeypatch.setattr(PolicyLearner, "learn", lambda *_: "kept")
    with Tracker(None, TrackerSettings(online_learning=True), lockstep=True) as tracker:
        play(tracker, script, 80, 5, make=points)
        assert tracker.health()["habit_samples"] > 500
    tracker.model.save(str(tmp_path / "site.npz"))
    learnt = TrackerModel.load(str(tmp_path / "site.npz"))
    assert miss_m(learnt) == miss_m(tracker.model) < 0.5 * miss_m(None)

    cut = learnt.habits.samples._replace(weight=learnt.habits.samples.weight[:, :5])
    replace(learnt, habits=replace(learnt.habits, samples=cut)).save(tmp_path / "cut.npz")
    with pytest.raises(InputError, match="damaged"):
        TrackerModel.load(tmp_path / "cut.npz")
