"""RViz's fixed frame. It lies on the floor among the people, so one view fits every site."""

import numpy as np

from seq_nodes.ros.support.transforms import StaticFrames
from seq_nodes.streams import Array

_AVERAGED_FRAMES = 100
_TOLERANCE_M = (4.0, 4.0, 0.1)
"""The frame moves only when the people are further away than this, because the view then jumps."""


class ViewFrame:
    """Publishes the frame `name`, if that is not empty. It starts at the origin of the boxes."""

    def __init__(self, frames: StaticFrames, name: str) -> None:
        self._frames = frames
        self._name = name
        self._start("")

    def _start(self, frame_id: str) -> None:
        self._frame_id = frame_id
        self._count = 0
        self._mean = np.zeros(3)
        self._place = np.zeros(3)

    def follow(self, frame_id: str, tracks: Array) -> None:
        if not self._name:
            return
        if frame_id != self._frame_id:
            self._start(frame_id)
        if len(tracks):
            x, y, z = (np.sort(tracks[axis]) for axis in "xyz")
            middle = np.array([(x[0] + x[-1]) / 2, (y[0] + y[-1]) / 2, z[len(z) // 2]])
            self._count = min(self._count + 1, _AVERAGED_FRAMES)
            self._mean += (middle - self._mean) / self._count
            far = np.abs(self._mean - self._place) > _TOLERANCE_M
            whole_metres = [*self._mean[:2].round(), self._mean[2]]  # for the grid's lines
            self._place = np.where(far | (self._count == 1), whole_metres, self._place)
        self._frames.place(frame_id, self._name, self._place.tolist())
