"""Detecting a microphone's faulty channels, by comparing their levels with the others'."""

import numpy as np

from seq_nodes.health import Health
from seq_nodes.streams import Array

_FRAME_S = 0.04
_WINDOW_FRAMES = 125
_JUDGED_EVERY_FRAMES = 25
_SILENT_DB = -120.0
_APART_DB = 15.0
"""Working channels differ by less than this, both in their median level and during a sound."""


class ChannelCheck:
    """Compares the channels' levels over the last five seconds, once a second."""

    def __init__(self) -> None:
        self._warning = ""
        self._remainder: Array = np.empty((0, 0))
        self._levels_db: Array = np.empty((0, 0))
        self._frames = 0

    def health(self) -> Health:
        """Warn of the channels that differ. They are counted from 0."""
        return Health.warning(self._warning)

    def hear(self, samples: Array, rate_hz: int) -> str:
        """Add [sample] or [sample, channel] floats. Return the first warning that they cause."""
        if samples.ndim == 1 or samples.shape[1] == 1:
            self._warning = ""
            return ""
        if samples.shape[1] != self._levels_db.shape[1]:
            self._remainder = self._levels_db = samples[:0]
            self._frames = 0
        samples = np.concatenate([self._remainder, samples])
        width = round(_FRAME_S * rate_hz)
        whole, self._remainder = np.split(samples, [len(samples) // width * width])
        by_channel = np.ascontiguousarray(whole.T, float)  # sums along the last axis are faster
        powers = by_channel.reshape(len(by_channel), -1, width).var(axis=2).T
        new_db = np.maximum(10 * np.log10(powers + 1e-30), _SILENT_DB)
        levels_db = np.vstack([self._levels_db, new_db])
        first_warning = ""
        for end in range(len(self._levels_db) + 1, len(levels_db) + 1):
            self._frames += 1
            if not self._frames % _JUDGED_EVERY_FRAMES:
                self._warning = _warning(levels_db[:end][-_WINDOW_FRAMES:])
                first_warning = first_warning or self._warning
        self._levels_db = levels_db[-_WINDOW_FRAMES:]
        return first_warning


def _warning(levels_db: Array) -> str:
    """Judge levels of [frame, channel]. The detector reports silence on all channels."""
    median_db = np.median(levels_db, axis=0)
    live = median_db > _SILENT_DB
    if not live.any():
        return ""
    offsets_db = median_db - np.sort(median_db[live])[live.sum() // 2]
    steady = live & (np.abs(offsets_db) < _APART_DB)
    rises_db = levels_db - median_db
    faults = {
        "no signal on {}": ~live,
        f"a far lower level on {{}} than on {_named(steady)}": live & (offsets_db <= -_APART_DB),
        f"a far higher level on {{}} than on {_named(steady)}": offsets_db >= _APART_DB,
        "bursts on {} that the rest do not hear": steady & _rises_alone(rises_db, steady),
        "dropouts on {}": steady & _rises_alone(-rises_db, steady),
    }
    found = [fault.format(_named(which)) for fault, which in faults.items() if which.any()]
    advice = "check the microphone, or set channel to one that works"
    return f"the audio has {', and '.join(found)}; {advice}" if found else ""


def _rises_alone(rises_db: Array, steady: Array) -> Array:
    """Return for each channel whether it ever gets far louder while a steady one does not."""
    # A sound may reach the other microphones a frame earlier or later.
    nearby_db = np.max([rises_db[:-2], rises_db[1:-1], rises_db[2:]], axis=0)
    least_db = nearby_db[:, steady].min(axis=1, keepdims=True).clip(0)
    return np.any(rises_db[1:-1] - least_db > _APART_DB, axis=0)


def _named(which: Array) -> str:
    numbers = np.flatnonzero(which)
    return f"channel{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
