"""The real recordings, in the folder that the shared `tools/unpack.py` has made."""

from seq_nodes.recordings.inputs import read_scans
from seq_nodes.sources.skeletons.decoder import SkeletonInput

LABELLED = "lab_one", "lab_two", "yard"


def scans(unpacked, name):
    return list(read_scans(unpacked / "lidar" / name, SkeletonInput()))
