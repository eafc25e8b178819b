from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion, find_objects, label, minimum_filter1d

from seq_nodes.errors import InputError
from seq_nodes.novelty import DetectorSettings
from seq_nodes.novelty.listening.paper import PaperNormal, PaperRule
from seq_nodes.novelty.scoring.general import LAGS
from seq_nodes.novelty.scoring.hysteresis import Hysteresis
from seq_nodes.novelty.scoring.sensitivity import Peaks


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
    scores, rule, found = np.repeat(levels, lengths).astype(float), PaperRule(), []
    for frame, score in enumerate(scores):
        if rule.step(frame, score, -3, -5):
            found += [(rule.span.onset, rule.span.offset)] * rule.long_enough
            rule.span = None
    assert found == list(looking_ahead(scores))


def test_the_paper_threshold_is_the_mean_less_alpha_sigma():
    scores = np.repeat([10.0, 30.0], 100) + np.tile([-24, 24], 100)
    normal = PaperNormal({}, 1, 1, clip_s=0)
    assert normal.with_scores(scores).threshold(DetectorSettings()) == 20 - 3 * 26
    assert replace(normal, clip_s=1).with_scores(scores).threshold(DetectorSettings(alpha=1)) == 10
    with pytest.raises(InputError, match="less than two clips of 30 s"):
        replace(normal, clip_s=30).with_scores(scores)


def beliefs(runs):
    """[step, LAGS] of a network that never changes its mind about a frame."""
    levels, lengths = zip((-9, 50 + LAGS - 2), *runs, (-9, 50), strict=True)
    return np.lib.stride_tricks.sliding_window_view(np.repeat(levels, lengths), LAGS)[::2]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(2, 100)], []),
        ([(3, 100)], [(50, 150)]),
        ([(9, 1)], [(50, 51)]),
        ([(2, 60), (9, 2), (2, 30)], [(50, 142)]),
        ([(9, 10), (-9, 12), (2, 10)], [(50, 82)]),
        ([(9, 10), (-9, 30), (9, 10)], [(50, 60), (90, 100)]),
    ],
    ids=["unsure", "sustained", "knock", "back-dated", "pause", "two"],
)
def test_the_hysteresis(runs, expected):
    rule, found = Hysteresis(), []
    for step, row in enumerate(beliefs(runs).tolist(), 1):
        if rule.step(2 * step, row, threshold=4):
            span = rule.close(cut_short=False)
            found.append((span.onset, span.offset))
    assert found == expected


def test_each_sound_has_one_peak():
    assert Peaks.of(beliefs([(2, 9), (5, 3), (-9, 40), (1, 70)])).log_odds == pytest.approx(
        [5.3, 1], abs=0.1
    )


def test_a_site_raises_the_opening_level_to_keep_the_rate_but_ignores_a_few_sounds():
    general = [Peaks().threshold(rate) for rate in (0.1, 10, 600)]
    assert general == sorted(general, reverse=True)
    assert Peaks((20, 20, 1), heard_s=60).threshold(10) == general[1]
    assert Peaks((20,) * 9, heard_s=60).threshold(10) == general[1]
    busy = Peaks(tuple(np.linspace(5.5, 4.5, 100)), heard_s=7200)
    assert sum(peak > busy.threshold(10) for peak in busy.log_odds) == 20
