"""Samples in, scores and events out. Only `seq_nodes.novelty.learning.train` imports torch."""

from seq_nodes.novelty.detector import SCORE_DTYPE, Detection, Detector, sweep
from seq_nodes.novelty.model import NoveltyModel, calibrate
from seq_nodes.novelty.scoring.events import Event
from seq_nodes.novelty.settings import DetectorSettings, NoveltyTraining, SiteSettings
from seq_nodes.novelty.site import SiteDetector

__all__ = [
    "SCORE_DTYPE",
    "Detection",
    "Detector",
    "DetectorSettings",
    "Event",
    "NoveltyModel",
    "NoveltyTraining",
    "SiteDetector",
    "SiteSettings",
    "calibrate",
    "sweep",
]
