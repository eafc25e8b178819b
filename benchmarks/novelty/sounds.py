"""Novel sounds for choosing settings, none of them among the acceptance benchmark's clips."""

import numpy as np
import soxr
from scipy.signal import fftconvolve

RATE_HZ = 16_000


def development_sounds(count, rng):
    """`count` named clips, each with its own pitch, rhythm, colour and room."""
    makers = [_beeps, _bell, _wail, _cry, _shriek, _knocks, _thud, _bang, _shatter]
    chosen = [makers[index % len(makers)] for index in range(count)]
    return [(make.__name__[1:], _in_room(make(rng), rng).astype(np.float32)) for make in chosen]


def borrowed_sounds(recordings, count, rng):
    """`count` lively stretches of each named recording, some of them played faster."""
    for name, audio in recordings.items():
        found = 0
        while found < count:
            size = round(rng.uniform(1, 5) * RATE_HZ)
            clip = audio[rng.integers(len(audio) - size) :][:size]
            if clip.std() > 0.6 * audio.std():
                found += 1
                yield name, soxr.resample(clip, RATE_HZ * rng.choice([1, 1.5, 2.2]), RATE_HZ)


def _times(seconds):
    return np.arange(round(seconds * RATE_HZ)) / RATE_HZ


def _between(low, high, rng):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _wander(t, per_second, rng):
    knots = np.arange(0, t[-1] + 2 / per_second, 1 / per_second)
    return np.interp(t, knots, rng.standard_normal(len(knots)))


def _filtered(samples, gain_at):
    hz = np.fft.rfftfreq(len(samples), 1 / RATE_HZ) + 1
    samples = np.fft.irfft(np.fft.rfft(samples) * gain_at(hz), len(samples))
    return samples / samples.std()


def _band(t, centre_hz, octaves, rng):
    noise = rng.standard_normal(len(t))
    return _filtered(noise, lambda hz: 1 / (1 + (np.log2(hz / centre_hz) / octaves) ** 4))


def _harmonics(pitch_hz, slope):
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    return sum(np.sin(k * phase) * (k * pitch_hz < 7800) / k**slope for k in range(1, 13))


def _modes(t, low_hz, high_hz, count, rng):
    return sum(
        np.sin(2 * np.pi * _between(low_hz, high_hz, rng) * t) * rng.random() for _ in range(count)
    )


def _strikes(t, starts, decay_s, rng):
    return sum(rng.uniform(0.4, 1) * (t >= s) * np.exp(-np.abs(t - s) / decay_s) for s in starts)


def _in_room(samples, rng):
    decay_s = _between(0.01, 0.1, rng)
    t = _times(6 * decay_s)
    echo = rng.standard_normal(len(t)) * np.exp(-t / decay_s)
    echo *= _between(0.1, 1, rng) / np.linalg.norm(echo)
    echo[0] = 1
    colour = rng.normal(0, 0.4, 12)
    return _filtered(
        fftconvolve(samples, echo), lambda hz: np.exp(np.interp(np.log2(hz), range(2, 14), colour))
    )


def _beeps(rng):
    t, period_s = _times(rng.uniform(0.5, 5)), _between(0.1, 0.55, rng)
    tone = _harmonics(np.full(len(t), _between(500, 4200, rng)), rng.uniform(0.5, 3))
    return tone * (t % period_s < period_s * rng.uniform(0.5, 0.7))


def _bell(rng):
    t = _times(rng.uniform(1, 5))
    return _modes(t, 1200, 7000, 8, rng) * np.exp(-(t % 0.06) / 0.06)


def _wail(rng):
    t = _times(rng.uniform(3, 5))
    sweep = np.sin(2 * np.pi * _between(0.15, 4, rng) * t + rng.uniform(0, 6))
    tone = _harmonics(_between(500, 1300, rng) * (1 + 0.3 * sweep), rng.uniform(1, 3))
    traffic = _between(0.03, 0.5, rng) * _band(t, 300, 2, rng)
    return (tone + traffic) * np.exp(0.3 * _wander(t, 2, rng))


def _voice(t, pitch_hz, rng):
    pitch_hz = pitch_hz * np.exp(0.1 * _wander(t, 4, rng) + 0.02 * _wander(t, 80, rng))
    source = _harmonics(pitch_hz, 0.7) + _between(0.05, 0.6, rng) * rng.standard_normal(len(t))
    formants = rng.uniform(800, 1300), rng.uniform(1400, 2200), rng.uniform(2700, 3800)
    return _filtered(source, lambda hz: sum(1 / (1 + ((hz - f) / 250) ** 2) for f in formants))


def _cry(rng):
    t, breath_s = _times(rng.uniform(0.6, 4)), rng.uniform(0.5, 1.6)
    swell = np.maximum(0, np.sin(np.pi * (t % breath_s) / (breath_s - 0.15))) ** 0.7
    return _voice(t, rng.uniform(330, 550), rng) * swell * np.exp(0.4 * _wander(t, 6, rng))


def _shriek(rng):
    t = _times(rng.uniform(0.5, 2.5))
    swell = np.abs(np.sin(np.pi * t / t[-1])) ** 0.6 * np.exp(0.3 * _wander(t, 5, rng))
    return _voice(t, _between(300, 1500, rng), rng) * swell


def _knocks(rng):
    starts = np.arange(rng.integers(2, 9)) * rng.uniform(0.13, 0.3)
    t = _times(starts[-1] + 0.3)
    body = _modes(t, 80, 700, 5, rng) + _band(t, _between(200, 900, rng), 1.2, rng)
    return body * _strikes(t, starts, _between(0.01, 0.04, rng), rng)


def _thud(rng):
    t = _times(1.2)
    body = _band(t, _between(70, 500, rng), 1.5, rng) * np.exp(-t / _between(0.08, 0.25, rng))
    return body + _band(t, 2000, 1.5, rng) * _strikes(t, [0, rng.uniform(0, 0.1)], 0.02, rng)


def _bang(rng):
    t = _times(2.5)
    starts = [0, *rng.uniform(0, 1.2, rng.integers(0, 4))]
    body = _band(t, _between(200, 1500, rng), 2, rng)
    return body * _strikes(t, starts, _between(0.08, 0.4, rng), rng)


def _shatter(rng):
    t = _times(1.8)
    return sum(
        (_modes(t, 1500, 7500, 6, rng) + _band(t, 4000, 1.3, rng) * rng.random())
        * _strikes(t, [start], _between(0.02, 0.15, rng), rng)
        * np.exp(-2 * start)
        for start in [0, *rng.exponential(0.3, 7)]
    )
