import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion, find_objects, label, minimum_filter1d

from seq_nodes.errors import InputError
from seq_nodes.novelty import DetectorSettings
from seq_nodes.novelty.scoring.calibration import RateCalibration, SigmaCalibration
from seq_nodes.novelty.scoring.events import Scored, rule_for


def events_of(calibration, scores, frame_s, **settings):
    rule = rule_for(calibration, frame_s, DetectorSettings(**settings))
    _, events = rule.feed(Scored(0, list(scores), [""] * len(scores), True))
    frame_ns = round(frame_s * 1e9)
    return [(e.onset_ns // frame_ns, e.offset_ns // frame_ns) for e in events if e.phase == "end"]


def looking_ahead(scores):
    """The authors' post-processing, with thresholds of -3 and -5."""
    novel = binary_erosion(minimum_filter1d(scores, 41) < -3, np.ones(41))
    for (part,) in find_objects(label(novel)[0]):
        peaks = part.start + np.flatnonzero(scores[part] < -5)
        if len(peaks) and part.stop - peaks[0] >= 60:
            yield peaks[0], part.stop


@given(st.lists(st.tuples(st.sampled_from([0, -4, -6]), st.sampled_from([1, 19, 40, 41, 59]))))
def test_the_paper_rule_equals_the_authors_without_looking_ahead(runs):
    levels, lengths = zip((0, 50), *runs, (0, 50), strict=True)
    scores = np.repeat(levels, lengths).astype(float)
    assert events_of(SigmaCalibration(1, 0, 1, 0), scores, 0.01) == list(looking_ahead(scores))


def test_the_paper_threshold_is_the_mean_less_alpha_sigma():
    scores = np.repeat([10.0, 30.0], 100) + np.tile([-24, 24], 100)
    frames, clips = (SigmaCalibration.fit(scores, 0.01, clip_s) for clip_s in (0, 1))
    assert frames.thresholds(DetectorSettings()) == (20 - 3 * 26, 20 - 5 * 26)
    assert clips.thresholds(DetectorSettings(alpha=1)) == (10, -10)
    with pytest.raises(InputError, match="less than two clips of 30 s"):
        SigmaCalibration.fit(scores, 0.01, 30)


def restless(minutes, seed):
    """Scores with a burst every few seconds, whose depths have a heavy tail."""
    rng, size = np.random.default_rng(seed), minutes * 3000
    scores = rng.normal(0, 3, size)
    for start in rng.integers(size - 30, size=minutes * 20):
        scores[start : start + rng.integers(2, 30)] -= 20 * rng.lognormal(0, 0.8)
    return scores


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_hours_of_calibration_give_the_rate_that_was_asked_for(rate):
    calibration = RateCalibration.fit(restless(180, 0), 0.02)
    found = events_of(calibration, restless(180, 1), 0.02, false_events_per_hour=rate)
    assert 0.3 * rate < len(found) / 3 < 1.3 * rate
    assert calibration.heard_s == 3 * 3600


def test_a_few_abnormal_sounds_hardly_move_the_thresholds():
    scores = restless(10, 0)
    clean = RateCalibration.fit(scores, 0.02).thresholds(DetectorSettings())
    for start, frames in [(1000, 20), (9000, 100), (20_000, 250)]:
        scores[start : start + frames] = -5000
    assert RateCalibration.fit(scores, 0.02).thresholds(DetectorSettings()) == pytest.approx(
        clean, rel=0.2, abs=12
    )


@pytest.mark.parametrize("scores", [restless(1, 0), np.zeros(200)], ids=["restless", "constant"])
def test_thresholds_rise_with_the_rate_and_stay_below_normal(scores):
    calibration = RateCalibration.fit(scores, 0.02)
    rates = [DetectorSettings(false_events_per_hour=r) for r in (0.01, 0.1, 1, 10, 100, 600)]
    lasting, brief = np.transpose([calibration.thresholds(each) for each in rates])
    assert (np.diff(lasting) > 0).all()
    assert (brief <= lasting).all()
    assert lasting[-1] < np.median(scores) - 5


STEADY = RateCalibration.fit(np.zeros(3000), 0.02)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(-30, 2)], []),
        ([(-30, 100)], [(50, 150)]),
        ([(-1000, 1)], [(50, 51)]),
        ([(-500, 10), (0, 12), (-500, 10)], [(50, 82)]),
        ([(-500, 10), (0, 25), (-500, 10)], [(50, 60), (85, 95)]),
        ([(-500, 10), (-15.5, 20)], [(50, 80)]),
        ([(-14.5, 500)], []),
        ([(-500, 10), (-14.5, 60), (-500, 10)], [(50, 60), (120, 130)]),
    ],
    ids=["blip", "faint", "knock", "pause", "two", "tail", "nearly", "lingering"],
)
def test_the_evidence_rule(runs, expected):
    assert STEADY.thresholds(DetectorSettings())[0] == pytest.approx(-14.8, abs=0.1)
    levels, lengths = zip((0, 50), *runs, (0, 50), strict=True)
    found = events_of(STEADY, np.repeat(levels, lengths).astype(float), 0.02)
    assert found == expected
