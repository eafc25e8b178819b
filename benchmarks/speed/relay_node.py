"""The peer of the live nodes: plain rclpy that passes a cloud on, perhaps with torch imported."""

import sys
from importlib import import_module

import rclpy
from sensor_msgs.msg import PointCloud2

if __name__ == "__main__":
    if "torch" in sys.argv:
        import_module("torch")
    rclpy.init()
    node = rclpy.create_node("relay")
    publisher = node.create_publisher(PointCloud2, "relay/out", 100)
    node.create_subscription(PointCloud2, "in", publisher.publish, 100)
    rclpy.spin(node)
