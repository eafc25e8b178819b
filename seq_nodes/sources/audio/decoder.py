"""Decoding the messages of any source of audio into float samples, live and recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.settings import Settings, setting
from seq_nodes.sources.audio import mp3
from seq_nodes.sources.audio.messages import Chunk, chunk_of
from seq_nodes.sources.audio.pcm import SAMPLE_FORMATS, Format, scaled, unpack, width_of
from seq_nodes.sources.audio.rate import SPEECH_RATE_HZ, counted_rate_hz
from seq_nodes.sources.audio.source_check import SourceCheck
from seq_nodes.sources.point_cloud import CLOUD_TYPE, check_size
from seq_nodes.streams import MAX_CHANNELS, MAX_MESSAGE_BYTES, MAX_RATE_HZ, NS, Array, Sound

AUDIO_TYPES = (
    CLOUD_TYPE,
    "audio_common_msgs/msg/AudioData",
    "audio_common_msgs/msg/AudioDataStamped",
    "audio_common_msgs/msg/AudioStamped",
    "std_msgs/msg/Int16MultiArray",
    "std_msgs/msg/Float32MultiArray",
)
AUDIO_INFO_TYPE = "audio_common_msgs/msg/AudioInfo"

_INFO_WAIT_NS = 6 * NS  # audio_capture repeats its AudioInfo every 5 s
_COUNT_WAIT_NS = 2 * NS
_HOLD_NS = 8 * NS
_HOLD_MESSAGES = 4000
_RESTART_NS = NS // 2


@dataclass(frozen=True)
class AudioInput(Settings):
    """How to read an audio source. What a source says about itself takes precedence."""

    sample_rate_hz: int = setting(
        0, "Rate of a source that does not state it; 0 infers it from the count", 0, MAX_RATE_HZ
    )
    channels: int = setting(
        0, "Channels of a source that does not state them; 0 means one", 0, MAX_CHANNELS
    )
    sample_format: str = setting(
        "S16LE", "Format of bytes that come without AudioInfo", choices=tuple(SAMPLE_FORMATS)
    )
    channel: int = setting(
        -1, "Channel to listen to, from 0; -1 combines all by power", -1, MAX_CHANNELS - 1
    )


def info_topic(audio_topic: str, topics: dict[str, str]) -> str | None:
    """Return the AudioInfo topic that describes `audio_topic`, which is in the same namespace."""
    namespace = audio_topic.rpartition("/")[0]
    infos = [name for name, kind in topics.items() if kind == AUDIO_INFO_TYPE]
    own = f"{audio_topic.removesuffix('_stamped')}_info"
    beside = [name for name in infos if name.rpartition("/")[0] == namespace]
    return own if own in infos else beside[0] if len(beside) == 1 else None


class AudioDecoder:
    """Turns the messages of one topic into Sounds.

    Audio whose format is not known yet is held back. All of it is returned once it is known.
    """

    def __init__(self, settings: AudioInput) -> None:
        self.settings = settings
        self._format: Format | None = None
        self._mp3: mp3.Mp3Stream | None = None
        self._refusal = ""
        self._described = False  # whether an AudioInfo has come since the last audio message
        self._held: list[tuple[int, Chunk]] = []  # each with its time of arrival
        self._last_arrival_ns = 0
        self._last_bytes = 0
        self._sources = SourceCheck()

    def health(self) -> Health:
        """Warn while audio is held back until its format is known."""
        if not self._held:
            return Health()
        return Health.warning("the audio states no format yet; set sample_rate_hz to skip the wait")

    def describe(self, info: Any) -> None:
        """Take the format from an AudioInfo. If it is unsupported, `decode` raises InputError."""
        coding = getattr(info, "coding_format", None)
        if coding is None:
            return
        stream = self._mp3
        self._forget_format()
        self._described = True
        if coding.lower() in ("wave", "wav", "pcm", "raw", ""):
            name = info.sample_format.upper().replace("_", "") or self.settings.sample_format
            try:
                self._format = Format(info.sample_rate, info.channels, name)
            except InputError as error:
                self._refusal = str(error)
        elif coding.lower() == "mp3":
            self._mp3 = stream or mp3.Mp3Stream()
        else:
            self._refusal = f"audio coded as {coding!r} cannot be read; capture with format:=wave"

    def decode(self, message: Any, arrival_ns: int) -> Sound:
        """Return the message's Sound, which may be empty. Raises InputError to drop the message."""
        try:
            chunk = chunk_of(message)
        except (AttributeError, TypeError) as error:
            raise InputError(f"this is no audio message ({error}); check the topic") from error
        check_size(chunk.values.nbytes)
        if not chunk.values.size:
            return _empty_sound(arrival_ns)
        if chunk.rate_hz:
            samples = scaled(chunk.values, chunk.channels, self.settings.channel)
            sound = _sound(samples, chunk.rate_hz, chunk.stamp_ns, arrival_ns)
        else:
            sound = self._decode_unstated(chunk, arrival_ns)
        if len(sound.samples):
            frame_id = message.header.frame_id if hasattr(message, "header") else ""
            self._sources.check(sound, (frame_id, chunk.rate_hz, chunk.channels), arrival_ns)
        return sound

    def finish(self) -> Sound:
        """Return the audio that is still held at the end of a recording, if its format is known."""
        if self._held and not (self._format or self._mp3):
            self._identify(final=True)
        return self._release(self._last_arrival_ns)

    def _decode_unstated(self, chunk: Chunk, arrival_ns: int) -> Sound:
        """Decode a message that does not state its own format."""
        if self._has_restarted(chunk, arrival_ns) and not self._described:
            self._forget_format()
        self._last_arrival_ns = arrival_ns
        self._last_bytes = chunk.values.nbytes
        self._described = False
        if self._refusal:
            raise InputError(self._refusal)
        if self._held:
            _, previous = self._held[-1]
            if (previous.channels, previous.raw) != (chunk.channels, chunk.raw):
                self._held.clear()
        self._held.append((arrival_ns, chunk))
        if not (self._format or self._mp3):
            self._identify(final=False)
        return self._release(arrival_ns)

    def _forget_format(self) -> None:
        self._format = None
        self._mp3 = None
        self._refusal = ""

    def _has_restarted(self, chunk: Chunk, arrival_ns: int) -> bool:
        """Whether the stream shows that its publisher has changed."""
        if self._mp3:
            return self._mp3.junk_bytes > 4 * mp3.MAX_FRAME_BYTES
        if self._format and chunk.raw and mp3.is_whole_frames(chunk.values):
            return True
        paused = abs(arrival_ns - self._last_arrival_ns) > _RESTART_NS
        return paused and chunk.values.nbytes != self._last_bytes and not self._held

    @property
    def _held_ns(self) -> int:
        return abs(self._held[-1][0] - self._held[0][0])

    def _identify(self, final: bool) -> None:
        """Set the format from the held audio, unless it is too early to tell."""
        held = self._held
        while len(held) > _HOLD_MESSAGES or (len(held) > 3 and self._held_ns > _HOLD_NS):
            del held[0]
        _, chunk = held[-1]
        held_bytes = sum(each.values.nbytes for _, each in held)
        if chunk.raw and held_bytes - chunk.values.nbytes < mp3.MAX_TAG_BYTES:
            data = b"".join(each.values.tobytes() for _, each in held)
            coded = mp3.is_mp3(data)
            if coded:
                self._mp3 = mp3.Mp3Stream()
            if coded or (coded is None and not final):
                return
        channels = chunk.channels or self.settings.channels
        rate_hz = self.settings.sample_rate_hz
        if not rate_hz:
            waited = self._held_ns >= (_INFO_WAIT_NS if chunk.raw else _COUNT_WAIT_NS)
            full = held_bytes > MAX_MESSAGE_BYTES or len(held) >= _HOLD_MESSAGES
            if not (waited or final or full):
                return
            width = width_of(self.settings.sample_format) if chunk.raw else 1
            times_ns = [each.stamp_ns or arrival_ns for arrival_ns, each in held]
            counts = [each.values.size / width for _, each in held]
            try:
                rate_hz = counted_rate_hz(times_ns, counts, channels)
            except InputError:
                if full:
                    del held[: len(held) // 2]
                raise
        self._format = Format(rate_hz, channels or 1, self.settings.sample_format)

    def _release(self, arrival_ns: int) -> Sound:
        """Return all the held audio if its format is known, or else an empty Sound."""
        if not self._held or not (self._format or self._mp3):
            return _empty_sound(arrival_ns)
        _, first = self._held[0]
        values = np.concatenate([chunk.values for _, chunk in self._held])
        self._held = []
        if self._format:
            values = unpack(values, self._format.sample_format) if first.raw else values
            channels = first.channels or self._format.channels
            rate_hz = self._format.rate_hz
        elif self._mp3:
            values, rate_hz = self._mp3.decode(values.tobytes())
            channels = values.shape[1]
        if not len(values):
            return _empty_sound(arrival_ns)
        samples = scaled(values, channels, self.settings.channel)
        return _sound(samples, rate_hz, first.stamp_ns, arrival_ns)


def _empty_sound(arrival_ns: int) -> Sound:
    return Sound(np.empty(0, np.float32), SPEECH_RATE_HZ, arrival_ns, stamped=False)


def _sound(samples: Array, rate_hz: int, stamp_ns: int, arrival_ns: int) -> Sound:
    if stamp_ns:
        return Sound(samples, rate_hz, stamp_ns)
    return Sound(samples, rate_hz, arrival_ns - len(samples) * NS // rate_hz, stamped=False)
