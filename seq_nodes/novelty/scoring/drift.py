"""The slow measure: how far the steady part of the sound is from the site's training.

A floor is the lower quartile of each band's power over some 20 s, so passing sounds do not move
it. Distances between floors are in nats, as the root mean square over the bands.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seq_nodes.novelty.frontend.features import SILENCE, SPECTRUM
from seq_nodes.streams import Array

WINDOW, MIN_WINDOW = 40, 16
"""The number of stretches that a floor is taken from, and the fewest that can open an event."""
MAX_FLOORS = 128
MAX_GAIN = 1.7
"""A change that all bands share is harmless gain up to this many nats, which is 7.4 dB."""
OUTLIER_BANDS = 4
"""The number of bands at each extreme of the change that need not share the gain."""
LOG_OFFSET = 0.01
"""This share of the site's mean band power is added before the logarithm, to mask faint bands."""
BASE_TOLERANCE, SHORT_TRAINING_S = 0.25, 60
"""The tolerance of a steady site. It is doubled for a site that was heard for only this time."""
SPREAD_FACTOR = 1.5
"""The tolerance grows by this multiple of the distance between segments of the training."""
RELEASE_DRIFT, RETURN_STRETCHES = 0.8, 6
"""A change ends when the drift is under this, or when so many stretches in a row are as before."""


def floor_of(means: Array) -> Array:
    """Return [band] the floor of the [stretch, band] mean powers."""
    return np.sort(means, axis=0)[len(means) // 4] + SILENCE


@dataclass(frozen=True)
class Floors:
    """The floors that a site had in training."""

    powers: Array
    """[floor, band]"""
    tolerance: float
    """The distance from the nearest of them that is a drift of 1."""

    def __post_init__(self) -> None:
        if self.powers.shape[1:] != (SPECTRUM.size,) or min(self.powers.min(), self.tolerance) <= 0:
            raise ValueError("impossible floors")

    @classmethod
    def of(cls, means: Array, unit: Array) -> "Floors":
        """Take floors from stretches' mean powers, in order of time. `unit` is the Profile's."""
        window = min(WINDOW, len(means) // 3)
        count = min(MAX_FLOORS, len(means) // 3)
        starts = np.linspace(0, len(means) - window, count).astype(int)
        powers = np.array([floor_of(means[start : start + window]) for start in starts])
        apart = [
            _nearest(floor, powers[np.abs(starts - start) >= window], unit)[1]
            for floor, start in zip(powers, starts, strict=True)
        ]
        heard_s = len(means) * SPECTRUM.stretch * SPECTRUM.frame_s
        return cls(powers, tolerance(heard_s, float(np.quantile(apart, 0.9))))


def tolerance(heard_s: float, spread: float) -> float:
    return float(BASE_TOLERANCE * (1 + SHORT_TRAINING_S / heard_s) + SPREAD_FACTOR * spread)


class Reading(NamedTuple):
    """What the slow measure says at the end of a stretch."""

    drift: float = 0.0
    """The distance from the nearest normal or accepted floor, in units of the tolerance."""
    gain: float = 1.0
    """The change of power that all bands share, beyond those in training. It is 1 in a change."""
    change: tuple[int, int] | None = None
    """While a change lasts: how many stretches ago it began, and how many ago it was last heard."""
    accepted: bool = False
    """Whether that change is one that the user has accepted."""


class Drift:
    """Follows one context, a stretch at a time, across its visits."""

    def __init__(self, floors: Floors, unit: Array) -> None:
        self.reading = Reading()
        self._floors = floors
        self._unit = unit
        self._usual = floor_of(floors.powers)
        usual_gains = _shared_gains(floors.powers, self._usual)
        self._usual_gains = usual_gains.min(), usual_gains.max()
        self._means: deque[Array] = deque(maxlen=WINDOW)

    def follow(self, mean: Array, accepted_floors: Sequence[Array] = ()) -> Reading:
        """Take the mean powers of the next stretch."""
        self._means.append(mean)
        means = np.array(self._means)
        floor = floor_of(means)
        gain = _shared_gains(floor, self._usual)
        unusual_gain = (gain - gain.clip(*self._usual_gains)).clip(-MAX_GAIN, MAX_GAIN)

        nearest, distance = _nearest(floor, self._floors.powers, self._unit)
        drift = from_training = distance / self._floors.tolerance
        if len(accepted_floors):
            distance = _nearest(floor, np.array(accepted_floors), self._unit)[1]
            drift = min(drift, distance / self._floors.tolerance)

        change = None
        if len(means) >= MIN_WINDOW and from_training > (
            RELEASE_DRIFT if self.reading.change else 1
        ):
            change = self._time_change(means, floor, nearest)
        confidence = min(1, len(means) / MIN_WINDOW)
        accepted = bool(change) and drift < min(from_training, 1)
        harmless_gain = float(np.exp(unusual_gain)) if from_training < 1 else 1.0
        self.reading = Reading(confidence * drift, harmless_gain, change, accepted)
        return self.reading

    def _time_change(self, means: Array, floor: Array, normal: Array) -> tuple[int, int] | None:
        """A stretch has the change if it lies at least half way from the normal floor to this."""
        direction = self._levels(floor) - self._levels(normal)
        along = (self._levels(means[::-1]) - self._levels(normal)) @ direction
        changed = along > direction @ direction / 2
        if not changed[:RETURN_STRETCHES].any():  # the change is over, but still in the window
            self._means = deque(means[-RETURN_STRETCHES:], maxlen=WINDOW)
            return None
        last_heard = int(changed.argmax())
        began = last_heard + int(np.cumsum(changed[last_heard:] - 0.5).argmax()) + 1
        return began, last_heard

    def _levels(self, powers: Array) -> Array:
        return np.log(powers / self._unit + LOG_OFFSET)


def _shared_gains(floors: Array, reference: Array) -> Array:
    """Return the part of the difference in level that nearly all bands have."""
    differences = np.sort(np.log(floors / reference))
    return np.clip(0, differences[..., OUTLIER_BANDS], differences[..., -1 - OUTLIER_BANDS])


def _gains(floors: Array, references: Array) -> Array:
    """Return the median over the bands of the difference in level."""
    return np.sort(np.log(floors / references))[..., SPECTRUM.size // 2]


def _nearest(floor: Array, references: Array, unit: Array) -> tuple[Array, float]:
    """Return the reference that is nearest to `floor` apart from gain, and its distance."""
    gains = _gains(floor, references).clip(-MAX_GAIN, MAX_GAIN)
    offset = LOG_OFFSET * unit
    differences = np.log((floor * np.exp(-gains)[:, None] + offset) / (references + offset))
    distances = np.sqrt(np.square(differences).mean(axis=1))
    return references[distances.argmin()], float(distances.min())
