"""A site's habits: how people who walked at each place and velocity left their predicted path."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.paths.forecast import AHEAD_S, Forecast

MAX_SAMPLES = 10_000
_WIDTH_M = 0.8
_WIDTH_M_S = 0.35
"""Of the kernel that says which samples are like a person."""
_PRIOR_WEIGHT = 3.0
"""A correction is halved where the like samples weigh only this much."""
_PEOPLE_AT_ONCE = 64


class Samples(NamedTuple):
    """Past predictions with what came of them. Samples are the last axis."""

    state: Array
    """[4] the place and velocity."""
    miss: Array
    """[2, ahead] from each predicted place to the real one, for the times after the first."""
    weight: Array
    """[ahead] 0 where the person was no longer seen."""

    @classmethod
    def none(cls) -> "Samples":
        later = len(AHEAD_S) - 1
        return cls(*(np.empty((*shape, 0), np.float32) for shape in [(4,), (2, later), (later,)]))

    def after(self, older: "Samples") -> "Samples":
        """Return both, or the newest MAX_SAMPLES of them."""
        pairs = zip(older, self, strict=True)
        return Samples(*(np.concatenate(pair, axis=-1)[..., -MAX_SAMPLES:] for pair in pairs))


@dataclass(frozen=True, eq=False)
class Habits:
    """Corrects predicted paths by kernel regression on what people did before."""

    frame_id: str
    """Places mean nothing in any other frame."""
    samples: Samples
    widening: float = 1.0
    """The factor on the deviations that made the ellipses honest at this site."""

    @classmethod
    def from_file(cls, header: dict[str, Any], samples: Samples) -> "Habits":
        """Raise ValueError if the parts do not fit together."""
        count = samples.state.shape[-1]
        shapes = [(*part.shape[:-1], count) for part in Samples.none()]
        widening = float(header["widening"])
        if (
            [part.shape for part in samples] != shapes
            or (samples.weight < 0).any()
            or widening <= 0
        ):
            raise ValueError("damaged habits")
        return cls(str(header["frame_id"]), samples, widening)

    def __len__(self) -> int:
        return self.samples.state.shape[-1]

    def apply(self, forecast: Forecast, frame_id: str) -> Forecast:
        """Return the forecast as corrected for this site."""
        if frame_id != self.frame_id or not len(self):
            return forecast
        state = state_of(forecast)
        place = forecast.place.copy()
        for first in range(0, state.shape[1], _PEOPLE_AT_ONCE):
            some = slice(first, first + _PEOPLE_AT_ONCE)
            place[1:, some] += self._usual_miss(state[:, some])
        widening = np.where(AHEAD_S > 0, self.widening, 1)[:, None]
        along_m, across_m = forecast.along_m * widening, forecast.across_m * widening
        return forecast._replace(place=place, along_m=along_m, across_m=across_m)

    def _usual_miss(self, state: Array) -> Array:
        from scipy.spatial.distance import cdist  # a third of a second to import, so only if used

        widths = np.array([_WIDTH_M, _WIDTH_M, _WIDTH_M_S, _WIDTH_M_S])
        squares = cdist(self.samples.state.T / widths, state.T / widths, "sqeuclidean")
        likeness = np.exp(-0.5 * np.minimum(squares, 50, dtype=np.float32))
        weight = self.samples.weight
        x, y = (self.samples.miss * weight) @ likeness / (weight @ likeness + _PRIOR_WEIGHT)
        return x + 1j * y


def state_of(forecast: Forecast) -> Array:
    """Return each person's `Samples.state`."""
    place, velocity = forecast.place[0], forecast.velocity
    return np.array([place.real, place.imag, velocity.real, velocity.imag], np.float32)
