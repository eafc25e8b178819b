"""One stream of sound, with its mutes and contexts, as blocks of frames."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty.frontend.features import RATE_HZ, Features
from seq_nodes.novelty.frontend.framing import Framer, Frames
from seq_nodes.streams import NS, Array, Sound

MAX_CONTEXTS, MAX_CONTEXT_CHARS = 32, 100
MAX_WAITING = 100_000
"""Changes that await their audio. Past this, the earliest applies at once."""
MUTE_TAIL_S = 0.04
"""Muted samples stay in the analysis window for this long."""


@dataclass(frozen=True)
class Mute:
    """From this time on the audio's clock, sound is ignored, or no longer. Time 0 is at once."""

    muted: bool
    stamp_ns: int = 0


@dataclass(frozen=True)
class Context:
    """From this time on the audio's clock, the place or activity is this. Time 0 is at once."""

    name: str
    stamp_ns: int = 0


Heard = Sound | Mute | Context


class Block(NamedTuple):
    """Consecutive frames of one run: a run ends with a long gap or a change of context."""

    frames: Array
    times_ns: Array
    muted: Array
    """[frame] of bool."""
    first: int
    """How many frames of the run came before."""
    context: str
    samples: Array = np.empty(0, np.float32)
    """[frame, channel, sample] the audio at 16 kHz, without the overlap of frames."""

    def stretches(self, length: int) -> Iterator["Block"]:
        """The block, cut wherever the run has had a multiple of `length` frames."""
        start = 0
        while start < len(self.frames):
            first = self.first + start
            part = slice(start, start + length - first % length)
            frames, times_ns, muted = self.frames[part], self.times_ns[part], self.muted[part]
            yield Block(frames, times_ns, muted, first, self.context, self.samples[part])
            start = part.stop

    @property
    def stop(self) -> int:
        """The number in the run of the frame after the last."""
        return self.first + len(self.frames)


class Stream:
    """Applies each mute and context to the audio of its own time, whenever it was given."""

    def __init__(
        self,
        features: Features,
        holdoff_s: float,
        contexts: Iterable[str] = (),
        gather_s: float = 0.0,
    ) -> None:
        """`contexts` are those that already count towards the limit."""
        self.framer = Framer(features, gather_s)
        self.holdoff_s = holdoff_s
        self.context = ""
        self.muted = False
        self._features = features
        self._frame_ns = features.hop * NS // RATE_HZ
        self._contexts = set(contexts)
        self._waiting: list[Mute | Context] = []
        self._latest: dict[type, Mute | Context] = {}
        self._now_ns = 0
        self._held_until_ns: int | None = None
        self._count = 0

    @property
    def held(self) -> bool:
        """Whether sound is muted now, or in the hold-off after that."""
        return self.muted or self._now_ns < (self._held_until_ns or self._now_ns)

    def push(self, heard: Heard) -> Iterator[Block]:
        """Raises InputError, and changes nothing, for a sound or a context that is unusable."""
        if isinstance(heard, Sound):
            for frames in self.framer.push(heard):
                yield from self._blocks(frames)
            return
        if isinstance(heard, Context):
            heard = Context(self._admit(heard.name.strip()), heard.stamp_ns)
        self._latest[type(heard)] = heard
        if not heard.stamp_ns:
            self._apply(heard)
            return
        bisect.insort(self._waiting, heard, key=lambda change: change.stamp_ns)
        if len(self._waiting) > MAX_WAITING:
            self._apply(self._waiting.pop(0))

    def release(self) -> Iterator[Block]:
        """The frames of the sound that is being gathered."""
        for frames in self.framer.release():
            yield from self._blocks(frames)

    def finish(self) -> Iterator[Block]:
        """The last frames. The next sound starts a new run."""
        for frames in self.framer.finish():
            yield from self._blocks(frames)

    def _admit(self, name: str) -> str:
        if len(name) > MAX_CONTEXT_CHARS or not name.isprintable():
            raise InputError(
                f"a context's name is one line of at most {MAX_CONTEXT_CHARS} printable characters"
            )
        if name and len((self._contexts | {name}) - {""}) > MAX_CONTEXTS:
            raise InputError(f"context {name!r} is refused: there are {MAX_CONTEXTS} already")
        self._contexts.add(name)
        return name

    def _blocks(self, frames: Frames) -> Iterator[Block]:
        if frames.restarted:
            self._restart(frames.start_ns)
        values = self._features.frames(frames.windows)
        times_ns = frames.start_ns + self._frame_ns * np.arange(len(values))
        step, hop = self._features.step, self._features.hop
        margin = (self._features.width - hop) // 2
        samples = frames.windows[..., margin : margin + hop].reshape(len(values), -1, hop)
        # A change applies to the first step that has any sample from its time on.
        reach_ns = ((step - 1) * hop + self._features.width) * NS // RATE_HZ
        while len(values):
            self._now_ns = int(times_ns[0])
            while self._waiting and self._waiting[0].stamp_ns <= self._now_ns + reach_ns:
                self._apply(self._waiting.pop(0))
            count = len(values)
            if self._waiting:
                ahead_ns = self._waiting[0].stamp_ns - reach_ns - self._now_ns
                count = min(count, step * -(-ahead_ns // (step * self._frame_ns)))
            muted = np.full(count, self.muted)
            if self._held_until_ns is not None:
                muted |= times_ns[:count:step].repeat(step) < self._held_until_ns
            block = Block(
                values[:count], times_ns[:count], muted, self._count, self.context, samples[:count]
            )
            self._count += count
            self._now_ns += count * self._frame_ns
            values, times_ns, samples = values[count:], times_ns[count:], samples[count:]
            yield block

    def _restart(self, start_ns: int) -> None:
        """When time goes back, the changes that lay ahead will never be reached."""
        self._count = 0
        if start_ns >= self._now_ns - self._frame_ns:
            return
        ahead = [change for change in self._waiting if change.stamp_ns >= self._now_ns]
        del self._waiting[len(self._waiting) - len(ahead) :]
        for change in ahead:
            if change is self._latest[type(change)]:
                self._apply(change)
        self._held_until_ns = None

    def _apply(self, change: Mute | Context) -> None:
        if isinstance(change, Mute):
            if self.muted and not change.muted:
                holdoff_ns = round((self.holdoff_s + MUTE_TAIL_S) * NS)
                self._held_until_ns = (change.stamp_ns or self._now_ns) + holdoff_ns
            self.muted = change.muted
        elif change.name != self.context:
            self.context = change.name
            self._count = 0
