import shutil
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from recordings import messages as m
from rosbags import rosbag1, rosbag2
from rosbags.convert.converter import default_message
from rosbags.typesys import Stores, get_typestore

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.serialization import definition_of
from seq_nodes.recordings.bags.topics import choose_topic
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.inputs import kinds_in, people_through, read_people, recordings_in
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder, SkeletonInput

MOTION, STAMPS = m.walk(40)
CLOUD, TEXT = "sensor_msgs/msg/PointCloud2", "std_msgs/msg/String"
RECORDS = [
    record
    for t, joints in zip(STAMPS, MOTION, strict=True)
    for record in (
        ("/people", t, m.plain_cloud(joints, t)),
        ("/talk", t + 1, m.make(TEXT, data=f"{t}" * 40)),
    )
]
TYPES = {"/people": CLOUD, "/talk": TEXT}


def ros2(path, storage, mode=None, records=RECORDS):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if mode:
        writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        links = {n: writer.add_connection(n, t, typestore=m.store_of(t)) for n, t in TYPES.items()}
        for topic, time_ns, message in records:
            writer.write(links[topic], time_ns, m.cdr(message))
    return path


def mcap(path, compression="NONE", **options):
    with open(path := path.with_suffix(".mcap"), "wb") as file:
        writer = McapWriter(file, 4000, CompressionType[compression], **options)
        writer.start("ros2")
        links = {}
        for name, kind in TYPES.items():
            schema = writer.register_schema(kind, "ros2msg", definition_of(kind).encode())
            links[name] = writer.register_channel(name, "cdr", schema)
        for topic, time_ns, message in RECORDS:
            writer.add_message(links[topic], time_ns, m.cdr(message), time_ns)
        writer.finish()
    return path


def ros1(path, compression=None):
    store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path.with_suffix(".bag"))
    writer.chunk_threshold = 4000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        links = {n: writer.add_connection(n, t, typestore=store) for n, t in TYPES.items()}
        for topic, time_ns, message in RECORDS:
            writer.write(
                links[topic], time_ns, m.store_of(CLOUD).cdr_to_ros1(m.cdr(message), TYPES[topic])
            )
    return path.with_suffix(".bag")


def split(path, storage, name="bag_{0}"):
    """Eleven files, so that 10 must come after 9."""
    path.mkdir()
    for number, part in enumerate(np.array_split(range(len(RECORDS)), 11)):
        folder = ros2(path / "part", storage, records=[RECORDS[index] for index in part])
        file = next(folder.glob("part*"))
        file.rename(path / (name.format(number) + file.suffix))
        shutil.rmtree(folder)
    return path


def humble(path):
    """Without definitions, or anything else that later versions added."""
    with closing(sqlite3.connect(next(ros2(path, "SQLITE3").glob("*.db3")))) as base:
        base.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    return path


KINDS = {
    "ours": partial(m.write_bag, records=RECORDS),
    "humble": humble,
    **{s: partial(ros2, storage=s) for s in ("SQLITE3", "MCAP")},
    **{f"{s} split": partial(split, storage=s) for s in ("SQLITE3", "MCAP")},
    **{f"zstd by {k}": partial(ros2, storage="SQLITE3", mode=k) for k in ("FILE", "MESSAGE")},
    **{f"mcap {c}": partial(mcap, compression=c) for c in ("NONE", "ZSTD", "LZ4")},
    "mcap unchunked": partial(mcap, use_chunking=False),
    "mcap without statistics": partial(mcap, use_statistics=False, repeat_channels=False),
    **{f"ros1 {c}": partial(ros1, compression=c) for c in (None, "BZ2", "LZ4")},
}


def joints_in(path):
    frames = list(read_people(path, SkeletonInput()))
    assert [seen.stamp_ns for seen in frames] == STAMPS[: len(frames)]
    return np.array([seen.joints for seen in frames])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_every_message(kind, tmp_path, caplog):
    path = KINDS[kind](tmp_path / "bag")
    with Bag(path) as bag:
        assert (bag.topics, bag.counts) == (TYPES, {"/people": 40, "/talk": 40})
        assert list(bag.raw(TYPES)) == [(topic, t, m.cdr(message)) for topic, t, message in RECORDS]
    np.testing.assert_array_equal(joints_in(path), MOTION)
    assert not caplog.messages


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_the_storage_file_is_trusted_over_its_metadata(storage, tmp_path):
    folder = ros2(tmp_path / "bag", storage)
    metadata = folder / "metadata.yaml"
    text = metadata.read_text()
    for wrong in (text.replace("/people", "/other").replace("bag.", "old."), text[:99], "\0"):
        metadata.write_text(wrong)
        assert len(joints_in(folder)) == len(joints_in(metadata)) == 40
    metadata.unlink()
    assert len(joints_in(folder)) == len(joints_in(next(folder.iterdir()))) == 40


@pytest.mark.parametrize("kind", ["ours", "mcap NONE", "mcap ZSTD", "mcap unchunked"])
def test_a_bag_cut_off_by_a_crash_gives_what_is_whole_and_says_so(kind, tmp_path, caplog):
    path = KINDS[kind](tmp_path / "bag")
    file = next(path.glob("bag*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 5])
    before = file.read_bytes()
    if path.is_dir():
        with pytest.raises(InputError, match=r"is cut off, leaving \d+ of 80 messages"):
            Bag(path)
        (path / "metadata.yaml").unlink()
    joints = joints_in(path)
    assert 15 < len(joints) < 40
    np.testing.assert_array_equal(joints, MOTION[: len(joints)])
    assert "was not closed" in caplog.text
    assert file.read_bytes() == before


@pytest.mark.parametrize(("kind", "words"), [("SQLITE3", r"\.recover"), ("ros1 LZ4", "reindex")])
def test_other_cut_off_bags_name_the_tool_that_mends_them(kind, words, tmp_path):
    path = KINDS[kind](tmp_path / "bag")
    file = next(path.glob("bag*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=words):
        joints_in(path)


def test_a_torn_last_message_is_left_out(tmp_path):
    path = mcap(tmp_path / "bag", use_chunking=False)
    data = path.read_bytes()
    path.write_bytes(data[: data.index(m.cdr(RECORDS[2][2])) + 50])
    with Bag(path) as bag:
        assert [data for *_, data in bag.raw(["/people"])] == [m.cdr(RECORDS[0][2])]


def test_a_database_in_a_folder_named_like_a_query(tmp_path):
    folder = ros2(tmp_path / "bag", "SQLITE3").rename(tmp_path / "take #2?")
    np.testing.assert_array_equal(joints_in(folder), MOTION)


def test_ros1_markers_gain_the_fields_of_ros2(tmp_path):
    kind = "visualization_msgs/msg/MarkerArray"
    old = get_typestore(Stores.ROS1_NOETIC)
    sent = m.azure_markers(MOTION[0], STAMPS[0])
    with rosbag1.Writer(tmp_path / "azure.bag") as writer:
        link = writer.add_connection("/bodies", kind, typestore=old)
        writer.write(link, STAMPS[0], old.serialize_ros1(m.rebuilt_in(old, sent), kind))
    with Bag(tmp_path / "azure.bag") as bag:
        assert [data for *_, data in bag.raw(["/bodies"])] == [m.cdr(sent)]


def test_a_ros1_camera_info_keeps_the_fields_that_ros2_renamed(tmp_path):
    kind = "sensor_msgs/msg/CameraInfo"
    old = get_typestore(Stores.ROS1_NOETIC)
    sent = default_message(old, kind)
    sent.K, sent.R = np.arange(9.0), np.ones(9)
    with rosbag1.Writer(tmp_path / "depth.bag") as writer:
        link = writer.add_connection("/camera_info", kind, typestore=old)
        writer.write(link, STAMPS[0], old.serialize_ros1(sent, kind))
    with Bag(tmp_path / "depth.bag") as bag:
        [(*_, data)] = bag.raw(["/camera_info"])
    played = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
    assert (played.k.tolist(), played.r.tolist()) == (list(range(9)), [1] * 9)


def test_the_released_bag_opens_whole(shared):
    notes = []
    with Bag(shared / "data/released/demo_bag_18db2ad", notes.append) as bag:
        assert sum(1 for _ in bag.messages(bag.topics)) == bag.counts.total() == 4498
    assert notes == []


def test_messages_still_in_a_crashed_write_ahead_log_are_read(tmp_path):
    file = next(ros2(tmp_path / "bag", "SQLITE3", records=RECORDS[:20]).glob("*.db3"))
    with closing(sqlite3.connect(file)) as base:
        base.execute("PRAGMA journal_mode = WAL")
        rows = [(t, m.cdr(message)) for _, t, message in RECORDS[20::2]]
        base.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", rows)
        base.commit()
        shutil.copytree(file.parent, tmp_path / "crashed", ignore=lambda *_: ["metadata.yaml"])
    np.testing.assert_array_equal(joints_in(tmp_path / "crashed"), MOTION)


def test_fewer_messages_than_a_bag_holds_is_an_error(tmp_path):
    path = mcap(tmp_path / "bag", enable_crcs=False)
    data = bytearray(path.read_bytes())
    data[data.index(m.cdr(RECORDS[40][2])) - 31] = 0x80  # a private record, which readers skip
    path.write_bytes(data)
    with pytest.raises(InputError, match="only 39 of 40 messages on /people"):
        joints_in(path)


def test_a_missing_part_of_a_split_bag_is_an_error(tmp_path):
    folder = ros2(tmp_path / "bag", "MCAP")
    about = yaml.safe_load((folder / "metadata.yaml").read_text())
    about["rosbag2_bagfile_information"]["relative_file_paths"].append("bag_1.mcap")
    (folder / "metadata.yaml").write_text(yaml.safe_dump(about))
    with pytest.raises(InputError, match=r"lacks bag_1\.mcap"):
        Bag(folder)


def test_malformed_messages_are_counted_and_all_malformed_is_an_error(tmp_path, caplog):
    for name, good in (("some", 3), ("all", 0)):
        with BagWriter(tmp_path / name) as bag:
            bag.add_topic("/people", CLOUD)
            for number, (topic, t, message) in enumerate(RECORDS[:10:2]):
                bag.write(topic, t, m.cdr(message)[: None if number < good else 60])
    assert len(joints_in(tmp_path / "some")) == 3
    assert "dropped 2 messages on /people" in caplog.text
    with pytest.raises(InputError, match="nothing on /people can be read"):
        joints_in(tmp_path / "all")


def test_a_limit_on_drops_ends_the_reading_with_their_cause(tmp_path):
    cut_off = [("/people", t, m.multi_array(np.ones(38))) for t in STAMPS]
    bag = m.write_bag(tmp_path / "bag", cut_off)
    drops = Drops(bag, limit=5)
    with pytest.raises(InputError, match="it is cut off"):
        list(people_through(SkeletonDecoder(SkeletonInput()), bag, "/people", drops))
    assert drops.count == 6


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    database = next(ros2(folder / "a", "SQLITE3").glob("*.db3"))
    files = [database, mcap(folder / "b"), mcap(folder / "c", "ZSTD"), ros1(folder / "d")]
    return [(file, file.read_bytes) for file in files]


@given(st.integers(0, 3), st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=9))
def test_a_damaged_bag_is_read_or_refused_in_one_line(samples, which, changes):
    original, read = samples[which]
    file = original.with_name(f"damaged{original.suffix}")
    data = bytearray(read())
    for place, byte in changes:
        data[int(place * len(data))] = byte
    file.write_bytes(data)
    try:
        with Bag(file, (notes := []).append) as bag:
            assert sum(1 for _ in bag.raw(bag.topics)) >= bag.counts.total() or notes
    except InputError as error:
        assert file.name in str(error)  # noqa: PT017


def test_topics_are_told_apart_by_their_content_and_listed_when_several_fit(tmp_path):
    scan = m.table(**dict.fromkeys(["x", "y", "z", "intensity"], np.ones(26, "f4")))
    messages = {
        "/left": m.pose_array(MOTION[0]),
        "/right": m.float_array(MOTION[0]),
        "/lidar": m.cloud(scan),
        "/boxes": m.make("visualization_msgs/msg/MarkerArray", markers=[{"type": 1}]),
        "/mic": m.multi_array(np.zeros(13 * 3 * 20)),
    }
    path = m.write_bag(tmp_path / "bag", [(name, 1, message) for name, message in messages.items()])
    assert kinds_in(path) == {"skeletons", "scans", "audio"}
    with Bag(path) as bag:
        assert choose_topic(bag, "audio") == "/mic"
        assert choose_topic(bag, "scans") == "/lidar"
        assert choose_topic(bag, "skeletons", "left") == "/left"
        with pytest.raises(InputError, match=r"several topics.*: /left, /right$"):
            choose_topic(bag, "skeletons")
        with pytest.raises(InputError, match=r"no skeletons on /typo.*: /left, /right$"):
            choose_topic(bag, "skeletons", "/typo")


def test_a_folder_is_searched_for_recordings_and_bags_stay_whole(tmp_path):
    (tmp_path / "old").mkdir()
    bags = [KINDS["MCAP"](tmp_path / "new"), *(ros1(tmp_path / "old" / n) for n in ("a", "b"))]
    (tmp_path / "labels.csv").write_text("onset_s,offset_s\n")
    (tmp_path / "x.WAV").touch()
    np.savez(tmp_path / "model.npz", weights=np.zeros(3))
    notes = []
    assert recordings_in([tmp_path], notes.append) == [*bags, tmp_path / "x.WAV"]
    assert "skipped labels.csv, model.npz" in notes[0]


def test_one_bag_among_other_recordings_does_not_hide_them(tmp_path):
    bag = mcap(tmp_path / "walk")
    (tmp_path / "x.wav").touch()
    assert not is_bag(tmp_path)
    assert recordings_in([tmp_path]) == [bag, tmp_path / "x.wav"]


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("run", "{0}_run_2026_06_01-12_00_{0:02}"),
        ("rosbag2_2026_06_01-12_00_00", "{0}_rosbag2_2026_06_01-12_00_{0:02}"),
        ("rosbag2_2024_06_01-12_00_00", "rosbag2_2024_06_01-12_00_00_{0}"),
        ("run", "run_2020-06-01-12-00-{0:02}_{0}"),
        ("1_run", "1_run_{0}"),
    ],
)
def test_the_files_of_a_split_bag_are_one_bag_under_each_recorders_names(folder, name, tmp_path):
    bag = split(tmp_path / folder, "MCAP", name)
    (bag / "notes.txt").touch()
    assert recordings_in([tmp_path]) == [bag]
    np.testing.assert_array_equal(joints_in(bag), MOTION)


def test_the_first_files_of_two_recordings_are_not_one_bag(tmp_path):
    bags = [mcap(tmp_path / f"0_run_2026_06_0{day}-12_00_00") for day in (1, 2)]
    assert recordings_in([tmp_path]) == bags


def test_real_bags_of_other_things(shared):
    native = shared / "data/skeleton/native"
    with pytest.raises(InputError, match=r"no topic with skeletons.*/tf"):
        joints_in(native / "ros2_two_people")
    notes = []
    legs = list(read_people(native / "ros1_leg_positions.bag", SkeletonInput(), "", notes.append))
    assert len(legs) > 50
    assert "for a person" in notes[0]


def test_our_definition_stands_in_only_for_the_same_fields():
    ours = definition_of(CLOUD)
    bare = "".join(line for line in ours.splitlines(True) if not line.startswith("uint8 FLOAT"))
    assert definition_of(CLOUD, bare) == ours != bare
    assert definition_of(CLOUD, "int8 novel\n" + bare) == "int8 novel\n" + bare
    assert definition_of("theirs/msg/Own", "int8 a\n") == "int8 a\n"
