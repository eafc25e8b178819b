"""Samples in, scores and events out. Only training imports torch."""

from seq_nodes.novelty.detector import Detector, sweep
from seq_nodes.novelty.events import (
    MAX_ACCEPTED,
    SCORE_DTYPE,
    SOUND_NAMES,
    URGENT_NAMES,
    AcceptedSound,
    Detection,
    Event,
)
from seq_nodes.novelty.frontend.stream import MAX_CONTEXT_CHARS, MAX_CONTEXTS, Context, Heard, Mute
from seq_nodes.novelty.learning.corrections import accept, calibrate
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.settings import DetectorSettings, NoveltyTraining, SiteSettings
from seq_nodes.novelty.site import SiteDetector

__all__ = [
    "MAX_ACCEPTED",
    "MAX_CONTEXTS",
    "MAX_CONTEXT_CHARS",
    "SCORE_DTYPE",
    "SOUND_NAMES",
    "URGENT_NAMES",
    "AcceptedSound",
    "Context",
    "Detection",
    "Detector",
    "DetectorSettings",
    "Event",
    "Heard",
    "Mute",
    "NoveltyModel",
    "NoveltyTraining",
    "SiteDetector",
    "SiteSettings",
    "accept",
    "calibrate",
    "sweep",
]
