"""Skeletons in, boxes out. Only `training` and online learning load torch."""

from seq_nodes.tracker.boxes import TRACK_DTYPE
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.settings import TrackerSettings, TrackerTraining
from seq_nodes.tracker.tracker import Tracker

__all__ = ["TRACK_DTYPE", "Tracker", "TrackerModel", "TrackerSettings", "TrackerTraining"]
