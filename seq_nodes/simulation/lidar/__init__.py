"""A Lidar simulator: bodies and furniture of simple shapes, and sensors that cast rays at them."""

from seq_nodes.simulation.lidar.sensors import Sensor
from seq_nodes.simulation.lidar.walk import scan_scene

__all__ = ["Sensor", "scan_scene"]
