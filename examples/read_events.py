"""Print each novel sound as it begins and as it ends."""

from contextlib import suppress

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions


def show(message: DiagnosticArray) -> None:
    event = {pair.key: pair.value for pair in message.status[0].values}
    if event["phase"] == "onset":
        print(f"sound {event['event_id']} begins", flush=True)
    else:
        seconds = (int(event["offset_ns"]) - int(event["onset_ns"])) / 1e9
        print(f"sound {event['event_id']} lasted {seconds:.1f} s", flush=True)


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own can hang at exit
node = rclpy.create_node("event_reader")
node.create_subscription(DiagnosticArray, "acoustic_novelty_node/events", show, 100)
with suppress(KeyboardInterrupt):
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
