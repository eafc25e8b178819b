"""People tracking from skeletons and acoustic novelty detection, with or without ROS 2."""

__version__ = "0.3.0"
