import subprocess
import sys
from pathlib import Path

import pytest
from tracker.scenes import ids_in, play

from seq_nodes.tracker import Tracker, TrackerModel
from seq_nodes.tracker.association.reidentification import Reidentifier
from seq_nodes.tracker.model import SHIPPED
from seq_nodes.tracker.perceptron import Perceptron


def test_one_command_makes_every_shipped_file(shared, tmp_path, monkeypatch):
    pytest.importorskip("pytorch_optimizer")
    monkeypatch.setenv("SEQ_NODES_DATA", str(shared / "data"))
    words = ["--out", str(tmp_path), "--effort", "0.001"]
    command = [sys.executable, "-m", "recipes.tracker", *words]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    assert {p.name for p in tmp_path.glob("*.npz")} == {p.name for p in SHIPPED.iterdir()}
    tracker = Tracker(
        TrackerModel.load(tmp_path / "policy.npz"),
        reidentifier=Reidentifier.load(tmp_path),
        predictor=Perceptron.load(tmp_path / "paths.npz"),
    )
    assert ids_in(play(tracker, lambda t: [(0, 0)], 1))
    assert len(tracker.paths())
