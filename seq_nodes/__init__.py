"""People tracking from skeletons and acoustic novelty detection, with or without ROS 2."""
