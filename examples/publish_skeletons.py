"""Publish one person who walks along x, in the tracker's native form."""

from contextlib import suppress

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

try:
    from sensor_msgs_py.point_cloud2 import create_cloud
except ImportError:  # on the rclpy wheels
    from seq_nodes.ros.clouds import create_cloud

# The head, then the left and right shoulder, elbow, wrist, hip, knee and ankle, as (y, z).
PAIRS = [(0.2, 1.45), (0.25, 1.15), (0.25, 0.9), (0.1, 0.95), (0.1, 0.5), (0.1, 0.08)]
BODY = [(0.0, 1.65)] + [(side * y, z) for y, z in PAIRS for side in (1, -1)]
FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]

rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own can hang at exit
node = rclpy.create_node("walker")
publisher = node.create_publisher(PointCloud2, "skeletons", 10)
start = node.get_clock().now()


def publish() -> None:
    now = node.get_clock().now()
    x = 0.5 * (now - start).nanoseconds / 1e9
    joints = [(x, 2.0 + y, z) for y, z in BODY]  # 13 more rows for each further person
    header = Header(stamp=now.to_msg(), frame_id="map")
    publisher.publish(create_cloud(header, FIELDS, joints))


node.create_timer(1 / 15, publish)
with suppress(KeyboardInterrupt):
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
