"""A site's habits: how its people differ from the paths that are predicted for anyone."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.paths.forecast import AHEAD_S, UNITS, Forecast

MAX_SAMPLES = 10_000
LATER = len(AHEAD_S) - 1
"""How many times ahead are predicted. The first is the present."""

_WIDTH_M = 1.0
_WIDTH_M_S = 0.3
"""Of the kernel that says which samples are like a person."""
_PRIOR_WEIGHT = 3.0
"""A correction is halved where the like samples weigh only this much."""
_PEOPLE_AT_ONCE = 64


class Samples(NamedTuple):
    """Past predictions with what came of them. Samples are the last axis."""

    state: Array
    """[4] the place and velocity."""
    miss: Array
    """[2, LATER] from each predicted place to the real one."""
    weight: Array
    """[LATER] less for a wild miss, and 0 where the person was no longer seen."""

    @classmethod
    def none(cls) -> "Samples":
        return cls(*(np.empty((*shape, 0), np.float32) for shape in [(4,), (2, LATER), (LATER,)]))

    def after(self, older: "Samples") -> "Samples":
        """Return both, or the newest MAX_SAMPLES of them."""
        pairs = zip(older, self, strict=True)
        return Samples(*(np.concatenate(pair, axis=-1)[..., -MAX_SAMPLES:] for pair in pairs))


@dataclass(frozen=True, eq=False)
class Habits:
    """Corrects predicted paths, by what people did at each place and by how they move anywhere."""

    frame_id: str
    """Places mean nothing in any other frame."""
    samples: Samples = field(default_factory=Samples.none)
    """For kernel regression on place and velocity."""
    readout: Array = field(default_factory=lambda: np.zeros((2, LATER, UNITS), np.float32))
    """From the predictor's hidden units to a further miss, along and across the heading."""
    widening: float = 1.0
    """The factor on the deviations that made the ellipses honest at this site."""

    @classmethod
    def from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> "Habits":
        """Raise ValueError if the parts do not fit together."""
        samples = Samples(*(arrays[name] for name in Samples._fields))
        habits = cls(str(header["frame_id"]), samples, arrays["readout"], float(header["widening"]))
        shapes = [(*part.shape[:-1], len(habits)) for part in Samples.none()] + [(2, LATER, UNITS)]
        if [array.shape for array in habits.arrays().values()] != shapes:
            raise ValueError("other shapes")
        if habits.widening <= 0 or (samples.weight < 0).any():
            raise ValueError("negative weights")
        return habits

    def header(self) -> dict[str, Any]:
        return {"frame_id": self.frame_id, "widening": self.widening}

    def arrays(self) -> dict[str, Array]:
        return {**self.samples._asdict(), "readout": self.readout}

    def __len__(self) -> int:
        return self.samples.state.shape[-1]

    def apply(self, forecast: Forecast, frame_id: str) -> Forecast:
        """Return the forecast as corrected for this site."""
        if frame_id != self.frame_id:
            return forecast
        place = forecast.place.copy()
        place[1:] += self.local_miss(forecast) + self.general_miss(forecast)
        widening = np.where(AHEAD_S > 0, self.widening, 1)[:, None]
        along_m, across_m = forecast.along_m * widening, forecast.across_m * widening
        return forecast._replace(place=place, along_m=along_m, across_m=across_m)

    def local_miss(self, forecast: Forecast) -> Array:
        """Return the usual miss [LATER, person] of those who had each one's place and velocity."""
        state = state_of(forecast)
        parts = np.array_split(state, 1 + state.shape[1] // _PEOPLE_AT_ONCE, axis=1)
        return np.hstack([self._usual_miss(part) for part in parts])

    def general_miss(self, forecast: Forecast) -> Array:
        """Return the miss [LATER, person] that is left, by each one's way of moving."""
        along, across = self.readout @ forecast.units
        return (along + 1j * across) * forecast.heading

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
