"""Normal sound, gathered for training or calibration in bounded memory."""

import copy
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty.frontend.features import SILENCE, Features
from seq_nodes.novelty.frontend.stream import Block, Heard, Stream
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import Array

MAX_BYTES = 48 * 2**20
"""Room for 105 minutes of the default preset's frames, or 13 of the paper's."""
PIECE = 20
"""Stretches that are kept or left out together once the room is full."""
SNIPPET = 8
"""Frames of a stretch that may be stored: 160 ms, the VRNN's training sequence."""

_log = logging.getLogger(__name__)


@dataclass
class _Stretch:
    frames: Array
    mean: Array
    number: int
    novel: bool = False
    restored: bool = False
    event_ids: frozenset[int] = frozenset()


class Examples:
    """One context's frames, in stretches; past MAX_BYTES, evenly spaced pieces. No silence."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._stretches: list[_Stretch] = []
        self._rest = np.empty((0, features.size), np.float32)
        self._rest_ids: frozenset[int] = frozenset()
        self._count = 0
        self._spacing = 1

    @classmethod
    def restored(cls, features: Features, arrays: dict[str, Array]) -> "Examples":
        """The reverse of `stored`: each snippet, repeated, stands for a stretch."""
        examples = cls(features)
        shape = features.stretch, features.size
        rows = zip(arrays["snippets"], arrays["means"], arrays["novel"], strict=True)
        for snippet, mean, novel in rows:
            if snippet.shape != (SNIPPET, *mean.shape) or min(snippet.min(), mean.min()) < 0:
                raise ValueError("impossible powers")
            frames = np.resize(snippet.astype(np.float32), shape)
            mean = mean.astype(np.float32).reshape(features.size)
            examples._stretches.append(_Stretch(frames, mean, 0, bool(novel), restored=True))
        for number, stretch in enumerate(examples._stretches):
            stretch.number = number * int(arrays["spacing"])
        examples._count = int(arrays["count"])
        examples._spacing = max(1, int(arrays["spacing"]))
        return examples

    def stored(self) -> dict[str, Array]:
        """Return a third of each stretch, shuffled, and the means. No speech can be rebuilt."""
        order = np.random.default_rng().permutation(len(self._stretches))
        shuffled = [self._stretches[index] for index in order]
        return {
            "snippets": np.array([each.frames[:SNIPPET] for each in shuffled]),
            "novel": np.array([each.novel for each in shuffled]),
            "means": self.means(),
            "count": np.array(self._count),
            "spacing": np.array(self._spacing),
        }

    @property
    def heard_s(self) -> float:
        return (self._count * self._features.stretch + len(self._rest)) * self._features.frame_s

    def add(self, block: Block, event_ids: Collection[int] = ()) -> None:
        """Take the frames that are neither muted nor silent, and the events that were open."""
        alive = self._features.power(block.frames) > SILENCE
        frames = np.concatenate((self._rest, block.frames[alive & ~block.muted]))
        length = self._features.stretch
        whole = len(frames) // length * length
        for start in range(0, whole, length):
            self._keep(frames[start : start + length].copy(), self._rest_ids)
            self._rest_ids = frozenset()
        self._rest = frames[whole:]
        if len(self._rest):
            self._rest_ids = self._rest_ids.union(event_ids)
        for stretch in self._stretches[-2:] if event_ids else ():  # an event is announced late
            stretch.novel = True
            stretch.event_ids = stretch.event_ids.union(event_ids)

    def without(self, event_ids: set[int]) -> "Examples":
        """Return a copy without the stretches of these events."""
        other = copy.copy(self)
        other._stretches = []
        for each in self._stretches:
            if each.event_ids & event_ids:
                other._count -= self._spacing
            else:
                number = each.number - (self._count - other._count)
                other._stretches.append(replace(each, number=number))
        if self._rest_ids & event_ids:
            other._rest = self._rest[:0]
        return other

    def drop_last(self, frames: int) -> None:
        self._count = max(0, self._count - frames // self._features.stretch - 1)
        self._stretches = [each for each in self._stretches if each.number < self._count]
        self._rest = self._rest[:0]

    def frames(self) -> Array:
        """Return [frame, feature] all frames."""
        return np.concatenate([*(each.frames for each in self._stretches), self._rest])

    def consecutive_frames(self) -> Array:
        """Return the frames that were not restored from a file, in order of time."""
        return np.concatenate([*(s.frames for s in self._stretches if not s.restored), self._rest])

    def ordinary_frames(self) -> Array:
        """Return the frames outside events."""
        return np.concatenate([self._rest[:0], *(s.frames for s in self._stretches if not s.novel)])

    def means(self) -> Array:
        """Return [stretch, feature] the mean of each stretch, in order of time."""
        return np.array([each.mean for each in self._stretches])

    def _keep(self, frames: Array, event_ids: frozenset[int]) -> None:
        if len(self._stretches) * frames.nbytes >= MAX_BYTES:
            self._spacing *= 2
            self._stretches = [each for each in self._stretches if self._wanted(each.number)]
        if self._wanted(self._count):
            mean, novel = frames.mean(axis=0), bool(event_ids)
            self._stretches.append(_Stretch(frames, mean, self._count, novel, False, event_ids))
        self._count += 1

    def _wanted(self, number: int) -> bool:
        return not number // PIECE % self._spacing


def gather(
    features: Features, recordings: Iterable[Iterable[Heard]], least_s: float
) -> dict[str, Examples]:
    """Read the recordings once, and return the examples of each context with `least_s` or more."""
    gathered: dict[str, Examples] = defaultdict(lambda: Examples(features))
    for recording in recordings:
        for block in _blocks(
            Stream(features, DetectorSettings().mute_holdoff_s, gathered), recording
        ):
            gathered[block.context].add(block)
    enough = {name: each for name, each in gathered.items() if round(each.heard_s) >= least_s}
    if not enough:
        most_s = max((each.heard_s for each in gathered.values()), default=0)
        raise InputError(
            f"the audio holds {most_s:.1f} s of sound that is not muted or digital silence, and "
            f"{least_s:g} s is the least; record some minutes of normal sound"
        )
    for name in sorted(gathered.keys() - enough.keys()):
        seconds = gathered[name].heard_s
        _log.warning(
            "context %r is left out: it has %.1f s of the %g needed", name, seconds, least_s
        )
    return enough


def _blocks(stream: Stream, recording: Iterable[Heard]) -> Iterator[Block]:
    for heard in recording:
        yield from stream.push(heard)
    yield from stream.finish()
