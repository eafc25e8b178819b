"""The peer of the live nodes: plain rclpy, which publishes each cloud that it receives."""

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2

if __name__ == "__main__":
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("relay")
    publisher = node.create_publisher(PointCloud2, "relay/out", 100)
    node.create_subscription(PointCloud2, "in", publisher.publish, 100)
    rclpy.spin(node)
