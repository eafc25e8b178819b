"""A synthesized machine room, with novel sounds at known times."""

from collections.abc import Callable

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import Array

RATE_HZ = 16_000
ROOM_RMS = 0.01
LEAD_IN_S = 2.0
MIN_SLOT_S = 2.5

Label = tuple[float, float, str]


def sound_scene(seconds: float, events: int, seed: int = 0) -> tuple[Array, list[Label]]:
    """Float32 samples at 16 kHz, and each novel sound's onset, offset and name.

    Every seed is another stretch of the same room, so a scene without events is training audio.
    """
    slot_s = (seconds - LEAD_IN_S) / max(events, 1)
    if events and slot_s < MIN_SLOT_S:
        needed_s = LEAD_IN_S + events * MIN_SLOT_S
        raise InputError(f"{events} sounds need a scene of {needed_s:g} s or more")
    rng = np.random.default_rng(seed)
    samples, labels = _room(_times(seconds), rng), []
    for index in range(events):
        name = list(_SOUNDS)[index % len(_SOUNDS)]
        sound = _SOUNDS[name](rng)
        spare_s = slot_s - len(sound) / RATE_HZ - 1
        start = round((LEAD_IN_S + index * slot_s + rng.uniform(0, spare_s)) * RATE_HZ)
        gain = ROOM_RMS * 10 ** (rng.uniform(6, 14) / 20) / sound.std()
        samples[start : start + len(sound)] += gain * sound
        labels.append((start / RATE_HZ, (start + len(sound)) / RATE_HZ, name))
    return samples.astype(np.float32), labels


def _times(seconds: float) -> Array:
    return np.arange(round(seconds * RATE_HZ)) / RATE_HZ


def _noise(size: int, corner_hz: float, rng: np.random.Generator) -> Array:
    """Noise of unit power that falls off above a corner."""
    slope = 1 / np.hypot(1, np.fft.rfftfreq(size, 1 / RATE_HZ) / corner_hz)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * slope, size)
    return noise / np.sqrt(np.mean(noise**2))


def _voice(pitch_hz: Array, harmonics: int) -> Array:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    return np.sum([np.sin(k * phase) / k for k in range(1, harmonics + 1)], axis=0)


def _room(t: Array, rng: np.random.Generator) -> Array:
    """A fan that swells, mains hum, and a pump that strokes every 1.3 s."""
    t = t + rng.uniform(0, 100)
    fan = _noise(len(t), 300, rng) * (1 + 0.1 * np.sin(2 * np.pi * t / 7))
    hum = 0.4 * _voice(np.full(len(t), 100.0), 4)
    pump = 0.6 * _noise(len(t), 1500, rng) * np.sin(np.pi * t / 1.3) ** 8
    return ROOM_RMS * 0.9 * (fan + hum + pump)


def _alarm(rng: np.random.Generator) -> Array:
    t = _times(1.35)
    return np.sin(2 * np.pi * rng.uniform(1800, 3000) * t) * (t % 0.3 < 0.15)


def _glass(rng: np.random.Generator) -> Array:
    t = _times(0.7)
    ringing = np.sin(2 * np.pi * rng.uniform(2500, 7000, (12, 1)) * t).mean(axis=0)
    return (3 * ringing + 0.5 * rng.standard_normal(len(t))) * np.exp(-t / 0.3)


def _siren(rng: np.random.Generator) -> Array:
    t = _times(1.5)
    return _voice(rng.uniform(700, 1000) + 250 * np.sin(2 * np.pi * 1.5 * t), 3)


def _knock(rng: np.random.Generator) -> Array:
    t = _times(0.5)
    body = np.sin(2 * np.pi * rng.uniform(180, 260) * t) + _noise(len(t), 900, rng)
    return body * np.exp(-(t % 0.2) / 0.04)


def _scream(rng: np.random.Generator) -> Array:
    t = _times(1.0)
    pitch_hz = rng.uniform(600, 900) * (1 + 0.2 * np.sin(np.pi * t) + 0.02 * np.sin(60 * t))
    return _voice(pitch_hz, 6) * np.sin(np.pi * t) ** 0.3


_SOUNDS: dict[str, Callable[[np.random.Generator], Array]] = {
    "alarm": _alarm,
    "glass": _glass,
    "siren": _siren,
    "knock": _knock,
    "scream": _scream,
}
