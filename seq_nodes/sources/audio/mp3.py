"""Recognising and decoding an MP3 stream that arrives in pieces."""

import re
from typing import Any

import numpy as np

from seq_nodes.streams import Array

MAX_FRAME_BYTES = 1441
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # layer III of MPEG 2.5, 2 and 1
_RATES_HZ = (44100, 48000, 32000)
_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_PROOF_FRAMES = 4


def _frame(data: bytes, start: int) -> tuple[int, int]:
    """The length and sample rate of the frame at `start`; zeros if none begins there."""
    if start + 4 > len(data) or not _SYNC.match(data, start):
        return 0, 0
    version, bits = data[start + 1] >> 3 & 3, data[start + 2]
    kbps_index, rate_index, padding = (bits >> 4) - 1, bits >> 2 & 3, bits >> 1 & 1
    if not 0 <= kbps_index < 14 or rate_index == 3:
        return 0, 0
    rate_hz = _RATES_HZ[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    size = 144 * _MPEG1_KBPS[kbps_index] if version == 3 else 72 * _MPEG2_KBPS[kbps_index]
    return 1000 * size // rate_hz + padding, rate_hz


def _run(data: bytes, start: int) -> tuple[int, int]:
    """How many frames of one rate follow each other from `start`, and where the last ends."""
    count, rate_hz = 0, _frame(data, start)[1]
    while rate_hz and (frame := _frame(data, start))[1] == rate_hz:
        count, start = count + 1, start + frame[0]
    return count, start


def is_whole_frames(data: Array) -> bool:
    """Whether uint8 `data` is exactly one or more frames, as an encoder's messages are."""
    return len(data) > 4 and data[0] == 0xFF and _run(data.tobytes(), 0)[1] == len(data)


def is_mp3(data: bytes) -> bool | None:
    """Whether `data`, which may start anywhere in a stream, is MP3; None if it is too early."""
    undecided = len(data) <= MAX_FRAME_BYTES or (data[:3] == b"ID3" and len(data) < 2**16)
    for sync in _SYNC.finditer(data):
        count, end = _run(data, sync.start())
        if count >= _PROOF_FRAMES:
            return True
        undecided |= count > 0 and sync.start() <= MAX_FRAME_BYTES and end + 4 > len(data)
    return None if undecided else False


class Mp3Stream:
    """Cuts frames out of the bytes itself, so that nothing but MP3 reaches the codec."""

    def __init__(self) -> None:
        import av  # 30 MB, which PCM sources do without

        self.junk_bytes = 0
        """How much has been passed over since the last frame."""
        self._av = av
        self._codec: Any = None
        self._rest = b""
        self._rate_hz = 0

    def decode(self, data: bytes) -> tuple[Array, int]:
        """[sample, channel] float32 for the frames that `data` completes, and their rate."""
        data, start, blocks = self._rest + data, 0, []
        while start + 4 <= len(data):
            size, rate_hz = _frame(data, start)
            in_step = size > 0 and rate_hz == self._rate_hz and not self.junk_bytes
            count, end = (1, start + size) if in_step else _run(data, start)
            if in_step and end <= len(data):
                blocks += self._decode_frame(data[start:end])
                start = end
            elif count >= _PROOF_FRAMES:
                self._codec = self._av.CodecContext.create("mp3float", "r")
                self._rate_hz, self.junk_bytes, blocks = rate_hz, 0, []
            elif count and end + 4 > len(data):
                break
            else:
                sync = _SYNC.search(data, start + 1)
                skipped = (sync.start() if sync else len(data) - 1) - start
                self.junk_bytes, start = self.junk_bytes + skipped, start + skipped
        self._rest = data[start:]
        blocks = [block for block in blocks if block.shape[1] == blocks[-1].shape[1]]
        return np.concatenate(blocks) if blocks else np.empty((0, 1), "f4"), self._rate_hz

    def _decode_frame(self, frame: bytes) -> list[Array]:
        try:
            return [found.to_ndarray().T for found in self._codec.decode(self._av.Packet(frame))]
        except self._av.FFmpegError:
            return []
