import numpy as np
import pytest
from novelty.listening import RATE, messages, room

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.learning import fitting
from seq_nodes.novelty.learning.dataset import gather
from seq_nodes.novelty.learning.decoys import Decoys
from seq_nodes.novelty.learning.variations import varied
from seq_nodes.novelty.scoring.evidence import SITE_VRNN
from seq_nodes.novelty.scoring.scorer import Scorer


def frames_of(audio):
    return gather(SPECTRUM, [messages(np.float32(audio), RATE)], 5)[""].frames()


def test_decoys_are_narrow_and_wide_in_every_band_and_begin_and_end():
    powers = Decoys(8, np.random.default_rng(0)).draw(2000)
    assert (powers.shape, powers.dtype) == ((8, 2000, 40), np.float32)
    assert (powers >= 0).all()
    spectra, envelopes = powers.sum(axis=0), powers.sum(axis=2)
    assert len(set(spectra.argmax(axis=1))) >= 38
    peakiness = spectra.max(axis=1) / spectra.sum(axis=1)
    assert np.quantile(peakiness, 0.05) < 0.15 < 0.6 < np.quantile(peakiness, 0.95)
    silent = envelopes < envelopes.max(axis=0) / 100
    assert min(silent[0].mean(), silent[-1].mean(), (~silent).all(axis=0).mean()) > 0.15


def test_mixing_powers_is_like_mixing_waves():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 0.01, (2, 20 * RATE))
    decoys, alone = Decoys(8, rng), frames_of(a)
    mixed, true = decoys.mix(alone, frames_of(b)), frames_of(a + b)
    assert mixed.mean(axis=0) == pytest.approx(true.mean(axis=0), rel=0.1)
    assert mixed.std(axis=0) == pytest.approx(true.std(axis=0), rel=0.2)
    np.testing.assert_array_equal(decoys.mix(alone, np.zeros_like(alone)), alone)


def test_variations_keep_a_steady_timbre_and_change_the_foreground():
    floor, powers = np.ones(40, np.float32), np.ones((2, 500, 40), np.float32)
    powers[1] = 1000
    levels = np.log(varied(powers, floor, np.random.default_rng(0)) / powers)
    steady, foreground = levels.std(axis=2).mean(axis=1)
    assert steady < 0.15 < 0.5 < foreground
    assert np.abs(levels.mean(axis=(1, 2))).max() < 0.1


def test_contrast_sets_a_faint_tone_further_from_normal_sound(monkeypatch):
    normal, later = frames_of(room(20, 1)), room(6, 2)
    tone = 0.01 * np.sin(2 * np.pi * 1234 * np.arange(len(later)) / RATE)
    drops = []
    for weight in 0, fitting.DECOY_WEIGHT:
        monkeypatch.setattr(fitting, "DECOY_WEIGHT", weight)
        fit = fitting.ContrastedFit(normal, np.random.default_rng(0))
        list(fit.run(150))
        scorer = Scorer(fit.arrays(), SPECTRUM, SITE_VRNN)
        plain, toned = (scorer.log_probs(frames_of(x)) for x in (later, later + tone))
        drops.append(np.median(plain) - np.median(toned))
    assert drops[1] > 2 * drops[0] > 0
