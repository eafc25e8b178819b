"""Random synthetic sounds at 16 kHz: beeps, glides, voices, ringing, thuds and hisses."""

import numpy as np

from seq_nodes.simulation.sounds import RATE_HZ
from seq_nodes.streams import Array

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _partials(pitch_hz: Array, ratios: Array, rng: Rng) -> Array:
    """[partial, sample] of random strengths, without those that would alias."""
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    strengths = np.exp(rng.normal(0, 1, len(ratios))) / ratios ** rng.uniform(0, 2)
    strengths *= ratios * pitch_hz.max() < RATE_HZ / 2
    return strengths[:, None] * np.sin(np.outer(ratios, phase).astype(np.float32))


def _noise(size: int, centre_hz: float, octaves: float, rng: Rng) -> Array:
    away = np.log2((np.fft.rfftfreq(size, 1 / RATE_HZ) + 1) / centre_hz) / octaves
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) / (1 + away**4), size)
    return noise / noise.std()


def _wander(t: Array, rate_hz: float, rng: Rng) -> Array:
    knots = np.arange(0, t[-1] + 2 / rate_hz, 1 / rate_hz)
    return np.interp(t, knots, rng.standard_normal(len(knots)))


def _since_strike(t: Array, rng: Rng) -> Array:
    """Seconds since the latest of one or several strikes."""
    strikes = np.arange(rng.choice([1, 1, 3, 6, 30])) * rng.uniform(0.08, 0.35)
    return t - strikes[np.searchsorted(strikes, t, "right") - 1]


def beeps(t: Array, rng: Rng) -> Array:
    period_s = log_uniform(rng, 0.06, 0.7)
    notes = log_uniform(rng, 300, 4500) * rng.choice([1, 1, 1.25, 0.8], 2)
    pitch_hz = notes[(t / period_s).astype(int) % 2]
    sounding = t / period_s % 1 < rng.uniform(0.4, 1.2)
    return _partials(pitch_hz, np.arange(1, 7), rng).sum(axis=0) * sounding


def glide(t: Array, rng: Rng) -> Array:
    swing = rng.uniform(0.03, 0.5) * np.sin(log_uniform(rng, 0.7, 30) * t + rng.uniform(0, 7))
    pitch_hz = log_uniform(rng, 300, 2500) * np.exp(swing)
    return _partials(pitch_hz, np.arange(1, 7), rng).sum(axis=0)


def voice(t: Array, rng: Rng) -> Array:
    melody = 0.12 * _wander(t, 3, rng) + log_uniform(rng, 0.003, 0.06) * _wander(t, 80, rng)
    tone = _partials(log_uniform(rng, 200, 1400) * np.exp(melody), np.arange(1, 13), rng).sum(0)
    breath = log_uniform(rng, 0.02, 0.6) * _noise(len(t), 2000, 1.2, rng)
    envelope = np.sin(np.pi * t / (t[-1] + 0.01)) ** rng.uniform(0.1, 1)
    return (tone / tone.std() + breath) * envelope * np.exp(0.4 * _wander(t, 4, rng))


def ringing(t: Array, rng: Rng) -> Array:
    pitch_hz = np.full(len(t), log_uniform(rng, 300, 3500))
    modes = _partials(pitch_hz, np.r_[1, rng.uniform(1, 6, 9)], rng).sum(axis=0)
    age = _since_strike(t, rng) / log_uniform(rng, 0.04, 0.6)
    clash = log_uniform(rng, 0.1, 3) * _noise(len(t), log_uniform(rng, 1500, 6000), 1.5, rng)
    rattle = np.exp(rng.uniform(0, 0.8) * _wander(t, 30, rng))
    return (modes / modes.std() * np.exp(-age) + clash * np.exp(-2 * age)) * rattle


def thud(t: Array, rng: Rng) -> Array:
    age = _since_strike(t, rng) / log_uniform(rng, 0.02, 0.5)
    body = _noise(len(t), log_uniform(rng, 80, 1200), rng.uniform(0.5, 2.5), rng)
    crack = log_uniform(rng, 0.03, 1.5) * _noise(len(t), 2000, 2, rng)
    return body * np.exp(-age) + crack * np.exp(-3 * age)


def hiss(t: Array, rng: Rng) -> Array:
    return _noise(len(t), log_uniform(rng, 300, 7000), log_uniform(rng, 0.1, 3), rng)


def hum(t: Array, rng: Rng) -> Array:
    pitch_hz = log_uniform(rng, 45, 500) * np.exp(0.005 * _wander(t, 2, rng))
    return _partials(pitch_hz, np.arange(1, 17), rng).sum(axis=0)


EFFECTS = {each.__name__: each for each in (beeps, glide, voice, ringing, thud, hiss, hum)}


def sound_effect(name: str, seconds: float, rng: Rng) -> Array:
    """Float32 samples of unit power."""
    samples = EFFECTS[name](np.arange(round(seconds * RATE_HZ)) / RATE_HZ, rng)
    return (samples / samples.std()).astype(np.float32)
