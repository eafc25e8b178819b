"""Reading audio files with FFmpeg."""

import os
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import Note, log_note
from seq_nodes.recordings.file_errors import errors_about
from seq_nodes.sources.audio.pcm import Format
from seq_nodes.streams import Array

_SUFFIXES = {
    ".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".amr", ".wma",
    ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".mka",
}  # fmt: skip
_GUESSED_LENGTH = ("mp3", "aac", "ac3", "eac3", "amr")  # FFmpeg guesses their length
_BLOCK_VALUES = 2**18
_SHORTFALL_S = 0.5  # a file is cut off if it is this much shorter than its header says
_TRAILER_BYTES = 4096  # tags may follow the end of a WAV file
_WAVE_OPTIONS = {"max_size": "16384", "max_probe_packets": "1"}  # these make WAV much faster


def holds_audio(path: Path) -> bool:
    """Whether the file has the suffix of an audio file, or FFmpeg finds sound in it."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    try:
        return next(file_samples(path, lambda _: None), None) is not None
    except InputError:
        return False


def file_samples(path: Path, note: Note = log_note) -> Iterator[tuple[Array, int]]:
    """Yield an audio file in blocks of [sample, channel] float32, each with its rate."""
    if not path.is_file():
        raise InputError(f"there is no audio file or bag at {path}; check the path")
    empty = True
    with errors_about(path, "is no readable audio", "give a file that FFmpeg plays"):
        with open(path, "rb") as file:
            start = file.read(8)
        blocks = _big_endian_blocks(path) if start[:4] == b"RIFX" else _blocks(path, start, note)
        for block, rate_hz in blocks:
            Format(rate_hz, block.shape[1])  # refuses what is outside the limits
            empty = False
            yield block, rate_hz
    if empty:
        raise InputError(f"{path} holds no samples; record it again")


def _blocks(path: Path, start: bytes, note: Note) -> Iterator[tuple[Array, int]]:
    import av

    size = path.stat().st_size
    wave_size = int.from_bytes(start[4:], "little") + 8 if start[:4] == b"RIFF" else size
    options = dict(_WAVE_OPTIONS) if start[:4] == b"RIFF" else {}
    if wave_size + _TRAILER_BYTES < size:  # a killed recorder never corrected its header
        options["ignore_length"] = "1"
    damage: list[float] = []
    decoded_s = 0.0
    # Before version 19, PyAV refuses tags that are not UTF-8 unless it gets this argument.
    version = int(av.__version__.partition(".")[0])
    tags: dict[str, Any] = {"metadata_errors": "replace"} if version < 19 else {}
    with av.open(f"file:{path}", options=options, **tags) as container:
        if not container.streams.audio:
            raise InputError("it has no sound track; check the path")
        stream = container.streams.audio[0]
        if len(container.streams.audio) > 1:
            note(f"{path}: read only the first of its {len(container.streams.audio)} sound tracks")
        for block, rate_hz in _joined(_frames(container, stream, damage)):
            decoded_s += len(block) / rate_hz
            yield block, rate_hz
        stated_s = 0.0
        if stream.duration and stream.time_base and container.format.name not in _GUESSED_LENGTH:
            stated_s = float(stream.duration * stream.time_base)
    if decoded_s and damage:
        note(f"{path} is damaged: left out {len(damage)} pieces, the first at {damage[0]:.1f} s")
    elif decoded_s and (decoded_s < stated_s - _SHORTFALL_S or size + 1 < wave_size < 0x7FFF0000):
        note(f"{path} is cut off: it ends after {decoded_s:.1f} s, before its header says")


def _frames(container: Any, stream: Any, damage: list[float]) -> Iterator[Any]:
    """Yield every frame that decodes. The time of each packet that fails is added to `damage`."""
    import av

    time_s = 0.0
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if bytes(packet)[:3] not in (b"ID3", b"TAG"):  # the tags between joined MP3 files
                    damage.append(time_s)
                continue
            for frame in frames:
                time_s += frame.samples / frame.sample_rate
                yield frame
    except av.FFmpegError:
        if not time_s:
            raise
        damage.append(time_s)


def _joined(frames: Iterator[Any]) -> Iterator[tuple[Array, int]]:
    """Join frames into blocks. The rate and the channels may change within a file."""
    import av

    def format_of(frame: Any) -> tuple[int, int, str]:
        return frame.sample_rate, frame.layout.nb_channels, frame.format.name

    for (rate_hz, channels, _), run in groupby(frames, format_of):
        Format(rate_hz, channels)  # FFmpeg would refuse too many channels without a reason
        to_float = av.AudioResampler("flt", frame_size=_BLOCK_VALUES // channels)
        for frame in chain(run, [None]):
            for block in to_float.resample(frame):
                yield block.to_ndarray().reshape(-1, channels), rate_hz


def _big_endian_blocks(path: Path) -> Iterator[tuple[Array, int]]:
    """FFmpeg swaps the bytes of big-endian WAV files, or refuses them. libsndfile does not."""
    import soundfile

    with soundfile.SoundFile(os.fsencode(path)) as file:
        for block in file.blocks(_BLOCK_VALUES // file.channels, dtype="float32", always_2d=True):
            yield block, file.samplerate
