"""The recordings and the acceptance benchmark."""

import importlib.util
import os
from pathlib import Path

import numpy as np

SHARED = Path(os.environ.get("SEQ_NODES_SHARED", Path(__file__).parents[3] / "shared"))
DATA = SHARED / "data/skeleton"
HELD_OUT = ("cmu_05", "cmu_29", "cmu_91", "cmu_131")
"""Motion-capture subjects that the shipped model never sees."""

_spec = importlib.util.spec_from_file_location("bench", SHARED / "tools/skeleton_bench.py")
bench = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(bench)


def mocap(*, held_out):
    """Clean clips [frame, 13, 3] at 30 Hz."""
    files = [np.load(path) for path in sorted(DATA.glob("mocap/*.npz"))]
    return [file["joints"] for file in files if (str(file["subject"]) in HELD_OUT) == held_out]
