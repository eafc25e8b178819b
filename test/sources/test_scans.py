import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import messages as m

from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import kinds_in, read_scans
from seq_nodes.sources.point_cloud import cloud_kind
from seq_nodes.sources.scans import ScanDecoder
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import NS

POINTS = np.random.default_rng(0).uniform(-9, 9, (64, 3)).astype("f4")
POINTS[5], POINTS[9] = np.nan, 0
# Each driver's point_step, and its fields after x, y and z with their types and offsets.
DRIVERS = {
    "velodyne": (22, {"intensity": ("f4", 12), "ring": ("u2", 16), "time": ("f4", 18)}),
    "ouster": (48, {"intensity": ("f4", 16), "t": ("u4", 20), "reflectivity": ("u2", 24),
                    "ring": ("u2", 26), "ambient": ("u2", 28), "range": ("u4", 32)}),
    "hesai": (26, {"intensity": ("f4", 12), "ring": ("u2", 16), "timestamp": ("f8", 18)}),
    "livox": (26, {"intensity": ("f4", 12), "tag": ("u1", 16), "line": ("u1", 17),
                   "timestamp": ("f8", 18)}),
    "realsense": (20, {"rgb": ("f4", 16)}),
}  # fmt: skip


def rows_of(driver, points=POINTS):
    step, extra = DRIVERS[driver]
    fields = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8), **extra}
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": step}
    rows = np.ones(len(points), np.dtype(layout))
    rows["x"], rows["y"], rows["z"] = points.T
    return rows


def decode(message, **settings):
    return ScanDecoder(SkeletonInput(**settings)).decode(message, 5)


@given(st.sampled_from(list(DRIVERS)), st.sampled_from([1, 4, 16]), st.integers(0, 9))
def test_each_drivers_cloud_organised_or_not_and_padded(driver, height, padding):
    rows = rows_of(driver)
    data = np.pad(rows.view("u1").reshape(height, -1), ((0, 0), (0, padding)))
    shape = {"height": height, "width": 64 // height, "row_step": data.shape[1] * bool(padding)}
    message = m.cloud(rows, NS, "lidar", data=data.ravel(), **shape)
    scan = decode(message)
    np.testing.assert_array_equal(scan.points, POINTS)
    assert (scan.stamp_ns, scan.frame_id, scan.pose) == (NS, "lidar", None)
    assert cloud_kind(message) == "scans"


def test_pcls_repeated_padding_fields_and_livoxs_own_message():
    message = m.cloud(rows_of("ouster"))
    message.fields[3].name = message.fields[4].name = "_"
    np.testing.assert_array_equal(decode(message).points, POINTS)
    points = [m.xyz(point) for point in POINTS]
    custom = m.make("livox_ros_driver2/msg/CustomMsg", header=m.header(), points=points)
    np.testing.assert_array_equal(decode(custom).points, POINTS)


@pytest.mark.parametrize(("driver", "count"), [("ouster", 128 * 4096), ("realsense", 1920 * 1080)])
def test_the_largest_real_clouds_are_within_the_limit(driver, count):
    assert len(decode(m.cloud(np.zeros(count, rows_of(driver).dtype))).points) == count


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (m.cloud(rows_of("hesai")[:0]), "no points"),
        (m.cloud(rows_of("hesai"), width=65), "cut off"),
        (m.cloud(rows_of("hesai"), width=10**7), "over the limit of 2500000"),
        (m.cloud(m.table(range=POINTS[:, 0])), "need x, y and z"),
        (m.numbered_cloud(m.walk(1)[0][0]), "skeleton_topic"),
        (m.make("std_msgs/msg/String"), "no scan"),
    ],
)
def test_a_bad_scan_is_refused_with_its_cause(message, words):
    with pytest.raises(InputError, match=words):
        decode(message)


def test_a_depth_cameras_pose_turns_its_axes():
    scan = decode(m.cloud(rows_of("realsense"), NS, "depth_optical_frame"))
    assert scan.frame_id == "depth_optical_frame_upright"
    np.testing.assert_allclose(scan.pose[:3, :3] @ [1, 2, 3], [3, -1, -2], atol=1e-9)


def test_a_bags_scans_get_the_pose_of_their_stamp(tmp_path):
    records = [("/tf_static", 1, m.transform("base_link", "lidar", (0, 0, 1)))]
    for step in range(1, 21):
        time_ns = step * NS // 10
        move = m.transform("odom", "base_link", (step / 10, 0, 0), stamp_ns=time_ns)
        records.append(("/tf", time_ns + NS // 10, move))
        rows = rows_of("velodyne")[: 0 if step == 7 else None]
        stamp_ns = time_ns - NS // 20
        records.append(("/points", time_ns, m.cloud(rows, stamp_ns, "lidar")))
    bag = m.write_bag(tmp_path / "bag", records)
    assert kinds_in(bag) == {"scans"}
    notes = []
    scans = list(read_scans(bag, SkeletonInput(fixed_frame="odom"), note=notes.append))
    assert (len(scans), scans[0].frame_id) == (19, "odom")
    for scan in scans:
        np.testing.assert_allclose(scan.pose[:3, 3], [scan.stamp_ns / NS, 0, 1], atol=1e-6)
    assert ["dropped 1 messages: a scan has no points" in note for note in notes] == [True]
    list(read_scans(bag, SkeletonInput(), note=notes.append))
    assert "set fixed_frame to odom" in notes[1]
