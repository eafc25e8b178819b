"""Print each novel sound as it begins and as it ends."""

import rclpy
from diagnostic_msgs.msg import DiagnosticArray


def show(message: DiagnosticArray) -> None:
    event = {pair.key: pair.value for pair in message.status[0].values}
    if event["phase"] == "onset":
        print(f"sound {event['event_id']} begins", flush=True)
    else:
        seconds = (int(event["offset_ns"]) - int(event["onset_ns"])) / 1e9
        print(f"sound {event['event_id']} lasted {seconds:.1f} s", flush=True)


rclpy.init()
node = rclpy.create_node("event_reader")
node.create_subscription(DiagnosticArray, "acoustic_novelty_node/events", show, 100)
rclpy.spin(node)
