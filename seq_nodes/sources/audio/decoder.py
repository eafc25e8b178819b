"""The one decoder for audio, live and recorded: any source in, one float channel out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.settings import Settings, setting
from seq_nodes.sources.audio import mp3
from seq_nodes.sources.audio.pcm import SAMPLE_FORMATS, Format, mono, unpack, width_of
from seq_nodes.sources.point_cloud import CLOUD_TYPE, audio_fields, check_size, read_cloud, stamp_of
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

_PORTAUDIO_FIELDS = {1: "float32", 2: "int32", 8: "int16", 16: "int8", 32: "uint8"}
_USUAL_RATES_HZ = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000, 192000)
_SPEECH_RATE_HZ = 16000
_INFO_WAIT_NS = 6 * NS  # audio_capture repeats its AudioInfo every 5 s
_COUNT_WAIT_NS = 2 * NS
_HOLD_NS, _HOLD_MESSAGES = 8 * NS, 4000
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
        -1, "Channel to listen to, from 0; -1 averages all", -1, MAX_CHANNELS - 1
    )


class _Piece(NamedTuple):
    """A message's interleaved values, or its bytes if `raw`; zeros where it does not say."""

    values: Array
    stamp_ns: int = 0
    rate_hz: int = 0
    channels: int = 0
    raw: bool = False


def info_topic(audio_topic: str, topics: dict[str, str]) -> str | None:
    """The AudioInfo topic that describes `audio_topic`: the one in its namespace."""
    namespace = audio_topic.rpartition("/")[0]
    infos = [name for name, kind in topics.items() if kind == AUDIO_INFO_TYPE]
    own = f"{audio_topic.removesuffix('_stamped')}_info"
    beside = [name for name in infos if name.rpartition("/")[0] == namespace]
    return own if own in infos else beside[0] if len(beside) == 1 else None


class AudioDecoder:
    """Turns the messages of one topic into Sounds.

    Audio whose format is not known yet is held back, and comes out whole once it is.
    """

    def __init__(self, settings: AudioInput) -> None:
        self.settings = settings
        self._format: Format | None = None
        self._mp3: mp3.Mp3Stream | None = None
        self._refusal = ""
        self._described = False  # since the last audio message
        self._held: list[tuple[int, _Piece]] = []
        self._last = (0, 0)  # arrival and size

    def describe(self, info: Any) -> None:
        """Take in an AudioInfo. One that cannot be followed makes `decode` raise."""
        coding = getattr(info, "coding_format", None)
        if coding is None:
            return
        self._format, self._refusal, self._described = None, "", True
        if coding.lower() in ("wave", "wav", "pcm", "raw", ""):
            try:
                name = info.sample_format.upper().replace("_", "") or self.settings.sample_format
                self._format, self._mp3 = Format(info.sample_rate, info.channels, name), None
            except InputError as error:
                self._refusal = str(error)
        elif coding.lower() == "mp3":
            self._mp3 = self._mp3 or mp3.Mp3Stream()
        else:
            self._refusal = f"audio coded as {coding!r} cannot be read; capture with format:=wave"

    def decode(self, message: Any, arrival_ns: int) -> Sound:
        """The Sound may be empty. Raises InputError for a message that must be dropped."""
        try:
            piece = _piece_of(message)
        except (AttributeError, TypeError) as error:
            raise InputError(f"this is no audio message ({error}); check the topic") from error
        check_size(piece.values.nbytes)
        if piece.rate_hz or not piece.values.size:
            stated = Format(piece.rate_hz or _SPEECH_RATE_HZ, piece.channels or 1)
            samples = mono(
                piece.values, stated.channels, self.settings.channel if piece.rate_hz else -1
            )
            return _sound(samples, stated.rate_hz, piece.stamp_ns, arrival_ns)
        self._notice_restart(piece, arrival_ns)
        if self._refusal:
            raise InputError(self._refusal)
        self._held.append((arrival_ns, piece))
        if not (self._format or self._mp3):
            self._identify(final=False)
        return self._release(arrival_ns)

    def finish(self) -> Sound:
        """What is still held at the end of a recording, if its format can be told by now."""
        if self._held and not (self._format or self._mp3):
            self._identify(final=True)
        return self._release(self._last[0])

    def _notice_restart(self, piece: _Piece, arrival_ns: int) -> None:
        """Forget the format when the stream shows that its publisher has changed."""
        paused = abs(arrival_ns - self._last[0]) > _RESTART_NS
        if self._mp3:
            changed = self._mp3.junk_bytes > 4 * mp3.MAX_FRAME_BYTES
        else:
            changed = paused and piece.values.nbytes != self._last[1] and not self._held
            changed |= bool(self._format and piece.raw and mp3.is_whole_frames(piece.values))
        if changed and not self._described:
            self._format, self._mp3, self._refusal = None, None, ""
        if self._held and self._held[-1][1][2:] != piece[2:]:
            self._held.clear()
        self._last, self._described = (arrival_ns, piece.values.nbytes), False

    def _identify(self, final: bool) -> None:
        held, settings = self._held, self.settings
        piece = held[-1][1]
        while len(held) > _HOLD_MESSAGES or (
            len(held) > 3 and abs(held[-1][0] - held[0][0]) > _HOLD_NS
        ):
            del held[0]
        if piece.raw and len(held) <= 64:
            coded = mp3.is_mp3(b"".join(p.values.tobytes() for _, p in held)[: 2**17])
            if coded:
                self._mp3 = mp3.Mp3Stream()
            if coded or (coded is None and not final):
                return
        channels, rate_hz = piece.channels or settings.channels, settings.sample_rate_hz
        if not rate_hz:
            waited = abs(held[-1][0] - held[0][0]) >= (
                _INFO_WAIT_NS if piece.raw else _COUNT_WAIT_NS
            )
            full = sum(p.values.nbytes for _, p in held) > MAX_MESSAGE_BYTES
            if not (waited or final or full or len(held) >= _HOLD_MESSAGES):
                return
            width = width_of(settings.sample_format) if piece.raw else 1
            per_second = _values_per_second(held) / width
            del held[: len(held) // 2 * full]
            rate_hz = _rate_from_count(per_second, channels)
        self._format = Format(rate_hz, channels or 1, settings.sample_format)

    def _release(self, arrival_ns: int) -> Sound:
        held, known = self._held, self._format
        if not held or not (known or self._mp3):
            return Sound(np.empty(0, np.float32), _SPEECH_RATE_HZ, arrival_ns, stamped=False)
        self._held, first = [], held[0][1]
        values = first.values if len(held) == 1 else np.concatenate([p.values for _, p in held])
        if known:
            values = unpack(values, known.sample_format) if first.raw else values
            channels, rate_hz = first.channels or known.channels, known.rate_hz
        elif self._mp3:
            values, rate_hz = self._mp3.decode(values.tobytes())
            if not len(values):
                return self._release(arrival_ns)
            channels = values.shape[1]
        samples = mono(values, channels, self.settings.channel)
        return _sound(samples, rate_hz, first.stamp_ns, arrival_ns)


def _sound(samples: Array, rate_hz: int, stamp_ns: int, arrival_ns: int) -> Sound:
    if stamp_ns:
        return Sound(samples, rate_hz, stamp_ns)
    return Sound(samples, rate_hz, arrival_ns - len(samples) * NS // rate_hz, stamped=False)


def _values_per_second(held: list[tuple[int, _Piece]]) -> float:
    """The median over spans of half the messages, which a burst or a stall does not move."""
    times = np.array([(piece.stamp_ns or arrival) - held[0][0] for arrival, piece in held], float)
    counts = np.cumsum([piece.values.size for _, piece in held])
    half = len(held) // 2
    if not half:
        return 0.0
    spans = np.maximum(times[half:] - times[:-half], 1)
    return float(np.median((counts[half:] - counts[:-half]) * NS / spans))


def _rate_from_count(per_second: float, channels: int) -> int:
    """Without the number of channels, only 16 kHz mono is beyond reasonable doubt."""
    for rate_hz in _USUAL_RATES_HZ if channels else (_SPEECH_RATE_HZ,):
        tolerance = 0.1 if rate_hz == _SPEECH_RATE_HZ else 0.03
        if abs(per_second / (channels or 1) / rate_hz - 1) < tolerance:
            return rate_hz
    raise InputError(
        f"the audio does not state its format and brings about {per_second:.0f} samples a second;"
        " set sample_rate_hz and channels"
    )


def _piece_of(message: Any) -> _Piece:
    """Choose the reader by the fields present: two packages share the name audio_common_msgs."""
    if hasattr(message, "point_step"):
        return _cloud(message)
    if hasattr(message, "layout"):
        sizes = [dimension.size for dimension in message.layout.dim]
        values = np.asarray(message.data)[message.layout.data_offset :]
        if len(sizes) != 2 or not values.size:
            return _Piece(values)
        # ros2_whisper's first size is sometimes the total, so only the channel count is used.
        planar = "chan" in message.layout.dim[0].label.lower() or sizes[0] < sizes[1] > MAX_CHANNELS
        channels = sizes[0] if planar else sizes[1]
        if not channels or values.size % channels:
            raise InputError(f"{values.size} samples do not fill the array's layout; it is cut off")
        return _Piece(values.reshape(channels, -1).T.ravel() if planar else values, 0, 0, channels)
    stamp_ns = stamp_of(message.header) if hasattr(message, "header") else 0
    audio = getattr(message, "audio", message)
    if not hasattr(audio, "info"):
        return _Piece(np.frombuffer(audio.data, np.uint8), stamp_ns, raw=True)
    info = audio.info
    if info.format not in _PORTAUDIO_FIELDS:
        raise InputError(
            f"PortAudio format {info.format} is unknown; capture with format 8 (int16)"
        )
    kind = _PORTAUDIO_FIELDS[info.format]
    Format(info.rate, info.channels)
    values = np.asarray(getattr(audio.audio_data, f"{kind}_data"), kind)
    return _Piece(values, stamp_ns, info.rate, info.channels)


def _cloud(message: Any) -> _Piece:
    cloud = read_cloud(message)
    names, rate_hz = audio_fields(cloud.dtype.names or ())
    columns = [cloud[name] for name in names]
    if not columns or any(column.dtype != columns[0].dtype for column in columns[1:]):
        raise InputError(
            "an audio cloud needs fields of one type, named like channel_0_at_16000_hz;"
            " check the topic"
        )
    stated = Format(rate_hz, len(columns))
    values = columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
    return _Piece(values, stamp_of(message.header), stated.rate_hz, stated.channels)
