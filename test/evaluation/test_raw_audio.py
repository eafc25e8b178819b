import numpy as np
import pytest

from seq_nodes.evaluation.novelty.raw_audio import stretches
from seq_nodes.evaluation.novelty.spectra import analyse, band_of, normal_audio
from seq_nodes.streams import NS, Sound

RATE_HZ = 96_000


@pytest.fixture(scope="module")
def pieces():
    """Noise from 0 to 10 s and from 20 to 40 s, with a tone from 31 to 33 s."""
    t = np.r_[0 : 10 * RATE_HZ, 20 * RATE_HZ : 40 * RATE_HZ] / RATE_HZ
    tone = np.sin(2 * np.pi * 1000 * t) * (abs(t - 32) < 1)
    samples = (np.random.default_rng(0).normal(0, 0.01, len(t)) + 0.3 * tone).astype("f4")
    starts = range(0, len(t), RATE_HZ)
    sounds = [Sound(samples[at:][:RATE_HZ], RATE_HZ, round((7 + t[at]) * NS)) for at in starts]
    return list(stretches(sounds, 7 * NS))


def test_times_survive_a_gap_resampling_and_the_cut_between_stretches(pieces):
    assert pieces[1].joins.tolist() == [[0, 32]]
    normal = normal_audio(pieces, np.array([[31, 33]]))
    assert (len(normal) / 16000, np.abs(normal).max() < 0.05) == (
        pytest.approx(27.8, abs=0.02),
        True,
    )
    spectrogram, found = analyse(pieces, normal[: 5 * 16000])

    events = found["loudness"]
    assert events[np.diff(events).argmax()] == pytest.approx([31, 33], abs=0.08)
    times, power = spectrogram.times_s, spectrogram.mean
    assert np.isnan(power[(times > 10.1) & (times < 19.9)]).all()
    loudest = power[np.searchsorted(times, 31.5)].argmax()
    assert band_of(900) < loudest == band_of(1000) < band_of(1100)
