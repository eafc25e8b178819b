"""The verbs on bags of raw scans."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from recordings import messages as m

from seq_nodes.cli.main import main
from seq_nodes.simulation.lidar import scan_scene
from seq_nodes.simulation.lidar.walk import DEMO_SENSOR
from seq_nodes.tracker import TrackerModel


def scan_bag(path, scene):
    records = []
    for scan, _ in scene:
        x, y, z = scan.points.T
        at = m.START_NS + scan.stamp_ns
        records.append(("/points", at, m.cloud(m.table(x=x, y=y, z=z), at, "lidar")))
    return m.write_bag(path, records)


@pytest.fixture(scope="module")
def scene():
    return list(scan_scene(2, 1, seed=1))


@pytest.fixture(autouse=True)
def bag(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    scan_bag(Path("bag"), scene)


def command(line):
    main(line.split())


def boxes(name):
    with open(name, newline="") as file:
        return np.array([(row["x"], row["y"]) for row in csv.DictReader(file)], float)


def test_extract_finds_the_walker_and_the_same_on_any_number_of_cores(scene):
    command("extract bag --out one.npz --jobs 1")
    command("extract bag --out three.npz --jobs 3")
    one, three = np.load("one.npz"), np.load("three.npz")
    np.testing.assert_array_equal(one["joints"], three["joints"])
    assert one["t"] - m.START_NS / 1e9 == pytest.approx(np.arange(20) / 10, abs=1e-5)
    errors = np.linalg.norm(one["joints"][-1, ..., :2].mean(axis=1) - scene[-1][1][0, 2:], axis=1)
    assert np.nanmin(errors) < 0.3


def test_extract_replaces_its_own_output_and_no_recording():
    command("extract bag --out own.npz --jobs 1")
    command("extract bag --out own.npz --jobs 1")
    np.savez("mine.npz", **np.load("own.npz"))
    with pytest.raises(SystemExit, match="would be lost"):
        command("extract bag --out mine.npz")


@pytest.mark.parametrize("pitch_deg", [0, 25])
def test_tracking_the_bag_equals_tracking_what_was_extracted(pitch_deg):
    sensor = replace(DEMO_SENSOR, pitch_deg=pitch_deg, elevations_deg=(-30, 40), lines=32)
    scan_bag(Path("mounted"), scan_scene(1.2, 1, seed=1, sensor=sensor))
    command("extract mounted --out skeletons.npz --jobs 1")
    command("track skeletons.npz --out file.csv")
    command("track mounted --out bag.csv --jobs 1")
    assert len(boxes("bag.csv")) > 5
    np.testing.assert_allclose(boxes("bag.csv"), boxes("file.csv"), atol=0.005)


def test_evaluate_doctor_and_train_take_scans(scene, capsys):
    truth = np.concatenate([rows for _, rows in scene])
    np.savetxt("truth.csv", truth, "%.3f,%d,%.3f,%.3f", header="t,id,x,y", comments="")
    command("evaluate bag --labels truth.csv --json report.json --jobs 1")
    (section,) = json.loads(Path("report.json").read_text())["sections"]
    assert section["methods"]["seq_nodes"]["misses"] < 10
    command("doctor bag")
    output = capsys.readouterr().out
    assert "m under the sensor" in output
    assert "play:=bag lidar_topic:=/points" in output
    command("train tracker bag --out mine.npz --preset paper --updates 2 --jobs 1")
    assert TrackerModel.load("mine.npz").preset == "paper"
