"""Accuracy floors on real scans, a little under the figures in docs/results.md."""

import pytest

from benchmarks.data import data_path
from benchmarks.lidar import data, real
from benchmarks.scoring import lidar as scoring
from benchmarks.scoring import scans
from seq_nodes.errors import InputError
from seq_nodes.lidar import Extractor


def require(name):
    try:
        data_path(name)
    except InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(("name", "f1", "ids"), [("lab_one", 98, 1), ("yard", 92, 4)])
def test_people_are_tracked_in_real_recordings(name, f1, ids):
    require(f"lidar/{name}")
    truth, discs = data.labels(name)
    score = scoring.score(truth, real.boxes(Extractor(), data.scans(name)), discs)
    assert score["f1"] > f1
    assert score["ids"] <= ids


def test_people_are_found_in_single_street_scans():
    require("scans")
    assert scans.people(scans.read("scans"))["f1"] > 85


def test_joints_are_near_those_of_a_kinect():
    require("bodies")
    for score in scans.joints(scans.read("bodies")).values():
        assert score["found"] > 95
        assert score["cm"] < 11
