from array import array

import numpy as np
import psutil
import pytest
from live import CAN_STALL, LIDAR, START_NS, TRACKER, await_delivery, needs_types, rows
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image

from seq_nodes.lidar import Extractor
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.recordings.inputs import read_scans
from seq_nodes.ros.clouds import header_at, points_cloud, table_cloud
from seq_nodes.ros.support.node import LATCHED
from seq_nodes.ros.support.transport import buffer_bytes
from seq_nodes.simulation.lidar import Sensor, scan_scene
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import NS, Scan
from seq_nodes.tracker import Tracker


@pytest.fixture(scope="module")
def scans():
    return [Scan(s.points, START_NS + s.stamp_ns, "lidar") for s, _ in scan_scene(1.5, 2, seed=3)]


def cloud_of(scan):
    return points_cloud(scan.points, scan.stamp_ns, scan.frame_id)


def connect(graph, *ros_words, qos=100, **parameters):
    node = graph.start(LIDAR, *ros_words, **parameters)
    found = graph.listen("skeletons")
    return node, graph.publisher("points", qos=qos), found


def one_by_one(graph, publisher, clouds, found):
    for count, cloud in enumerate(clouds, len(found) + 1):
        publisher.publish(cloud)
        graph.until(lambda count=count: len(found) == count)


def test_the_node_gives_the_extractors_skeletons_and_counts_bad_scans(graph, scans):
    node, publisher, found = connect(graph)
    cut = cloud_of(scans[0])
    cut.data = array("B", bytes(100))
    for bad in (cut, *(points_cloud(np.full((n, 3), np.nan), START_NS, "lidar") for n in (0, 999))):
        publisher.publish(bad)
    graph.health(LIDAR, lambda h: h["dropped"] == "3")
    one_by_one(graph, publisher, map(cloud_of, scans), found)

    extractor = Extractor()
    expected = [extractor.update(scan) for scan in scans]
    assert [stamp_of(cloud.header) for cloud in found] == [scan.stamp_ns for scan in scans]
    assert {cloud.header.frame_id for cloud in found} == {"lidar"}
    joints = rows(found)
    assert len(joints) >= 13 * len(scans)
    np.testing.assert_allclose(joints["z"], np.vstack([s.joints for s in expected])[..., 2].ravel())
    np.testing.assert_allclose(
        joints["confidence"], np.vstack([s.confidence for s in expected]).ravel(), atol=1e-6
    )
    health = graph.health(LIDAR, lambda h: h["received"] == str(len(scans) + 3))
    assert int(health["dropped"]) + int(health["skipped"]) == 3
    assert "torch" not in "".join(m.path for m in psutil.Process(node.popen.pid).memory_maps())


def test_after_a_stall_the_newest_scan_wins(graph, scans):
    node, publisher, found = connect(graph, **CAN_STALL)
    with graph.stalled(node):
        for scan in scans[:10]:
            publisher.publish(points_cloud(scan.points[::9], scan.stamp_ns, "lidar"))
        await_delivery(publisher)
    graph.until(lambda: found and stamp_of(found[-1].header) == scans[9].stamp_ns)
    health = graph.health(LIDAR, lambda h: h["received"] == "10")
    assert int(health["skipped"]) == 10 - len(found) == 9
    assert (health["level"], "skipped" in health["message"]) == (1, True)


@pytest.mark.skipif(buffer_bytes() < 2**22, reason="needs net.core.rmem_max of 4 MB or more")
def test_large_clouds_of_a_best_effort_publisher_arrive(graph, scans):
    best_effort = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
    _, publisher, found = connect(graph, qos=best_effort)

    def padded(scan):  # as large as a 64-line Ouster's
        table = np.zeros(65_536, [(name, "f4") for name in "xyzabcdefghi"])
        for axis, column in zip("xyz", scan.points.T, strict=True):
            table[axis][: len(column)] = column
        return table_cloud(table, scan.stamp_ns, "lidar")

    one_by_one(graph, publisher, map(padded, scans[:10]), found)
    assert found[-1].width >= 13


@needs_types
@pytest.mark.usefixtures("types")
def test_a_tilted_sensor_gets_an_upright_frame_and_its_transform(graph, scans):
    from tf2_msgs.msg import TFMessage

    _, publisher, found = connect(graph, "-r", "/tf_static:=tf_static")
    tilt = Rotation.from_euler("y", -25, degrees=True)
    clouds = (points_cloud(tilt.apply(s.points), s.stamp_ns, "lidar") for s in scans[:3])
    one_by_one(graph, publisher, clouds, found)
    late = graph.listen("tf_static", TFMessage, LATCHED)
    [link] = graph.until(lambda: late)[-1].transforms
    assert (link.header.frame_id, link.child_frame_id) == ("lidar", found[-1].header.frame_id)
    q = link.transform.rotation
    up = Rotation.from_quat([q.x, q.y, q.z, q.w]).apply([0, 0, 1])
    np.testing.assert_allclose(up, tilt.apply([0, 0, 1]), atol=0.03)


def test_parts_are_gathered_and_a_covered_sensor_is_a_fault_until_it_is_uncovered(graph, scans):
    _, publisher, found = connect(graph)

    def send(scan, scale=1):
        ahead = scan.points[:, 0] > 0
        for number, half in enumerate([scan.points[ahead], scan.points[~ahead]]):
            publisher.publish(points_cloud(half * scale, scan.stamp_ns + number, "lidar"))

    def send_and_await(scan):
        send(scan)
        graph.until(lambda: found and stamp_of(found[-1].header) == scan.stamp_ns)

    for scan in scans[:5]:
        send_and_await(scan)
    assert found[-1].width == 2 * 13
    send(scans[5], scale=1 / 30)
    health = graph.health(LIDAR, lambda h: h["level"] == 2)
    assert ("covered" in health["message"], health["messages_a_scan"]) == (True, "2")
    send_and_await(scans[6])
    assert graph.health(LIDAR, lambda h: h["level"] < 2)["people"] == "2"
    assert len(found) == 6


@needs_types
@pytest.mark.usefixtures("types")
def test_a_mount_that_follows_the_first_scan_on_tf_static_is_used(graph, scans):
    from geometry_msgs.msg import Quaternion, TransformStamped
    from tf2_msgs.msg import TFMessage

    _, publisher, found = connect(graph, "-r", "/tf_static:=tf_static", "-r", "/tf:=tf")
    mounts = graph.publisher("tf_static", TFMessage, LATCHED)
    hung = [points_cloud(s.points * [1, -1, -1], s.stamp_ns, "lidar") for s in scans[:5]]
    mount = TransformStamped(header=header_at(0, "base_link"), child_frame_id="lidar")
    mount.transform.rotation = Quaternion(x=1.0, w=0.0)
    publisher.publish(hung[0])
    mounts.publish(TFMessage(transforms=[mount]))
    graph.until(lambda: found)
    one_by_one(graph, publisher, hung[1:], found)
    assert {cloud.header.frame_id for cloud in found} == {"lidar_upright"}
    joints = rows(found[-1:])
    assert (joints["z"][joints["joint_id"] == 0] > 0).tolist() == [True, True]
    graph.until(lambda: not graph.node.count_subscribers(f"{graph.namespace}/tf"))


@needs_types
@pytest.mark.usefixtures("types")
def test_the_mount_frame_is_tied_to_the_scans_frame_on_tf_static(graph, scans):
    from tf2_msgs.msg import TFMessage

    mount = {"mount_frame": "hall", "mount_xyz_m": [1.0, 2.0, 1.3]}
    _, publisher, found = connect(graph, "-r", "/tf_static:=tf_static", **mount)
    one_by_one(graph, publisher, map(cloud_of, scans[:2]), found)
    late = graph.listen("tf_static", TFMessage, LATCHED)
    [link] = graph.until(lambda: late)[-1].transforms
    assert (link.header.frame_id, link.child_frame_id) == (found[-1].header.frame_id, "lidar")
    place = link.transform.translation
    assert (link.header.frame_id, place.x, place.y, place.z) == ("hall", 1, 2, 1.3)


def depth_frames(count):
    """The Images of a level camera that looks at walkers, and its CameraInfo."""
    k = [150.0, 0.0, 160.0, 0.0, 150.0, 90.0, 0.0, 0.0, 1.0]
    images = []
    for scan, _ in scan_scene(count / 10, 2, seed=3, sensor=Sensor(240, (-31, 31), 0.25, 94)):
        x, y, z = scan.points.T
        column, row = np.round([160 - 150 * y / x, 90 - 150 * z / x]).astype(int)
        inside = (column >= 0) & (column < 320) & (row >= 0) & (row < 180)
        depths = np.zeros((180, 320), "u2")
        depths[row[inside], column[inside]] = 1000 * x[inside]
        header = header_at(START_NS + scan.stamp_ns, "camera_optical_frame")
        sizes = {"height": 180, "width": 320, "step": 640}
        images.append(Image(header=header, encoding="16UC1", data=depths.tobytes(), **sizes))
    return images, CameraInfo(height=180, width=320, k=k)


def test_a_bag_of_depth_images_plays_with_no_flag_to_the_offline_result(graph, tmp_path):
    images, info = depth_frames(8)
    with BagWriter(tmp_path / "in") as bag:
        bag.add_topic("/depth/image", "sensor_msgs/msg/Image")
        bag.add_topic("/depth/camera_info", "sensor_msgs/msg/CameraInfo")
        for image in images:
            bag.write("/depth/image", stamp_of(image.header), serialize_message(image))
            bag.write("/depth/camera_info", stamp_of(image.header) + 1, serialize_message(info))
    tracks, counts = play(graph, tmp_path, "--no-novelty")
    extractor, tracker = Extractor(), Tracker()
    scans = read_scans(tmp_path / "in", SkeletonInput())
    offline = np.concatenate([tracker.update(extractor.update(scan)) for scan in scans])
    assert (counts["/skeletons"], len(offline) > 4) == (8, True)
    np.testing.assert_allclose(rows(tracks)["x"], offline["x"], atol=2e-4)


def test_a_folder_of_scan_files_plays(graph, scans, tmp_path):
    (tmp_path / "in").mkdir()
    for number, scan in enumerate(scans[:6]):
        np.save(tmp_path / "in" / f"{number}.npy", scan.points)
    tracks, _ = play(graph, tmp_path, "--no-novelty")
    assert np.diff([stamp_of(cloud.header) for cloud in tracks]).tolist() == [NS // 10] * 5
    assert tracks[-1].width == 2


def write_scans(folder, scans, topics):
    with BagWriter(folder) as bag:
        for topic in topics:
            bag.add_topic(topic, "sensor_msgs/msg/PointCloud2")
        for scan in scans:
            for index, topic in enumerate(topics):
                stamp_ns = scan.stamp_ns + index * NS // 30
                cloud = points_cloud(scan.points, stamp_ns, scan.frame_id)
                bag.write(topic, stamp_ns, serialize_message(cloud))


def play(graph, folder, *words):
    """The recording of a playback."""
    words = ["--play", folder / "in", "--rate", 50, "--record", folder / "out", *words]
    assert graph.run("-m", "seq_nodes", "run", "--namespace", graph.namespace, *words).wait() == 0
    with Bag(folder / "out") as bag:
        tracks = [m for *_, m in bag.messages([f"{graph.namespace}/{TRACKER}/tracks"])]
        return tracks, {name.removeprefix(graph.namespace): n for name, n in bag.counts.items()}


def test_a_bag_of_scans_plays_with_no_flag_to_the_offline_result(graph, scans, tmp_path):
    write_scans(tmp_path / "in", scans, ["/velodyne_points"])
    tracks, counts = play(graph, tmp_path, "--no-novelty")
    assert (counts["/skeletons"], "/points" in counts) == (len(scans), False)
    extractor, tracker = Extractor(), Tracker()
    offline = np.concatenate([tracker.update(extractor.update(scan)) for scan in scans])
    assert len(offline) > len(scans)
    for name in ("x", "y", "id"):
        np.testing.assert_allclose(rows(tracks)[name], offline[name], atol=2e-4)


def test_two_lidars_get_a_node_each_and_give_one_set_of_people(graph, scans, tmp_path):
    write_scans(tmp_path / "in", scans, ["/front", "/back"])
    words = ["--no-novelty", "--lidar-topic", "front,back", "--record-scans"]
    tracks, counts = play(graph, tmp_path, *words)
    for topic in ("/front", "/back", f"/{LIDAR}/skeletons", f"/{LIDAR}_2/skeletons"):
        assert counts[topic] == len(scans)
    assert len(tracks) == 2 * len(scans)
    assert len(set(rows(tracks)["id"])) == 2
