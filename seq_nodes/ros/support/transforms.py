"""A node's use of /tf: listening, holding messages for their transform, and adding frames."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3

from seq_nodes.ros.messages.definitions import installed_class
from seq_nodes.ros.node_settings import Wiring
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import LATCHED, TICK_S, BaseNode
from seq_nodes.sources.transforms import TF_TYPE, WAIT_NS, TransformTree


def listen_to_tf(
    node: BaseNode, tree: TransformTree, then: Callable[[], None] = lambda: None
) -> Input:
    """Add /tf_static and /tf to `tree`, and call `then` after each message.

    Return the input of /tf. The caller may pause it, since a fast /tf costs much CPU.
    """

    def add(static: bool, message: Any, arrival_ns: int) -> None:
        tree.add(message, static, arrival_ns)
        then()

    node.subscribe("/tf_static", [TF_TYPE], partial(add, True))
    return node.subscribe("/tf", [TF_TYPE], partial(add, False))


class _Held(NamedTuple):
    message: Any
    arrival_ns: int
    deadline_ns: int


class TransformGate:
    """Calls `handle(message, arrival_ns, topic)` once the decoder has the transform that it needs.

    A message waits for WAIT_NS at most, and delays only its own topic. In a replay, that time is
    measured on the recording's clock, so that the playback rate does not change the result.
    """

    def __init__(
        self,
        node: BaseNode,
        decoder: Any,
        handle: Callable[[Any, int, str], None],
        needed: bool,
        first_wait_ns: int = WAIT_NS,
    ) -> None:
        """/tf is paused until a message has to wait, unless it is known to be `needed`.

        Live, the first messages wait for up to `first_wait_ns`, while publishers are discovered.
        """
        self.needed = needed or node.settings[Wiring].replay
        self.tf: Input | None = None
        """The input of /tf. Without tf2_msgs, it is created only when a message has to wait."""
        self._node = node
        self._decoder = decoder
        self._handle = handle
        self._replay = node.settings[Wiring].replay
        self._held: dict[str, deque[_Held]] = defaultdict(deque)
        self._arrival_ns = 0
        self._first_wait_ns = WAIT_NS if self._replay else first_wait_ns
        self._first_deadline_ns: int | None = None
        if installed_class(TF_TYPE):
            self._listen()
        node.every(TICK_S, self._release)
        node.scope.callback(self._release, waiting=False)

    def receive(self, topic: str, message: Any, arrival_ns: int) -> None:
        self._arrival_ns = arrival_ns
        now_ns = self._now_ns()
        self._first_deadline_ns = self._first_deadline_ns or now_ns + self._first_wait_ns
        deadline_ns = max(now_ns + WAIT_NS, 0 if self._replay else self._first_deadline_ns)
        self._held[topic].append(_Held(message, arrival_ns, deadline_ns))
        self._release()
        if self._held[topic]:
            self.needed = True
            self._listen()

    def _now_ns(self) -> int:
        return self._arrival_ns if self._replay else time.monotonic_ns()

    def _listen(self) -> None:
        self.tf = self.tf or listen_to_tf(self._node, self._decoder.transforms, self._release)
        self.tf.paused = not self.needed

    def _release(self, waiting: bool = True) -> None:
        for topic, queue in self._held.items():
            while queue and not (waiting and self._must_wait(queue[0], topic)):
                message, arrival_ns, _ = queue.popleft()
                with self._node.diagnostics.dropping():
                    self._handle(message, arrival_ns, topic)

    def _must_wait(self, held: _Held, topic: str) -> bool:
        left_ns = held.deadline_ns - self._now_ns()
        in_time = 0 < left_ns <= self._first_wait_ns  # a bag's time may go back
        try:
            return in_time and self._decoder.awaits_tf(held.message, held.arrival_ns, topic)
        except Exception:  # the message is malformed, which decoding will report
            return False


class StaticFrames:
    """Publishes the frames that a node adds on /tf_static. Without tf2_msgs, it does nothing."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._kind = installed_class(TF_TYPE)
        self._publisher = node.advertise(self._kind, "/tf_static", LATCHED) if self._kind else None
        self._links: dict[str, tuple[str, tuple[float, ...], tuple[float, ...]]] = {}

    def place(
        self,
        parent: str,
        child: str,
        xyz: Sequence[float] = (0, 0, 0),
        quaternion_xyzw: Sequence[float] = (0, 0, 0, 1),
    ) -> None:
        """Publish the pose of `child` in `parent`, if it has changed."""
        link = (parent, tuple(map(float, xyz)), tuple(map(float, quaternion_xyzw)))
        if self._publisher and parent not in ("", child) and self._links.get(child) != link:
            self._links[child] = link
            self._publisher.publish(self._kind(transforms=list(map(self._stamped, self._links))))

    def _stamped(self, child: str) -> TransformStamped:
        parent, (x, y, z), (qx, qy, qz, qw) = self._links[child]
        stamped = TransformStamped(child_frame_id=child)
        stamped.header.frame_id = parent
        stamped.header.stamp = self._node.get_clock().now().to_msg()
        stamped.transform.translation = Vector3(x=x, y=y, z=z)
        stamped.transform.rotation = Quaternion(x=qx, y=qy, z=qz, w=qw)
        return stamped
