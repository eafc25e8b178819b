import numpy as np
import pytest
from novelty.listening import room, with_tone
from scipy.stats import norm

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.baselines import BASELINES, gaussian_mixture, judge
from seq_nodes.simulation.sounds import sound_scene


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_hears_a_loud_tone(name):
    times, scores, threshold = judge(BASELINES[name], room(20, 1), with_tone(room(8), 5, 6, 0.1))
    novel = times[scores < threshold]
    assert len(times) == 800
    assert np.mean((novel > 4.9) & (novel < 6.1)) > 0.9
    assert len(novel) >= 100


def test_the_mixture_is_a_density():
    rows = np.random.default_rng(0).normal(3, 2, (4000, 2))
    points = np.array([[3.0, 3.0], [5.0, 1.0]])
    expected = norm.logpdf(points, 3, 2).sum(axis=1)
    assert gaussian_mixture(rows, components=2)(points) == pytest.approx(expected, abs=0.1)


def test_a_scene_differs_from_its_room_only_within_its_labels():
    audio, labels = sound_scene(15, events=5, seed=7)
    changed = np.flatnonzero(audio != room(15)) / 16_000
    assert [name for *_, name in labels] == ["alarm", "glass", "siren", "knock", "scream"]
    assert (
        sum(((changed >= a) & (changed < b)).sum() for a, b, _ in labels) == len(changed) > 60_000
    )
    with pytest.raises(InputError, match=r"14\.5 s or more"):
        sound_scene(10, events=5)
