"""The measurements of one novel sound: its level, pitch, signatures and name."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seq_nodes.novelty.events import AcceptedSound, Event
from seq_nodes.novelty.frontend.features import SILENCE
from seq_nodes.novelty.listening.history import History
from seq_nodes.novelty.scoring.drift import WINDOW, floor_of
from seq_nodes.novelty.scoring.names import Tagger, name_of
from seq_nodes.novelty.scoring.signatures import signature
from seq_nodes.streams import NS, Array

LASTING_S = 8.0
"""A sound of this length is a lasting one."""
EXCERPT_S = 0.96
MAX_EXCERPTS = 16
"""Of a longer sound, the first and the latest excerpts are kept."""


class Excerpt(NamedTuple):
    """Up to EXCERPT_S of a sound. Excerpts overlap by about half."""

    length_s: float
    level_db: float
    signature: Array | None
    """None under the paper preset."""
    name_scores: Array | None
    """None without a tagger."""


def name_in(excerpts: Sequence[Excerpt]) -> str:
    if not excerpts or excerpts[0].name_scores is None:
        return ""
    scores = np.array([each.name_scores for each in excerpts])
    return name_of(scores, np.array([each.length_s for each in excerpts]))


class NovelSound:
    """Grows while the sound is heard. `onset` and `offset` are frames of the history's run."""

    def __init__(
        self, history: History, onset: int, background: Array, tagger: Tagger | None
    ) -> None:
        """`background` is the band powers without the sound."""
        self.onset = self.offset = onset
        self.excerpts: list[Excerpt] = []
        self._history = history
        self._features = history.features
        self._background = background
        self._tagger = tagger
        self._onset_ns = self._offset_ns = int(history.rows(onset, onset + 1)["times_ns"][0])
        self._power_sums = np.zeros(len(background))
        self._min_log_prob = math.inf
        self._log_prob_sum = 0.0
        self._excerpt_stop = onset

    @property
    def length_s(self) -> float:
        return (self.offset - self.onset) * self._features.frame_s

    @property
    def lasting(self) -> bool:
        return self.length_s >= LASTING_S

    @property
    def excerpted_s(self) -> float:
        """The time from the onset to the end of the latest excerpt."""
        return (self._excerpt_stop - self.onset) * self._features.frame_s

    def extend(self, offset: int, excerpt_stop: int) -> None:
        """Add the frames up to `offset`, and the excerpt up to `excerpt_stop`, if they are new.

        With an `excerpt_stop` of 0, an excerpt is taken only if the sound has none yet.
        """
        if offset > self.offset:
            self._add_frames(offset)
        if excerpt_stop > self._excerpt_stop or not self.excerpts:
            self._add_excerpt(excerpt_stop or offset)

    def signature(self) -> Array | None:
        """Return the signature of the whole sound, or None under the paper preset."""
        if self._features.audible:
            return None
        signatures = np.array([each.signature for each in self.excerpts])
        total = np.array([each.length_s for each in self.excerpts]) @ signatures
        return total / np.linalg.norm(total)

    def event(self, event_id: int, kind: int, threshold: float, end_reason: str = "") -> Event:
        """Return the announcement of its onset or, with a reason, of its end."""
        count = self.offset - self.onset
        powers = self._power_sums / count
        level_db = _decibels(powers.sum())
        difference = np.abs(powers - self._background)
        return Event(
            event_id=event_id,
            phase="end" if end_reason else "onset",
            onset_ns=self._onset_ns,
            offset_ns=self._offset_ns,
            min_log_prob=self._min_log_prob,
            mean_log_prob=self._log_prob_sum / count,
            threshold=threshold,
            end_reason=end_reason,
            level_db=round(level_db, 1),
            over_background_db=round(level_db - _decibels(self._background.sum()), 1),
            peak_hz=round(self._features.mel.peak_hz(difference), 0),
            kind=kind,
            context=self._history.context,
            tonality_db=round(self._features.mel.tonality_db(difference), 1),
            name=name_in(self.excerpts),
        )

    def as_accepted(self) -> AcceptedSound | None:
        """Return what accepting it would store, with no number yet; None under the paper preset."""
        if self._features.audible:
            return None
        event = self.event(0, 0, 0.0)
        return AcceptedSound(
            number=0,
            context=event.context,
            onset_ns=event.onset_ns,
            duration_s=(event.offset_ns - event.onset_ns) / NS,
            level_db=event.level_db,
            peak_hz=event.peak_hz,
            loudest_db=max(each.level_db for each in self.excerpts),
            signatures=np.array([each.signature for each in self.excerpts]),
            floor=self._floor() if self.lasting else None,
            name=event.name if self._tagger else None,
        )

    def _add_frames(self, offset: int) -> None:
        rows = self._history.rows(self.offset, offset)
        self._power_sums += self._features.bands(rows["frames"]).sum(axis=0, dtype=float)
        self._min_log_prob = float(np.minimum(self._min_log_prob, rows["log_probs"].min()))
        self._log_prob_sum += float(rows["log_probs"].sum(dtype=float))
        self._offset_ns = int(rows["times_ns"][-1]) + round(self._features.frame_s * NS)
        self.offset = offset

    def _add_excerpt(self, stop: int) -> None:
        features = self._features
        start = min(max(self.onset, stop - features.count(EXCERPT_S)), stop - features.step)
        rows = self._history.rows(start, stop)
        excerpt = Excerpt(
            len(rows) * features.frame_s,
            _decibels(features.power(rows["frames"]).mean()),
            None if features.audible else signature(rows["frames"], self._background),
            self._tagger.scores(rows["samples"]) if self._tagger else None,
        )
        self.excerpts.append(excerpt)
        self._excerpt_stop = stop
        if len(self.excerpts) > MAX_EXCERPTS:
            del self.excerpts[MAX_EXCERPTS // 2]

    def _floor(self) -> Array:
        length = self._features.stretch
        count = min((self.offset - self.onset) // length, WINDOW)
        frames = self._history.frames(self.offset - count * length, self.offset)
        return floor_of(frames.reshape(count, length, -1).mean(axis=1))


def _decibels(power: float) -> float:
    return 10 * math.log10(power + SILENCE)
