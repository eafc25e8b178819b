"""Normal sound, gathered for training or calibration in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty.frontend.features import SILENCE, features_of
from seq_nodes.novelty.frontend.framing import Framer, Frames
from seq_nodes.novelty.presets import Preset
from seq_nodes.streams import Array, Sound

MAX_BYTES = 48 * 2**20
"""Room for 105 minutes of the default preset's frames, or 13 of the paper's."""
PIECE_S = 10
MIN_S = 5


class Examples:
    """The frames of all the sound; past MAX_BYTES, evenly spaced pieces of it. No silence."""

    def __init__(self, preset: Preset) -> None:
        self.preset, self.framer = preset, Framer(preset)
        self.heard_s = 0.0
        self.silent_s = 0.0
        """How long the input has now been digital silence."""
        self._features = features_of(preset)
        self._size = preset.frames(PIECE_S)
        self._pieces: list[Array] = []
        self._count, self._spacing = 0, 1

    @classmethod
    def of(cls, preset: Preset, recordings: Iterable[Iterable[Sound]]) -> "Examples":
        examples = cls(preset)
        for recording in recordings:
            for sound in recording:
                examples.add(sound)
            examples._take(examples.framer.finish())
        return examples

    def add(self, sound: Sound, ignored: bool = False) -> None:
        frames = self.framer.push(sound)
        self._take(each for each in frames if not ignored)

    def frames(self) -> Array:
        """[frame, feature], in order of time."""
        if self.heard_s < MIN_S:
            raise InputError(
                f"the audio holds {self.heard_s:.1f} s of sound that is not digital silence, and "
                f"{MIN_S} s is the least; record some minutes of normal sound"
            )
        piece, filled = divmod(self._count, self._size)
        unused = self._size - filled if filled and not piece % self._spacing else 0
        return np.concatenate(self._pieces)[: len(self._pieces) * self._size - unused]

    def _take(self, stream: Iterator[Frames]) -> None:
        for windows, _, _ in stream:
            frames = self._features.frames(windows)
            alive = frames[self._features.power(frames) > SILENCE]
            self.silent_s = 0.0 if len(alive) else self.silent_s + len(frames) * self.preset.frame_s
            self._keep(alive)
            self.heard_s = self._count * self.preset.frame_s

    def _keep(self, frames: Array) -> None:
        while len(frames):
            piece, filled = divmod(self._count, self._size)
            part, frames = frames[: self._size - filled], frames[self._size - filled :]
            self._count += len(part)
            if not filled and len(self._pieces) * self._size * part[0].nbytes >= MAX_BYTES:
                self._pieces, self._spacing = self._pieces[::2], 2 * self._spacing
            if not piece % self._spacing:
                if not filled:
                    self._pieces.append(np.empty((self._size, part.shape[1]), np.float32))
                self._pieces[-1][filled : filled + len(part)] = part
