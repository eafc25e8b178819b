"""Skeletons in, boxes out: the one path for nodes, files and benchmarks."""

from functools import partial

import numpy as np

from seq_nodes.streams import Array, Skeletons
from seq_nodes.tracker.association.entry_zones import EntryZones
from seq_nodes.tracker.association.identities import Identities
from seq_nodes.tracker.association.matching import match
from seq_nodes.tracker.intake import seconds_between, usable
from seq_nodes.tracker.learning.online import OnlineLearning
from seq_nodes.tracker.learning.sightings import Sightings
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.track_table import TrackTable
from seq_nodes.tracker.tracks import boxes


class Tracker:
    """Follows everyone in a stream of skeletons. `settings` may be replaced between updates.

    After an update, `heights` has each box's body height and `sightings` says whose each skeleton
    was. `model` is the one in service, which online learning may replace.
    """

    _people: TrackTable
    _now_s: float

    def __init__(
        self,
        model: TrackerModel | None = None,
        settings: TrackerSettings | None = None,
        *,
        lockstep: bool = False,
        seed: int = 0,
    ) -> None:
        """With `lockstep`, online learning runs inside `update`, and so is repeatable."""
        self.model = self._first_model = model or TrackerModel.load()
        self.heights: Array = np.empty(0, np.float32)
        self.sightings = Sightings(0.0, np.empty(0, int), np.empty((3, 13, 0), np.float32))
        self._start_learning = partial(OnlineLearning, lockstep=lockstep, seed=seed)
        self._learning: OnlineLearning | None = None
        self._identities, self._time_resets = Identities(), 0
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
            self._learning = self._start_learning(self._first_model, self.model)
        self._settings = settings

    def update(self, skeletons: Skeletons) -> Array:
        """One row of TRACK_DTYPE for each person. A frame that is refused changes nothing."""
        settings = self._settings
        joints, centres, source_ids = usable(skeletons, settings)
        period_s = self._advance_clock(skeletons)
        people, now_s = self._people, self._now_s

        # Match skeletons to the people expected near them; the others become candidates.
        unseen_s = now_s - people.seen_s
        owners = match(people, unseen_s, joints, centres, source_ids, settings.gate_m, period_s)
        if (strangers := owners < 0).any():
            owners[strangers] = len(people) + np.arange(strangers.sum())
            people += TrackTable.at(self.model.policy.layout, centres[:, strangers], now_s)

        # The policy places everyone who was seen.
        people.seen_mask <<= np.uint64(1)
        if len(owners):
            people.move(owners, joints, now_s, self.model.policy)
            if source_ids is not None:
                people.source_id[owners] = source_ids
        self._people = known = self._identities.review(people, now_s, period_s, settings)

        unseen_s = now_s - known.seen_s
        shown = self._identities.present(known, unseen_s, settings.coast_s)
        offset = self.model.policy.box_offset(known.state, unseen_s)
        tracks, self.heights = boxes(known, shown, unseen_s, offset, settings.box_margin_m)

        self.sightings = Sightings(now_s, people.id[owners], joints)
        if self._learning:
            self.model = self._learning.update(self.sightings)
        return tracks

    def forget_people(self) -> None:
        """Start on another stream, with the same policy. Ids are still never reused."""
        self._people, self._identities.entry_zones = (
            TrackTable.at(self.model.policy.layout, np.empty((3, 0)), 0.0),
            EntryZones(),
        )
        self._stamp_ns: int | None = None
        self._frame_id, self._now_s = "", 0.0

    def reset(self, model: TrackerModel | None = None) -> None:
        """Forget everyone and all that was learnt online, and perhaps take another model."""
        self.close()
        self.model = self._first_model = model or self._first_model
        self.forget_people()
        self.settings = self.settings

    def health(self) -> dict[str, object]:
        health = {"preset": self.model.preset, "time_resets": self._time_resets}
        scene = self.model.policy.health()
        return {**health, **scene, **(self._learning.health() if self._learning else {})}

    def close(self) -> None:
        """End the learning process, if there is one."""
        if self._learning:
            self._learning.close()
            self._learning = None

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance_clock(self, skeletons: Skeletons) -> float:
        """The time since the last frame. A new stream, or new axes, start with nobody."""
        stamp_ns, period_s = int(skeletons.stamp_ns), 0.0
        if skeletons.frame_id and self._frame_id not in ("", skeletons.frame_id):
            self.forget_people()
        if self._stamp_ns is not None:
            period_s = seconds_between(self._stamp_ns, stamp_ns)
        if period_s < 0:
            self.forget_people()
            self._time_resets, period_s = self._time_resets + 1, 0.0
        self._stamp_ns, self._frame_id = stamp_ns, skeletons.frame_id or self._frame_id
        self._now_s += period_s
        return period_s
