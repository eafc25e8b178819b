"""Raw scans in, skeletons out. Only `learning` imports torch."""

from seq_nodes.lidar.detection import detect
from seq_nodes.lidar.extractor import Extractor
from seq_nodes.lidar.rejections import LAG_SCANS
from seq_nodes.lidar.settings import LidarSettings

__all__ = ["LAG_SCANS", "Extractor", "LidarSettings", "detect"]
