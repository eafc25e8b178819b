"""Looking up the microphone's position at a given time in /tf."""

from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.node_settings import ListenerFrame, NoveltyNodeSettings
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.ros.support.transforms import listen_to_tf
from seq_nodes.sources.transforms import TransformTree
from seq_nodes.streams import NS, Sound

_ROBOT_FRAME = "base_link"
_SETTLED_NS = NS  # by then, /tf has arrived for a sound


class Locator:
    """Gives the microphone's position in `fixed_frame`. Without that setting, it does nothing."""

    def __init__(self, node: BaseNode) -> None:
        self.fixed_frame = node.settings[ListenerFrame].fixed_frame
        self._node = node
        self._given_frame = node.settings[NoveltyNodeSettings].microphone_frame
        self._frame = self._given_frame or _ROBOT_FRAME
        self._tree = TransformTree()
        self._heard_ns = 0

    def listen(self) -> None:
        if self.fixed_frame:
            listen_to_tf(self._node, self._tree)

    def follow(self, message: Any, sound: Sound) -> None:
        """Store the frame and the time of the latest audio."""
        stated_frame = message.header.frame_id if hasattr(message, "header") else ""
        self._frame = self._given_frame or stated_frame or _ROBOT_FRAME
        self._heard_ns = sound.stamp_ns

    def at(self, stamp_ns: int) -> list[float] | None:
        try:
            return self._position(stamp_ns)
        except InputError:
            return None

    def health(self) -> Health:
        """Warn if an event would get no position now."""
        try:
            if self.fixed_frame and self._heard_ns and not self.at(self._heard_ns):
                self._position(self._heard_ns - _SETTLED_NS)
        except InputError as error:
            return Health.warning(f"events get no position (see microphone_frame): {error}")
        return Health()

    def _position(self, stamp_ns: int) -> list[float]:
        return list(self._tree.lookup(self.fixed_frame, self._frame, stamp_ns)[:3, 3].tolist())
