"""What a preset provides: a model of one context's normal sound, and a listener that uses it."""

from collections.abc import Sequence
from typing import Any, Protocol

from seq_nodes.health import Health
from seq_nodes.novelty.frontend.features import SILENCE
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.event_log import EventLog
from seq_nodes.streams import Array

DEAD_POWER, DEAD_RATIO = 1e-7, 0.01
"""A microphone is dead under -70 dB of full scale, if that is 20 dB under the site's quiet too."""
QUIET = 0.02
"""The quantile of the power of frames that is a site's quiet."""


def dead_power(quiet_power: float) -> float:
    return max(SILENCE, min(DEAD_POWER, DEAD_RATIO * quiet_power))


class Listener(Protocol):
    """Hears the runs of one context, and writes their events into its logs."""

    def hear(self, block: Block, dead: Array) -> Array:
        """[frame] of SCORE_DTYPE. `dead` marks the frames that have no sound at all."""

    def close(self, reason: str) -> None:
        """End the open events, because the run is over."""

    def health(self) -> Health:
        """`threshold`, `background_shift_db` and `drift`."""


class Normal(Protocol):
    """What normal sound is like in one context."""

    @property
    def vrnn(self) -> dict[str, Array]:
        """The VRNN's layers and the features' norms; empty until it is trained."""

    @property
    def quiet_power(self) -> float: ...

    @property
    def trained_s(self) -> float: ...

    @property
    def calibrated_s(self) -> float: ...

    def listener(self, logs: Sequence[EventLog]) -> Listener:
        """The scores say whether the first log has an event open."""

    def calibrated(self, frames: Array) -> "Normal":
        """Return a copy calibrated on normal frames. Raise InputError for another place."""

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The values and the arrays for a model file."""
