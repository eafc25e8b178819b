"""Lower Nav2's speed limit near people, and while it is not known where they are.

Run the tracker with fixed_frame:=odom. /tf must have the transform from there to the robot's base.
"""

import time
from contextlib import suppress

import numpy as np
import rclpy
from nav2_msgs.msg import SpeedLimit
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from seq_nodes.sources.point_cloud import read_cloud

DISTANCES_M = 1.0, 3.0
PERCENTS = 20.0, 100.0  # never 0, which Nav2 takes for no limit
STALE_S = 0.5
robot: dict[str, tuple[float, float, float]] = {}  # by frame: x, y and when they came
limit = {"percent": PERCENTS[0], "time": 0.0}


def locate(message: TFMessage) -> None:
    for step in message.transforms:
        if step.child_frame_id in ("base_link", "base_footprint"):
            place = step.transform.translation
            robot[step.header.frame_id] = place.x, place.y, time.monotonic()


def measure(cloud: PointCloud2) -> None:
    """The obstacles cover each person and their path for one second. They pause on a fault."""
    if cloud.header.frame_id in robot:
        x, y, located_at = robot[cloud.header.frame_id]
        points = read_cloud(cloud)
        nearest_m = np.hypot(points["x"] - x, points["y"] - y).min() if len(points) else np.inf
        limit.update(percent=float(np.interp(nearest_m, DISTANCES_M, PERCENTS)), time=located_at)


def publish() -> None:
    percent = limit["percent"] if time.monotonic() - limit["time"] < STALE_S else PERCENTS[0]
    publisher.publish(SpeedLimit(percentage=True, speed_limit=percent))


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own can hang at exit
node = rclpy.create_node("speed_limiter")
publisher = node.create_publisher(SpeedLimit, "speed_limit", 10)
node.create_subscription(TFMessage, "/tf", locate, 100)
node.create_subscription(PointCloud2, "skeleton_tracker_node/obstacles", measure, 1)
node.create_timer(0.1, publish)
with suppress(KeyboardInterrupt):
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
