"""From the general network's beliefs and the slow measure to events, in layers.

The first layer hears the site. When a layer's sound lasts, another is put on top whose profile is
that sound itself. The lasting event thus stays open, and new sounds are events of their own.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.episode import LASTING_S, Episode
from seq_nodes.novelty.listening.event_log import EventLog
from seq_nodes.novelty.listening.history import KEPT_STRETCHES, History
from seq_nodes.novelty.scoring.beliefs import Beliefs
from seq_nodes.novelty.scoring.drift import Reading
from seq_nodes.novelty.scoring.profile import STEP, Profile
from seq_nodes.novelty.scoring.rules import BeliefRule, Peaks
from seq_nodes.streams import Array

STRETCH = SPECTRUM.stretch
MAX_LAYERS = 3
REFRESH = 8
"""An upper layer's profile is made anew every so many stretches, as its sound may grow."""
OVERLAID = 3 * STRETCH
"""For this many frames after a sound on top, no signature is taken of the sound under it."""
LATE = 4 * STRETCH
"""An accepted sound that turns into another after this many frames is dated from the turn."""


@dataclass
class Layer:
    rule: BeliefRule
    background: Array
    episode: Episode | None = None
    beliefs: Beliefs | None = None
    """None in the first layer, whose beliefs all judges share."""
    heard: deque[Array] = field(default_factory=lambda: deque(maxlen=KEPT_STRETCHES))
    """The stretches that an upper layer's profile is made from."""
    busy_until: int = 0
    """The last frame at which it had a sound open."""


class Judge:
    """Decides the events of one run under one choice of settings."""

    def __init__(
        self, log: EventLog, history: History, peaks: Peaks, threshold: float, context: str
    ) -> None:
        self._log = log
        self._history = history
        self._peaks = peaks
        self._threshold = threshold
        self._context = context
        self._layers = [Layer(BeliefRule(earliest=0, warm_up=STRETCH), np.zeros(0))]
        self._reading = Reading()

    @property
    def lasting_since(self) -> int | None:
        """The first frame of an open event that has become lasting."""
        episodes = (layer.episode for layer in self._layers)
        return next((e.onset for e in episodes if e and e.event_id and e.lasting), None)

    def judge(self, part: Block, dead: Array, log_odds: Array, background: Array) -> list[bool]:
        """Take frames of one stretch. Returns, for each step, whether an event was open."""
        self._layers[0].background = background
        for layer in self._layers:
            if layer.episode and layer.episode.event_id in self._log.dismissed:
                self._log.end(layer.episode, self._threshold, "accepted")
        beliefs = [log_odds.tolist()]
        for layer in self._layers[1:]:
            assert layer.beliefs
            frames = np.where((dead | part.muted)[:, None], layer.background, part.frames)
            # What is normal under this layer, such as the end of its sound, is no news in it.
            log_odds = np.minimum(log_odds, layer.beliefs.log_odds(frames))
            beliefs.append(log_odds.tolist())
        opening = self._peaks.opening(self._log.settings.false_events_per_hour)
        active = []
        for step, muted in enumerate(part.muted[::STEP].tolist()):
            stop = part.first + STEP * (step + 1)
            if muted:
                self.close("muted")
                self._layers[0].rule.earliest = stop
            else:
                reason = "silence" if dead[STEP * step] else "quiet"
                for layer, rows in zip(self._layers, beliefs, strict=False):
                    self._step(layer, stop, rows[step], opening, reason)
            active.append(bool(self._log.open))
        return active

    def end_stretch(self, stop: int, reading: Reading | None) -> None:
        """Take the slow measure, which is None for a stretch that was muted or silent."""
        self._reading = reading or Reading()
        site = self._layers[0]
        site.rule.held = False
        if self._reading.change:
            began, last_heard = self._reading.change
            onset = stop - began * STRETCH
            site.rule.hold(onset, max(onset + STEP, stop - (last_heard + 1) * STRETCH))
        for layer, above in zip(self._layers, [*self._layers[1:], None], strict=True):
            layer.rule.earliest = max(layer.rule.earliest, stop - (KEPT_STRETCHES - 2) * STRETCH)
            if span := layer.rule.span:
                overlaid = above and above.busy_until > stop - OVERLAID
                self._review(layer, span.onset, span.offset, 0 if overlaid else span.offset)
        self._restack(stop, usable=reading is not None)

    def close(self, reason: str) -> None:
        for layer in reversed(self._layers):
            self._finish(layer, reason)
        del self._layers[1:]

    def _step(
        self, layer: Layer, stop: int, log_odds: list[float], opening: float, reason: str
    ) -> None:
        if layer.rule.step(stop, log_odds, opening):
            self._finish(layer, reason)
        elif span := layer.rule.span:
            layer.busy_until = stop
            if not layer.episode:
                self._review(layer, span.onset, span.offset, stop)

    def _review(
        self, layer: Layer, onset: int, offset: int, heard: int, ended: bool = False
    ) -> None:
        """Announce the layer's sound unless it is accepted, and end it if it turns out to be."""
        episode = layer.episode or self._begin(layer, onset)
        long_hidden = _long_hidden(episode)
        if long_hidden and offset <= episode.offset:
            return
        episode.extend(offset)
        if heard:
            episode.take_moment(heard)
        accepted = self._log.accepted
        if episode.event_id:
            accepted = tuple(sound for sound in accepted if sound.lasting and episode.lasting)
        normal = self._reading.accepted and layer is self._layers[0]
        normal = normal or (bool(accepted) and episode.resembles(accepted, ended))
        if episode.event_id and normal:
            self._log.end(episode, self._threshold, "accepted")
        elif not episode.event_id and not normal:
            if long_hidden:
                episode = self._begin(layer, offset - STRETCH)
                episode.extend(offset)
                episode.take_moment(offset)
            self._log.announce(episode, self._threshold)

    def _begin(self, layer: Layer, onset: int) -> Episode:
        layer.episode = Episode(self._history, onset, layer.background, self._context)
        return layer.episode

    def _finish(self, layer: Layer, reason: str) -> None:
        span = layer.rule.close(cut_short=reason != "quiet")
        if span and layer.episode:
            layer.episode.extend(span.offset)
            layer.episode.take_moment(span.offset)
            if not layer.episode.event_id and not _long_hidden(layer.episode):
                self._review(layer, span.onset, span.offset, span.offset, ended=True)
            if layer.episode.event_id:
                self._log.end(layer.episode, self._threshold, reason)
        layer.episode = None

    def _restack(self, stop: int, usable: bool) -> None:
        """Keep a layer over each sound that lasts, and over no other."""
        for index, layer in enumerate(self._layers[:-1]):
            if not _lasts(layer):
                for above in self._layers[index + 1 :]:
                    self._finish(above, "quiet")
                del self._layers[index + 1 :]
                break
        for layer in self._layers[1:]:
            if usable and layer.busy_until <= stop - STRETCH:
                layer.heard.append(self._history.frames(stop - STRETCH, stop).copy())
                if not stop // STRETCH % REFRESH:
                    _learn(layer)
        top = self._layers[-1]
        if top.rule.span and _lasts(top) and usable and len(self._layers) < MAX_LAYERS:
            count = min((stop - top.rule.span.onset) // STRETCH, KEPT_STRETCHES)
            frames = self._history.frames(stop - count * STRETCH, stop).copy()
            layer = Layer(BeliefRule(earliest=stop), top.background)
            layer.heard.extend(np.split(frames, count))
            _learn(layer)
            self._layers.append(layer)


def _long_hidden(episode: Episode) -> bool:
    return not episode.event_id and episode.offset - episode.onset > LATE


def _lasts(layer: Layer) -> bool:
    span = layer.rule.span
    return bool(span and span.offset - span.onset >= SPECTRUM.count(LASTING_S))


def _learn(layer: Layer) -> None:
    profile = Profile.of(np.concatenate(layer.heard))
    layer.background = profile.background
    layer.beliefs = layer.beliefs or Beliefs(profile)
    layer.beliefs.comparison.profile = profile
