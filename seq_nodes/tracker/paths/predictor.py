"""Predicting paths from each track's history, and from the people around it."""

from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.estimates import POSITION, TIME, VELOCITY
from seq_nodes.tracker.paths.forecast import AHEAD_S, Forecast, as_complex
from seq_nodes.tracker.perceptron import Perceptron
from seq_nodes.tracker.policies.policy import SPREAD_ROWS
from seq_nodes.tracker.track_table import LAST_SECOND, TrackTable
from seq_nodes.tracker.tracks import People

_MAX_LOG_DEVIATION = 2.0
_GAUSSIAN_SCALE = 1.37
"""This makes a Gaussian's 90% ellipse as large as that of the policy's heavier-tailed error."""
_NEIGHBOURHOODS = ((1.0, 0.4), (3.0, 0.7))
"""Kernel widths in m and m/s, for companions and for the stream of people around someone."""
_ENCOUNTER_S = 3.0
_PERSONAL_SPACE_M = 0.7
_MAX_WALKING_M_S = 2.0


class Situation(NamedTuple):
    """The predictor's inputs. They do not depend on the origin or the direction of the axes."""

    heading: Array
    vectors: Array
    """[vector, person] complex, along and across each person's heading."""
    scalars: Array


def predict(network: Perceptron, people: People, table: TrackTable) -> Forecast:
    """Predict the paths of `people`, as a correction to constant velocity."""
    heading, vectors, scalars = describe(people, table)
    outputs = network(np.concatenate([vectors.real, vectors.imag, scalars], dtype=np.float32))
    along, across, *log_deviations = outputs.reshape(4, len(AHEAD_S) - 1, len(people.id))
    velocity = as_complex(people.velocity)
    ahead_s = AHEAD_S[1:, None]
    travel = ahead_s * (velocity + (along + 1j * across) * heading)
    now_m = _GAUSSIAN_SCALE * np.sqrt(people.variance)
    later_m = ahead_s * np.exp(np.minimum(log_deviations, _MAX_LOG_DEVIATION))
    along_m, across_m = (np.vstack([now_m, np.maximum(one, now_m)]) for one in later_m)
    position = as_complex(people.position) + np.vstack([np.zeros_like(velocity), travel])
    return Forecast(people.id, velocity, heading, position, along_m, across_m)


def describe(people: People, table: TrackTable) -> Situation:
    """Compute the predictor's inputs."""
    velocity, history = as_complex(people.velocity), table.history[..., people.column]
    mean_velocities = as_complex(history[:, VELOCITY])
    change = table.fused.motion[:, people.column] - history
    progress = (as_complex(change[:, POSITION]) + 0.05 * velocity) / (change[:, TIME] + 0.05)
    steady = (velocity + progress[LAST_SECOND]) / 2
    heading, speed = np.exp(1j * np.angle(steady)), np.abs(steady)
    forces, crowding = _neighbours(as_complex(people.position), steady)
    vectors = np.vstack([mean_velocities - velocity, progress - velocity, forces]) / heading
    scalars = [
        np.minimum(speed, _MAX_WALKING_M_S),
        np.tanh(4 * speed),
        np.log(np.maximum(speed / _MAX_WALKING_M_S, 1)),
        np.log(people.variance) / 2 + 3,
        table.fused.state[SPREAD_ROWS][1, people.column] + 2,
        np.exp((table.born_s - table.seen_s)[people.column]),
        *crowding,
    ]
    return Situation(heading, 3 * vectors / (1 + np.abs(vectors)), np.array(scalars))


def _neighbours(position: Array, velocity: Array) -> tuple[list[Array], list[Array]]:
    """Return the neighbours' relative velocity and position, and the direction of near misses.

    Also returns how many neighbours there are of each kind, as logarithms.
    """
    offset, closing = position - position[:, None], velocity - velocity[:, None]
    squares, speed_squares = np.abs(offset) ** 2, np.abs(closing) ** 2
    others = 1 - np.eye(len(position))
    forces, counts = [], []
    for width_m, width_m_s in _NEIGHBOURHOODS:
        weights = others * _gaussian(squares / width_m**2 + speed_squares / width_m_s**2)
        counts.append(weights.sum(axis=1))
        weights /= counts[-1][:, None] + 0.3
        forces += [(weights * closing).sum(axis=1), (weights * offset).sum(axis=1) / (3 * width_m)]

    closest_s = np.clip(-(offset * closing.conj()).real / (speed_squares + 0.05), 0, _ENCOUNTER_S)
    closest = offset + closing * closest_s
    risk = others * _gaussian(np.abs(closest / _PERSONAL_SPACE_M) ** 2) * np.exp(-closest_s / 2)
    risk *= np.tanh(speed_squares)
    forces.append((risk * closest / (np.abs(closest) + 0.2)).sum(axis=1) / 2)
    return forces, list(np.log1p([*counts, risk.sum(axis=1)]))


def _gaussian(squares: Array) -> Array:
    return np.exp(-0.5 * np.minimum(squares, 50))
