"""Skeletons in, boxes out. Only `training` and online learning load torch."""

from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.settings import TrackerSettings, TrackerTraining
from seq_nodes.tracker.tracker import Tracker
from seq_nodes.tracker.tracks import TRACK_DTYPE

__all__ = ["TRACK_DTYPE", "Tracker", "TrackerModel", "TrackerSettings", "TrackerTraining"]
