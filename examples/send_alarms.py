"""Post each alarm, and its end, to a webhook as JSON: python send_alarms.py URL"""

import json
import sys
from collections import deque
from contextlib import suppress
from http.client import HTTPException
from urllib.request import Request, urlopen

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions

if len(sys.argv) < 2 or not sys.argv[1].startswith(("http://", "https://")):
    sys.exit(__doc__)
unsent: deque[dict[str, str]] = deque()


def receive(message: DiagnosticArray) -> None:
    event = {pair.key: pair.value for pair in message.status[0].values if pair.key != "joints"}
    if event["event"] in ("fall", "down", "lost", "found", "up", "cleared"):
        unsent.append(event)


def send() -> None:
    """Post the events in order. One that fails is kept, and tried again."""
    try:
        while unsent:
            body = json.dumps(unsent[0]).encode()
            urlopen(
                Request(sys.argv[1], body, {"Content-Type": "application/json"}), timeout=5
            ).close()
            print(f"sent {unsent.popleft()['event']}", flush=True)
    except (OSError, HTTPException) as error:
        print(f"{len(unsent)} not sent yet: {error}", file=sys.stderr, flush=True)


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own can hang at exit
node = rclpy.create_node("alarm_sender")
node.create_subscription(DiagnosticArray, "skeleton_tracker_node/events", receive, 1000)
node.create_timer(0.5, send)
with suppress(KeyboardInterrupt):
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
