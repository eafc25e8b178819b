"""Finding spans that overlap, such as a scream during an alarm.

The first layer compares the sound with the site's profile. When a layer's sound lasts, a layer is
added whose profile is made from that sound, so that it finds the new sounds on top.
"""

from collections import deque

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.event_log import Candidate, EventLog
from seq_nodes.novelty.listening.history import KEPT_STRETCHES, History
from seq_nodes.novelty.listening.novel_sound import LASTING_S
from seq_nodes.novelty.scoring.drift import Reading
from seq_nodes.novelty.scoring.general import GeneralNetwork
from seq_nodes.novelty.scoring.hysteresis import Hysteresis, Span
from seq_nodes.novelty.scoring.profile import STEP, Profile
from seq_nodes.novelty.scoring.sensitivity import Peaks
from seq_nodes.streams import Array

STRETCH = SPECTRUM.stretch
MAX_LAYERS = 3
REFRESH_STRETCHES = 8
"""An upper layer's profile is made anew at this interval, because the sound under it may grow."""
OVERLAID_FRAMES = 3 * STRETCH
"""For this long after a sound on top, no excerpt is taken of the sound under it."""


class _Layer:
    def __init__(self, earliest: int = 0) -> None:
        self.rule = Hysteresis(earliest)
        self.background: Array = np.zeros(0)
        self.busy_until = 0
        """The last frame at which it had an open span."""

    @property
    def lasting(self) -> bool:
        span = self.rule.span
        return bool(span and span.offset - span.onset >= SPECTRUM.count(LASTING_S))


class _UpperLayer(_Layer):
    """Takes a lasting sound as normal. `frames` are whole stretches of that sound, up to `stop`."""

    def __init__(self, frames: Array, stop: int) -> None:
        super().__init__(earliest=stop)
        self._stretches = deque(np.split(frames, len(frames) // STRETCH), KEPT_STRETCHES)
        profile = Profile.of(frames)
        self.network = GeneralNetwork(profile)
        self.background = profile.background

    def learn(self, stretch: Array, stop: int) -> None:
        self._stretches.append(stretch)
        if not stop // STRETCH % REFRESH_STRETCHES:
            profile = Profile.of(np.concatenate(self._stretches))
            self.network.comparison.profile = profile
            self.background = profile.background


class Layers:
    """Finds the spans of one run under one choice of settings, and reports them to the log."""

    def __init__(self, log: EventLog, history: History, peaks: Peaks, threshold: float) -> None:
        """`threshold` is the log-probability that events give for reference."""
        self._log = log
        self._history = history
        self._peaks = peaks
        self._threshold = threshold
        self._site = _Layer()
        self._upper: list[_UpperLayer] = []
        self._floor_accepted = False

    def hear(self, part: Block, dead: Array, log_odds: Array, background: Array) -> list[bool]:
        """Take frames of one stretch. Return, for each step, whether an event was open."""
        self._site.background = background
        odds_by_layer = [log_odds.tolist()]
        for upper in self._upper:
            frames = np.where((dead | part.muted)[:, None], upper.background, part.frames)
            # What is normal in a lower layer, such as the end of its sound, is normal here too.
            log_odds = np.minimum(log_odds, upper.network.log_odds(frames))
            odds_by_layer.append(log_odds.tolist())
        threshold = self._peaks.threshold(self._log.settings.false_events_per_hour)
        active = []
        for step, muted in enumerate(part.muted[::STEP].tolist()):
            stop = part.first + STEP * (step + 1)
            if muted:
                self.close("muted")
                self._site.rule = Hysteresis(earliest=stop)
            else:
                reason = "silence" if dead[STEP * step] else "quiet"
                for number, rows in enumerate(odds_by_layer[: 1 + len(self._upper)]):
                    self._step(number, stop, rows[step], threshold, reason)
            active.append(self._log.active)
        return active

    def end_stretch(self, stop: int, reading: Reading | None) -> None:
        """Take the slow measure's reading, which is None for a muted or silent stretch."""
        self._floor_accepted = bool(reading and reading.accepted)
        change = None
        if reading and reading.change:
            onset, offset = (stop - age * STRETCH for age in reading.change)
            change = Span(onset, max(onset + STEP, offset - STRETCH))
        self._site.rule.hold(change)
        for number, layer in enumerate(self._layers):
            if span := layer.rule.span:
                above = self._upper[number : number + 1]
                overlaid = above and above[0].busy_until > stop - OVERLAID_FRAMES
                self._report(number, span, 0 if overlaid else span.offset)
        for number, layer in enumerate(self._layers):
            if not layer.lasting:
                self._remove_layers_above(number, "quiet")
                break
        if reading:
            self._learn_lasting_sounds(stop)

    def close(self, reason: str) -> None:
        self._remove_layers_above(0, reason)
        self._close_span(0, reason)

    @property
    def _layers(self) -> list[_Layer]:
        return [self._site, *self._upper]

    def _step(
        self, number: int, stop: int, log_odds: list[float], threshold: float, reason: str
    ) -> None:
        layer = self._layers[number]
        was_open = layer.rule.span
        if layer.rule.step(stop, log_odds, threshold):
            self._close_span(number, reason)
        elif span := layer.rule.span:
            layer.busy_until = stop
            if not was_open:
                self._report(number, span, stop)

    def _close_span(self, number: int, reason: str) -> None:
        if span := self._layers[number].rule.close(cut_short=reason != "quiet"):
            self._report(number, span, span.offset, reason)

    def _report(self, number: int, span: Span, excerpt_stop: int, end_reason: str = "") -> None:
        background = self._layers[number].background
        floor_accepted = self._floor_accepted and not number
        candidate = Candidate(
            number, span, self._history, background, self._threshold, excerpt_stop, floor_accepted
        )
        self._log.follow(candidate, end_reason)

    def _remove_layers_above(self, number: int, reason: str) -> None:
        while len(self._upper) > number:
            self._close_span(len(self._upper), reason)
            self._upper.pop()

    def _learn_lasting_sounds(self, stop: int) -> None:
        """Update the upper layers' profiles, and add a layer if the top one's sound lasts."""
        for upper in self._upper:
            start = stop - 2 * STRETCH  # the latest stretch may hold an onset that is not found yet
            if upper.busy_until <= start:
                upper.learn(self._history.frames(start, start + STRETCH).copy(), stop)
        top = self._layers[-1]
        if top.rule.span and top.lasting and len(self._layers) < MAX_LAYERS:
            count = min((stop - top.rule.span.onset) // STRETCH, KEPT_STRETCHES)
            frames = self._history.frames(stop - count * STRETCH, stop).copy()
            self._upper.append(_UpperLayer(frames, stop))
