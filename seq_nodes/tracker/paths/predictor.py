"""Predicting paths from what each track remembers, and from the neighbours."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.paths.forecast import AHEAD_S, Forecast, as_complex
from seq_nodes.tracker.perceptron import Perceptron
from seq_nodes.tracker.track_table import LAST_SECOND, PLACE, TIME, VELOCITY, TrackTable
from seq_nodes.tracker.tracks import People

SHIPPED = Path(__file__).with_name("predictor.npz")

_MAX_LOG_DEVIATION = 2.0
_NOW_SCALE = 1.37
"""Makes a Gaussian's 90% ellipse as large as that of the policy's heavier-tailed error."""
_NEIGHBOURHOODS = ((1.0, 0.4), (3.0, 0.7))
"""Companions, and the stream that someone walks in: widths in m and in m/s."""
_ENCOUNTER_S = 3.0
_PERSONAL_SPACE_M = 0.7
_WALKING_M_S = 2.0


class Situation(NamedTuple):
    """What is known of each person, in axes along and across their heading."""

    heading: Array
    vectors: Array
    """[vector, person] complex."""
    scalars: Array

    @property
    def features(self) -> Array:
        return np.concatenate([self.vectors.real, self.vectors.imag, self.scalars], dtype="f4")


def predict(people: People, tracks: TrackTable) -> Forecast:
    """Predict the paths of `people`, whose best tracks are the columns of `tracks`."""
    situation = describe(people, tracks)
    units = _network().hidden(situation.features)
    outputs = _network().output(units).reshape(4, len(AHEAD_S) - 1, len(people.id))
    faster, aside, *log_deviations = outputs
    velocity = as_complex(people.velocity)
    ahead_s = AHEAD_S[1:, None]
    travel = ahead_s * (velocity + (faster + 1j * aside) * situation.heading)
    now_m = _NOW_SCALE * np.sqrt(people.variance)
    later_m = ahead_s * np.exp(np.minimum(log_deviations, _MAX_LOG_DEVIATION))
    along_m, across_m = (np.vstack([now_m, np.maximum(one, now_m)]) for one in later_m)
    place = as_complex(people.place) + np.vstack([np.zeros_like(velocity), travel])
    return Forecast(people.id, velocity, situation.heading, place, along_m, across_m, units)


def describe(people: People, tracks: TrackTable) -> Situation:
    """Gather the predictor's inputs, which are the same in any room and from any direction."""
    velocity = as_complex(people.velocity)
    averages = as_complex(tracks.history[:, VELOCITY])
    since = tracks.course - tracks.history
    progress = (as_complex(since[:, PLACE]) + 0.05 * velocity) / (since[:, TIME] + 0.05)
    usual = (velocity + progress[LAST_SECOND]) / 2
    heading = np.exp(1j * np.angle(usual))
    speed = np.abs(usual)
    pulls, crowding = _neighbours(as_complex(people.place), usual)
    vectors = np.vstack([averages - velocity, progress - velocity, pulls]) / heading
    scalars = [
        np.minimum(speed, _WALKING_M_S),
        np.tanh(4 * speed),
        np.log(np.maximum(speed / _WALKING_M_S, 1)),
        np.log(people.variance) / 2 + 3,
        tracks.state.spread[1] + 2,
        np.exp(tracks.born_s - tracks.seen_s),
        *crowding,
    ]
    return Situation(heading, 3 * vectors / (1 + np.abs(vectors)), np.array(scalars))


def _neighbours(place: Array, velocity: Array) -> tuple[list[Array], list[Array]]:
    """Return how the others draw or push each person, and how many others do."""
    apart = place - place[:, None]
    closing = velocity - velocity[:, None]
    squares, speed_squares = np.abs(apart) ** 2, np.abs(closing) ** 2
    others = 1 - np.eye(len(place))
    pulls, counts = [], []
    for width_m, width_m_s in _NEIGHBOURHOODS:
        weights = others * _bell(squares / width_m**2 + speed_squares / width_m_s**2)
        count = weights.sum(axis=1)
        pulls.append((weights * closing).sum(axis=1) / (count + 0.3))
        pulls.append((weights * apart).sum(axis=1) / (count + 0.3) / (3 * width_m))
        counts.append(np.log1p(count))

    meeting_s = np.clip(-(apart * closing.conj()).real / (speed_squares + 0.05), 0, _ENCOUNTER_S)
    nearest = apart + closing * meeting_s
    threats = others * _bell(np.abs(nearest / _PERSONAL_SPACE_M) ** 2) * np.exp(-meeting_s / 2)
    threats *= np.tanh(speed_squares)
    pulls.append((threats * nearest / (np.abs(nearest) + 0.2)).sum(axis=1) / 2)
    counts.append(np.log1p(threats.sum(axis=1)))
    return pulls, counts


def _bell(squares: Array) -> Array:
    return np.exp(-0.5 * np.minimum(squares, 50))


@cache
def _network() -> Perceptron:
    return Perceptron.load(SHIPPED)
