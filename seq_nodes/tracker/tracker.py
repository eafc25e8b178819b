"""Skeletons in, boxes out: the one path for nodes, files and benchmarks."""

from functools import partial

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import MAX_PEOPLE, NS, Array, Skeletons
from seq_nodes.tracker.association import match, recognise
from seq_nodes.tracker.boxes import boxes
from seq_nodes.tracker.experience import Sightings
from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.network import MAX_OFFSET_M, SHORTEST_STEP_S
from seq_nodes.tracker.online import OnlineLearning
from seq_nodes.tracker.people import People, pack, unpack
from seq_nodes.tracker.settings import TrackerSettings

MAX_COORDINATE_M = 100_000.0
"""Further out, float32 cannot hold a centimetre."""
REWIND_S = 0.5
"""A stamp further back than this starts a new stream; a nearer one is a late frame."""

_CANDIDATE_GAP_S = 0.2
_TICK_S = 1e-3  # stamps are rounded, so a time of exactly some frames must not decide anything


class StampError(InputError):
    """A frame is late or repeated. The stream itself is sound."""


class Tracker:
    """Follows everyone in a stream of skeletons. `settings` may be replaced between updates."""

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
        self._last_id = self._time_resets = 0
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
        """One row of TRACK_DTYPE for each person at the frame's stamp."""
        settings = self.settings
        joints, centres, source_ids = _usable(skeletons, settings)
        period_s = self._advance_clock(skeletons)
        people, now_s = self._people, self._now_s

        # Match skeletons to the people expected near them; the others become candidates.
        unseen_s = now_s - people.seen_s
        expected = people.position[:2] + people.state.velocity * unseen_s
        owners = match(
            people, unseen_s, expected, joints, centres, source_ids, settings.gate_m, period_s
        )
        if (strangers := owners < 0).any():
            owners[strangers] = len(people) + np.arange(strangers.sum())
            people = self._people = people + People.at(centres[:, strangers], now_s)

        if len(owners):
            self._move(owners, joints)
            if source_ids is not None:
                people.source_id[owners] = source_ids
        self._confirm_and_expire(period_s)
        self.sightings = Sightings(now_s, people.id[owners], joints)
        if self._learning:
            self.model = self._learning.update(self.sightings)

        people = self._people
        unseen_s = now_s - people.seen_s
        shown = np.flatnonzero((people.id > 0) & (unseen_s < settings.coast_s + _TICK_S))
        offset = self.model.box_offset(people.state, unseen_s)
        tracks, self.heights = boxes(people, shown, unseen_s, offset, settings.box_margin_m)
        return tracks

    def reset(self, model: TrackerModel | None = None) -> None:
        """Forget everyone and all that was learnt online. Ids are still never reused."""
        self.close()
        self.model = self._first_model = model or self._first_model
        self.forget_people()
        self.settings = self.settings

    def health(self) -> dict[str, object]:
        health = {"preset": self.model.preset, "time_resets": self._time_resets}
        scene = {"trained_rate_hz": self.model.scene.rate_hz} if self.model.scene else {}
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

    def forget_people(self) -> None:
        """Start on another stream, with the same policy."""
        self._people = People.at(np.empty((3, 0)), 0.0)
        self._stamp_ns: int | None = None
        self._frame_id = ""
        self._now_s = 0.0

    def _advance_clock(self, skeletons: Skeletons) -> float:
        """The time since the last frame. A new stream, or new axes, start with nobody."""
        stamp_ns, period_s = int(skeletons.stamp_ns), 0.0
        if self._stamp_ns is not None:
            period_s = (stamp_ns - self._stamp_ns) / NS
            moved = bool(skeletons.frame_id) and self._frame_id not in ("", skeletons.frame_id)
            if moved or not -REWIND_S <= period_s <= max(self.settings.remember_s, 2):
                self._time_resets += period_s < 0
                self.forget_people()
                period_s = 0.0
            elif period_s <= 0:
                raise StampError(
                    "a skeleton frame is stamped no later than the one before; "
                    "send everyone in one message, stamped with the time of measurement"
                )
        self._stamp_ns, self._frame_id = stamp_ns, skeletons.frame_id or self._frame_id
        self._now_s += period_s
        return period_s

    def _move(self, owners: Array, joints: Array) -> None:
        """Let the policy place each person who was seen."""
        people = self._people
        state = unpack(people.packed.take(owners, axis=1))
        dt = np.maximum(self._now_s - people.seen_s[owners], SHORTEST_STEP_S, dtype=np.float32)
        position = people.position.take(owners, axis=1)
        position[:2] += state.velocity * dt
        seen = joints[0] == joints[0]
        offsets = np.subtract(joints, position[:, None], dtype=np.float32)
        offsets = np.fmin(np.fmax(offsets, -MAX_OFFSET_M), MAX_OFFSET_M) * seen
        move, state = self.model.step(state, offsets, seen.astype(np.float32), dt)
        people.position[:, owners] = position + move
        people.packed[:, owners] = pack(state)
        people.seen_s[owners] = self._now_s
        people.sightings[owners] += 1

    def _confirm_and_expire(self, period_s: float) -> None:
        """Give ids to candidates who have stayed, and drop whoever has been gone too long."""
        people, settings = self._people, self.settings
        unseen_s, candidate = self._now_s - people.seen_s, people.id == 0
        memory_s = max(settings.remember_s, settings.coast_s)
        kept = unseen_s <= np.where(candidate, max(_CANDIDATE_GAP_S, period_s), memory_s) + _TICK_S
        if candidate.any():
            ready = candidate & (unseen_s == 0)
            ready &= self._now_s - people.born_s > settings.confirm_s - _TICK_S
            ready &= people.sightings >= (3 if settings.confirm_s else 1)
            if ready.any():
                hidden = kept & ~candidate & (unseen_s > 0)
                found = recognise(people.where(hidden), people.where(ready), settings.gate_m)
                newcomers, former = np.flatnonzero(ready), np.flatnonzero(hidden)[found[found >= 0]]
                people.id[newcomers[found >= 0]], kept[former] = people.id[former], False
                for newcomer in newcomers[found < 0]:
                    people.id[newcomer] = self._last_id = self._last_id + 1
        if not kept.all():
            self._people = people.where(kept)


def _usable(skeletons: Skeletons, settings: TrackerSettings) -> tuple[Array, Array, Array | None]:
    """Joints [3, 13, skeleton], centres and source ids of the skeletons with enough joints."""
    joints, ids = skeletons.joints, skeletons.ids
    if joints.shape[1:] != (13, 3) or (ids is not None and ids.shape != joints.shape[:1]):
        raise InputError(f"skeletons must be [person, 13, 3] with an id each, not {joints.shape}")
    joints = np.array(joints.T, np.float32, order="C")
    seen = (np.abs(joints) < 1e9).all(axis=0)
    enough = seen.sum(axis=0) >= settings.min_joints
    joints = np.where(seen, joints, np.float32("nan")).compress(enough, axis=2)
    if joints.shape[2] > MAX_PEOPLE:
        raise InputError(f"a frame has {joints.shape[2]} people; send {MAX_PEOPLE} at most")
    centres = rough_centre(joints)
    if (np.abs(centres) > MAX_COORDINATE_M).any():
        raise InputError(
            f"a skeleton is over {MAX_COORDINATE_M / 1000:g} km from the origin, too far for "
            "32-bit coordinates; track in a nearer frame, such as map or odom"
        )
    return joints, centres, ids[enough] if ids is not None and settings.use_source_ids else None
