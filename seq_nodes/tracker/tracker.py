"""The tracker's core, which nodes, commands and benchmarks all call."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from seq_nodes.health import Health
from seq_nodes.streams import Array, Positions, Skeletons
from seq_nodes.tracker.alignment import align
from seq_nodes.tracker.association.management import CONFIRM_HITS, manage_tracks, with_boxes
from seq_nodes.tracker.association.matching import match
from seq_nodes.tracker.association.reidentification import Reidentifier
from seq_nodes.tracker.intake import usable
from seq_nodes.tracker.model import SHIPPED, TrackerModel
from seq_nodes.tracker.paths.forecast import Forecast, Snapshot
from seq_nodes.tracker.paths.predictor import predict
from seq_nodes.tracker.perceptron import Perceptron
from seq_nodes.tracker.sensor import MAX_DELAY_S, is_named
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.stream import Stream
from seq_nodes.tracker.track_table import TrackTable
from seq_nodes.tracker.tracks import Bodies, People, Sightings

if TYPE_CHECKING:
    from seq_nodes.tracker.learning.online import OnlineLearning


class Tracker:
    """Tracks the people whom one or several sensors see. `settings` may change between updates.

    `model` is the model in use, which online learning may replace. After an update, `sightings`
    gives the id of each detection, and `people` the tracks that got a box.
    """

    def __init__(
        self,
        model: TrackerModel | None = None,
        settings: TrackerSettings | None = None,
        *,
        lockstep: bool = False,
        seed: int = 0,
        reidentifier: Reidentifier | None = None,
        predictor: Perceptron | None = None,
    ) -> None:
        """With `lockstep`, online learning runs inside `update`, so its result is repeatable.

        `reidentifier` and `predictor` replace the shipped networks, for training and benchmarks.
        """
        self.model = self._first_model = model or TrackerModel.load()
        self.sightings = Sightings(0.0, np.empty(0, int), np.empty((3, 13, 0), np.float32))
        self._reidentifier = reidentifier or Reidentifier.load(SHIPPED)
        self._predictor = predictor or Perceptron.load(SHIPPED / "paths.npz")
        self._new_ids = count(1)
        self._saw_points = False
        self._lockstep = lockstep
        self._seed = seed
        self._learning: OnlineLearning | None = None
        self.forget_people()
        self.settings = settings or TrackerSettings()

    @property
    def settings(self) -> TrackerSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: TrackerSettings) -> None:
        """Switching online learning off keeps what has been learnt."""
        if not settings.online_learning:
            self.close()
        elif not self._learning:
            from seq_nodes.tracker.learning.online import OnlineLearning  # it takes memory

            self._learning = OnlineLearning(
                self._first_model, self.model, lockstep=self._lockstep, seed=self._seed
            )
        self._settings = settings

    @property
    def stamp_ns(self) -> int:
        """The time of the last boxes: the newest stamp of any sensor."""
        return self._stream.stamp_ns

    @property
    def advanced(self) -> bool:
        """Whether the last update moved `stamp_ns`. A delayed sensor's frame does not."""
        return self._stream.advanced

    @property
    def table(self) -> TrackTable:
        """All tracks, including the hidden and the tentative ones."""
        return self._stream.table

    @property
    def heights(self) -> Array:
        """The body height of each of the last boxes."""
        return self.people.size[2]

    def update(self, seen: Skeletons | Positions) -> Array:
        """Take one frame of one sensor, and return a row of TRACK_DTYPE for each person.

        A frame that is refused raises InputError, and changes no track.
        """
        settings, stream, policy = self._settings, self._stream, self.model.policy
        found = usable(seen, settings.min_joints)
        sensor = stream.admit(seen, found)
        table = stream.table
        if len(stream.sensors) > 1:
            found = found.shifted(sensor.offset)

        columns = match(table, sensor, found, settings)
        if np.count_nonzero(unmatched := columns < 0):
            columns[unmatched] = table.add(found.centres[:, unmatched], sensor.now_s)
        table.update(columns, found, sensor, policy)
        sensor.has_tracked = sensor.has_tracked or any(table.hits[columns] >= CONFIRM_HITS)
        if len(stream.sensors) > 1:
            align(stream, sensor, columns, settings.reference_sensor)

        kept = manage_tracks(stream, sensor, settings, self._reidentifier, self._new_ids)
        self.sightings = Sightings(sensor.now_s, table.id[columns], found.joints, sensor.name)
        self._saw_points = found.are_points
        if np.count_nonzero(kept) < len(kept):
            table.keep(np.flatnonzero(kept))

        self.people = People.of(table, with_boxes(stream, settings.coast_s), stream.now_s, policy)
        if self._learning:
            self.model = self._learning.update(self.sightings, stream.now_s, self._snapshot)
        return self.people.boxes(settings.box_margin_m)

    def paths(self) -> Array:
        """Predict the paths of the last boxes: a row of PATH_DTYPE for each person and time."""
        forecast = self._forecast()
        if self.model.habits:
            forecast = self.model.habits.apply(forecast, self._stream.frame_id)
        return forecast.rows(self.people.floor)

    def bodies(self) -> Bodies:
        """Return the skeletons of the last boxes."""
        people = self.people
        joints = people.body.T.copy()
        joints[..., :2] += people.position.T[:, None]
        measured = np.full_like(joints, np.nan)
        if not self._saw_points:
            boxes, detections = np.nonzero(people.id[:, None] == self.sightings.ids)
            measured[boxes] = self.sightings.joints.T[detections]
        return Bodies(joints, self.table.fused.joint_confidence.T[people.column], measured)

    def forget_people(self) -> None:
        """Start a new stream with the same model. Ids are still never reused."""
        self._stream = Stream(self.model.policy.layout)
        self.people = People.of(self.table, np.empty(0, int), 0.0, self.model.policy)

    def reset(self, model: TrackerModel | None = None) -> None:
        """Forget everyone and all that was learnt online, and perhaps take another model."""
        self.close()
        self.model = self._first_model = model or self._first_model
        self.forget_people()
        self.settings = self.settings

    def sensors(self) -> dict[str, Health]:
        """Return the health of each sensor that has sent a frame, by its name."""
        stream = self._stream
        return {name: sensor.health(stream.now_s) for name, sensor in stream.sensors.items()}

    def health(self) -> Health:
        """Return counts for diagnostics, and one error that lists all that is not working."""
        learning = self._learning.health() if self._learning else Health()
        errors = [error for part in (*self.sensors().values(), learning) for error in part.errors]
        wanted, names = self._settings.reference_sensor, self._stream.sensors
        if wanted and len(names) > 1 and not any(is_named(name, wanted) for name in names):
            errors.append(f"reference_sensor {wanted!r} is none of {', '.join(map(repr, names))}")
        return Health.error("; ".join(errors)) + Health.of(
            preset=self.model.preset,
            time_resets=self._stream.time_resets,
            **self.model.policy.health(),
            **learning.values,
        )

    def close(self) -> None:
        """End the learning process, if there is one."""
        if self._learning:
            self._learning.close()
            self._learning = None

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forecast(self) -> Forecast:
        """Predict the paths of the last boxes, before the habits' samples correct them."""
        habits, predictor = self.model.habits, self._predictor
        if habits and habits.frame_id == self._stream.frame_id:
            predictor = habits.predictor or predictor
        return predict(predictor, self.people, self.table)

    def _snapshot(self) -> Snapshot:
        """Return that forecast for the people who are not coasting."""
        seen = self._stream.now_s - self.table.seen_s[self.people.column] < MAX_DELAY_S
        forecast = Forecast(*(part[..., seen] for part in self._forecast()))
        return Snapshot(self._stream.now_s, self._stream.frame_id, forecast)
