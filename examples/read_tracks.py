"""Print each person's place and velocity."""

from contextlib import suppress

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2

try:
    from sensor_msgs_py.point_cloud2 import read_points
except ImportError:  # on the rclpy wheels
    from pointcloud2 import read_points


def show(cloud: PointCloud2) -> None:
    for person in read_points(cloud):
        x, y, vx, vy = (person[name] for name in ("x", "y", "vx", "vy"))
        print(f"{person['id']}: at {x:.2f} {y:.2f} m, moving {vx:.2f} {vy:.2f} m/s", flush=True)


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own can hang at exit
node = rclpy.create_node("track_reader")
node.create_subscription(PointCloud2, "skeleton_tracker_node/tracks", show, 10)
with suppress(KeyboardInterrupt):
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
