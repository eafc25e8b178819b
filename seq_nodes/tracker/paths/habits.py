"""A site's habits: how the paths of its people differ from the predicted ones, place by place."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.paths.forecast import AHEAD_S, Forecast
from seq_nodes.tracker.perceptron import Perceptron

MAX_SAMPLES = 10_000

_FUTURE = len(AHEAD_S) - 1
_KERNEL_WIDTHS = np.array([1.0, 1.0, 0.3, 0.3])
"""For the position in m, and for the velocity in m/s."""
_PRIOR_WEIGHT = 3.0
"""A correction is halved where the similar samples have only this total weight."""
_PEOPLE_AT_ONCE = 64
_READOUT_SHAPE = (2, _FUTURE, 64)


class Samples(NamedTuple):
    """Past predictions and their errors. Samples are the last axis."""

    state: Array
    """[4] the position and velocity."""
    miss: Array
    """[2, future time] from each predicted position to the actual one."""
    weight: Array
    """[future time] lower for an outlier, and 0 if the person was no longer seen."""

    @classmethod
    def none(cls) -> "Samples":
        shapes = [(4, 0), (2, _FUTURE, 0), (_FUTURE, 0)]
        return cls(*(np.empty(shape, np.float32) for shape in shapes))

    def after(self, older: "Samples") -> "Samples":
        """Return `older` and then these samples, or the newest MAX_SAMPLES of them."""
        pairs = zip(older, self, strict=True)
        return Samples(*(np.concatenate(pair, axis=-1)[..., -MAX_SAMPLES:] for pair in pairs))


@dataclass(frozen=True, eq=False)
class Habits:
    """Corrects predicted paths, by kernel regression on position and velocity."""

    frame_id: str
    """The habits apply only in this frame."""
    samples: Samples = field(default_factory=Samples.none)
    widening: float = 1.0
    """The factor on the standard deviations that calibrates the ellipses at this site."""
    readout: Array = field(default_factory=lambda: np.zeros(_READOUT_SHAPE, np.float32))
    """What version 0.2 learnt of the site's way of walking, or zeros. See `predictor`."""

    @classmethod
    def from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> "Habits":
        """Raise ValueError if the parts do not fit together."""
        samples = Samples(*(arrays[name] for name in Samples._fields))
        habits = cls(str(header["frame_id"]), samples, float(header["widening"]), arrays["readout"])
        shapes = [(*part.shape[:-1], len(habits)) for part in Samples.none()]
        if [array.shape for array in samples] != shapes or habits.readout.shape != _READOUT_SHAPE:
            raise ValueError("other shapes")
        if habits.widening <= 0 or (samples.weight < 0).any():
            raise ValueError("negative weights")
        return habits

    def header(self) -> dict[str, Any]:
        return {"frame_id": self.frame_id, "widening": self.widening}

    def arrays(self) -> dict[str, Array]:
        return {**self.samples._asdict(), "readout": self.readout}

    @cached_property
    def predictor(self) -> Perceptron | None:
        """The path predictor for habits from version 0.2, or None for all other habits.

        `readout` maps the last hidden layer of that version's predictor to a correction in metres.
        """
        if not self.readout.any():
            return None
        with np.load(Path(__file__).with_name("predictor_0_2.npz")) as file:
            weights = dict(file)
        *_, last_matrix, _ = weights.values()
        last_matrix[: 2 * _FUTURE] += np.vstack(self.readout / AHEAD_S[1:, None])
        return Perceptron(weights)

    def __len__(self) -> int:
        return self.samples.state.shape[-1]

    def apply(self, forecast: Forecast, frame_id: str) -> Forecast:
        """Return the forecast as corrected for this site."""
        if frame_id != self.frame_id:
            return forecast
        position = forecast.position.copy()
        position[1:] += self.correction(forecast)
        widening = np.where(AHEAD_S > 0, self.widening, 1)[:, None]
        along_m, across_m = forecast.along_m * widening, forecast.across_m * widening
        return forecast._replace(position=position, along_m=along_m, across_m=across_m)

    def correction(self, forecast: Forecast) -> Array:
        """Return the mean error [future time, person] of earlier people in a similar state."""
        state = state_of(forecast)
        parts = np.array_split(state, 1 + state.shape[1] // _PEOPLE_AT_ONCE, axis=1)
        return np.hstack([self._regress(part) for part in parts])

    def _regress(self, state: Array) -> Array:
        from scipy.spatial.distance import cdist  # it takes a third of a second to import

        known, miss, weight = self.samples
        squares = cdist(known.T / _KERNEL_WIDTHS, state.T / _KERNEL_WIDTHS, "sqeuclidean")
        kernel = np.exp(-0.5 * np.minimum(squares, 50, dtype=np.float32))
        x, y = (miss * weight) @ kernel / (weight @ kernel + _PRIOR_WEIGHT)
        return x + 1j * y


def state_of(forecast: Forecast) -> Array:
    """Return each person's `Samples.state`."""
    position, velocity = forecast.position[0], forecast.velocity
    return np.array([position.real, position.imag, velocity.real, velocity.imag], np.float32)
