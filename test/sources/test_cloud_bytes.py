from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from seq_nodes.sources.cloud_bytes import CloudReader
from seq_nodes.sources.point_cloud import CLOUD_TYPE, read_cloud, stamp_of

ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)
CLOUDS = st.tuples(
    st.integers(0, 2**31 - 1), st.sampled_from("ab"), st.sampled_from("xy"), st.binary(max_size=5)
)


def cloud(store, second, frame_id, name, points):
    types = store.types
    stamp = types["builtin_interfaces/msg/Time"](second, second % 1000)
    header = types["std_msgs/msg/Header"](*[second] * (store is ROS1), stamp, frame_id)
    fields, size = [types["sensor_msgs/msg/PointField"](name, 0, 2, 1)], len(points)
    data = np.frombuffer(points, np.uint8)
    return types[CLOUD_TYPE](header, 1, size, fields, False, 1, size, data, True)


@pytest.mark.parametrize("form", ["cdr", "padded", "big-endian", "ros1"])
@given(st.lists(CLOUDS, min_size=30, max_size=60))
def test_any_run_of_clouds_reads_as_it_was_written(form, run):
    store = ROS1 if form == "ros1" else ROS2
    write = partial(ROS2.serialize_cdr, little_endian=form != "big-endian")
    write, read = (
        (ROS1.serialize_ros1, ROS1.deserialize_ros1)
        if store is ROS1
        else (write, ROS2.deserialize_cdr)
    )
    reader = CloudReader(partial(read, typename=CLOUD_TYPE), ros1=store is ROS1)
    for second, frame_id, name, points in run:
        data = bytes(write(cloud(store, second, frame_id, name, points), CLOUD_TYPE))
        message = reader(data + bytes(-len(data) % 4 if form == "padded" else 0))
        assert stamp_of(message.header) == second * 10**9 + second % 1000
        assert (message.header.frame_id, read_cloud(message)[name].tobytes()) == (frame_id, points)


def test_a_repeated_description_is_deserialized_once_whatever_its_padding_holds():
    seen = []
    reader = CloudReader(lambda data: seen.append(data) or ROS2.deserialize_cdr(data, CLOUD_TYPE))
    for second in range(5):
        data = bytearray(ROS2.serialize_cdr(cloud(ROS2, second, "a", "x", b"abc"), CLOUD_TYPE))
        data[19] = second  # after the frame's name
        assert bytes(reader(bytes(data)).data) == b"abc"
    assert len(seen) == 1
