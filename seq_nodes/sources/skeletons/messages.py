"""Choosing a message's reader by its fields, because packages get renamed and forked."""

from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.sources.settings import METRES, SkeletonInput
from seq_nodes.sources.skeletons import driver_messages, standard_messages
from seq_nodes.sources.skeletons.layout_choice import LayoutChoice
from seq_nodes.sources.skeletons.sighting import Sighting


def holds_boxes(message: Any) -> bool:
    """Whether a message with `detections` is a Detection3DArray, and not one of yolo_ros."""
    return type(message).__name__.endswith("Detection3DArray")


def origin_of(message: Any) -> tuple[int, str]:
    """Return the stamp and the frame of a message's people, or 0 and "" if it has none."""
    if hasattr(message, "markers"):
        message = next(iter(driver_messages.azure_joints(message.markers[:100])), None)
    if not hasattr(message, "header"):
        return 0, ""
    frame_id = message.header.frame_id
    if hasattr(message, "detections") and not holds_boxes(message):
        bodies = driver_messages.yolo_bodies(message)
        frame_id = bodies[0].keypoints3d.frame_id if bodies else ""
    return stamp_of(message.header), frame_id


class MessageReader:
    """Reads the people in one sensor's messages."""

    def __init__(self, settings: SkeletonInput) -> None:
        self._layouts = LayoutChoice(settings.joint_layout, METRES[settings.length_unit])
        self._boxes = driver_messages.BoxReader(settings.person_classes)

    def health(self) -> Health:
        return self._layouts.health() + self._boxes.health()

    @np.errstate(all="ignore")
    def read(self, message: Any, arrival_ns: int) -> Sighting:
        """Return the people, without the message's stamp and frame."""
        self._layouts.advance(arrival_ns)
        if hasattr(message, "point_step"):
            return standard_messages.from_cloud(message, self._layouts)
        if hasattr(message, "poses"):
            return standard_messages.from_poses(message, self._layouts)
        if hasattr(message, "layout"):
            return standard_messages.from_array(message, self._layouts)
        if hasattr(message, "objects"):
            return driver_messages.from_zed(message)
        if hasattr(message, "markers"):
            return driver_messages.from_azure(message)
        if holds_boxes(message):
            return self._boxes.read(message)
        if hasattr(message, "detections"):
            return driver_messages.from_yolo(message)
        raise InputError(f"{type(message).__name__} holds no skeletons; choose another topic")
