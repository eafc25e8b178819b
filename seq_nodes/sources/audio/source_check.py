"""Detecting that two microphones share an audio topic."""

from collections.abc import Hashable

from seq_nodes.errors import SetupError
from seq_nodes.sources.alternation import Alternation
from seq_nodes.sources.clock import ClockCheck
from seq_nodes.streams import NS, Sound

_ADVICE = "give each microphone its own topic"
_WINDOW_NS = 3 * NS
_MAX_SURPLUS = 1.6  # seconds of audio for each second of the stamps


class SourceCheck:
    """Detects two microphones by alternating formats, frames or clocks, or by too many samples."""

    def __init__(self) -> None:
        self._clocks = ClockCheck()
        self._latest: Hashable = None
        self._earlier: Hashable = None
        self._alternation = Alternation()
        self._window_start_ns = 0
        self._window_audio_ns = 0
        self._last_stamp_ns = 0
        self._surplus = 0.0

    def check(self, sound: Sound, signature: Hashable, arrival_ns: int) -> None:
        """Raise SetupError while two sources send. `signature` holds the frame and the format."""
        returned = signature == self._earlier
        if signature != self._latest:
            self._earlier, self._latest = self._latest, signature
        if self._alternation.update(returned, arrival_ns):
            raise SetupError(f"audio of two formats or frames alternates on the topic; {_ADVICE}")
        if sound.stamped:
            self._clocks.check(sound.stamp_ns, arrival_ns)
            self._check_amount(sound)

    def _check_amount(self, sound: Sound) -> None:
        span_ns = sound.stamp_ns - self._window_start_ns
        rewound = sound.stamp_ns < self._last_stamp_ns - NS // 2
        self._last_stamp_ns = sound.stamp_ns
        if rewound or span_ns >= _WINDOW_NS:
            self._surplus = 0 if rewound else self._window_audio_ns / span_ns
            self._window_start_ns = sound.stamp_ns
            self._window_audio_ns = 0
        self._window_audio_ns += len(sound.samples) * NS // sound.rate_hz
        if self._surplus > _MAX_SURPLUS:
            raise SetupError(
                f"each second of the stamps brings {self._surplus:.1f} s of audio; {_ADVICE},"
                " or correct the rate and channels that the source states"
            )
