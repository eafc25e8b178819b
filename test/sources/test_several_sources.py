"""Clocks and frames, where a stream has more than one of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import messages as m
from scipy.spatial.transform import Rotation

from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import read_people, read_sounds
from seq_nodes.sources.audio.controls import Controls
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder
from seq_nodes.streams import NS, Sound

MOTION, STAMPS = m.walk(40, 1)
OFFSET = np.array([0, -2, 0], "f4")
MOUNTS = [
    ("/tf_static", 1, m.transform("room", "a")),
    ("/tf_static", 1, m.transform("room", "b", OFFSET)),
]


@pytest.mark.parametrize("latency_s", [0, 0.3, 1, 1e6])
def test_empty_frames_without_a_stamp_stay_on_the_sensors_clock(latency_s):
    decoder = SkeletonDecoder(SkeletonInput())
    jitter = np.random.default_rng(0).integers(0, NS // 25, 40).tolist()
    stamps = []
    for frame, (joints, t) in enumerate(zip(MOTION, STAMPS, strict=True)):
        message = m.azure_markers(joints[: frame % 10 < 7], t)
        stamps.append(decoder.decode(message, t + round(latency_s * NS) + jitter[frame]).stamp_ns)
    assert np.diff(stamps).min() > 0
    assert np.abs(np.subtract(stamps, STAMPS)).max() < NS // 25


def two_views(topic_b, skew_ns=0):
    records = []
    for joints, t in zip(MOTION, STAMPS, strict=True):
        records.append(("/a", t, m.pose_array(joints, t, "a")))
        records.append((topic_b, t + 9, m.pose_array(joints - OFFSET, t + 1 - skew_ns, "b")))
    return records


@pytest.mark.parametrize(("topic_b", "wanted"), [("/a", ""), ("/b", "a, /b")])
@pytest.mark.parametrize("fixed_frame", ["", "room"])
def test_two_sensors_come_out_in_one_frame(topic_b, wanted, fixed_frame, tmp_path):
    bag = m.write_bag(tmp_path / "bag", MOUNTS + two_views(topic_b))
    frames = list(read_people(bag, SkeletonInput(fixed_frame=fixed_frame), wanted))
    assert [seen.sensor for seen in frames] == ["/a a", f"{topic_b} b"] * 40
    assert {seen.frame_id for seen in frames} == {fixed_frame or "a"}
    np.testing.assert_allclose([s.joints for s in frames], MOTION.repeat(2, axis=0), atol=1e-5)


def test_two_sensors_without_a_transform_or_on_two_clocks_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"frames 'a' and 'b'.*fixed_frame"):
        list(read_people(m.write_bag(tmp_path / "one", two_views("/a")), SkeletonInput()))
    bag = m.write_bag(tmp_path / "two", MOUNTS + two_views("/a", NS))
    with pytest.raises(InputError, match=r"two clocks, 1\.0 s apart"):
        list(read_people(bag, SkeletonInput()))


def test_a_loop_and_a_successor_in_another_frame_are_followed():
    decoder = SkeletonDecoder(SkeletonInput())
    for count, t in enumerate(STAMPS[:15] * 8):
        assert decoder.decode(m.pose_array(MOTION[0], t, "a"), count * NS // 15).stamp_ns == t
    assert decoder.decode(m.pose_array(MOTION[0], STAMPS[20], "b"), 11 * NS).frame_id == "b"


def test_a_sensor_that_was_held_up_is_no_second_clock():
    decoder = SkeletonDecoder(SkeletonInput())
    for count in range(8):
        now_ns = STAMPS[30 + count]
        for topic, t in (("/a", now_ns), ("/b", STAMPS[3 * count])):
            assert decoder.decode(m.pose_array(MOTION[0], t), now_ns, topic).stamp_ns == t


def test_an_unstamped_source_follows_a_robot_that_starts_to_drive(tmp_path):
    records = []
    for frame, t in enumerate(STAMPS):
        driven = np.array([max(frame - 10, 0) / 15, 0, 0])
        records.append(("/tf", t, m.transform("odom", "base", driven, stamp_ns=t)))
        records.append(("/bodies", t, m.float_array(MOTION[0] - driven)))
    settings = SkeletonInput(mount_frame="base", fixed_frame="odom")
    frames = list(read_people(m.write_bag(tmp_path / "bag", records), settings))
    np.testing.assert_allclose([seen.joints for seen in frames], [MOTION[0]] * 40, atol=1e-5)


def test_a_message_awaits_the_transform_of_its_stamp():
    decoder = SkeletonDecoder(SkeletonInput(fixed_frame="odom"))
    message = m.pose_array(MOTION[0], 15 * NS // 10, "a")
    for seconds in (1, 2):
        assert decoder.awaits_tf(message)
        move = m.transform("odom", "a", (seconds, 0, 0), stamp_ns=seconds * NS)
        decoder.transforms.add(move, static=False)
    assert not decoder.awaits_tf(message)


def test_the_upright_frames_transform_leads_back_to_the_sensor():
    decoder = SkeletonDecoder(SkeletonInput(mount_xyz_m=(0, 0, 2), mount_rpy_deg=(0, 20, 0)))
    seen = decoder.decode(m.pose_array(MOTION[0], NS, "camera_optical"), NS)
    link = decoder.placement.upright_link
    assert (link.parent, link.child) == ("camera_optical", seen.frame_id)
    back = Rotation.from_quat(link.quaternion_xyzw).apply(seen.joints[0]) + link.xyz
    np.testing.assert_allclose(back, MOTION[0, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("offset_ns", "rate_hz", "words"),
    [(NS // 200, 16000, "2.0 s of audio"), (-NS, 16000, "two clocks"), (9, 8000, "two formats")],
)
def test_two_microphones_on_one_topic_are_refused(offset_ns, rate_hz, words, tmp_path):
    records = []
    for t in range(m.START_NS, m.START_NS + 8 * NS, NS // 10):
        records.append(("/audio", t, m.audio_cloud(np.ones(1600, "i2"), t)))
        second = m.audio_cloud(np.ones(rate_hz // 10, "i2"), t + offset_ns, rate_hz)
        records.append(("/audio", t + 9, second))
    with pytest.raises(InputError, match=words):
        list(read_sounds(m.write_bag(tmp_path / "bag", records), AudioInput()))


@given(st.integers(100, 20_000), st.integers(0, 5), st.booleans())
def test_mute_covers_the_same_samples_however_late_or_cut(size, late_s, own_clock):
    controls = Controls()
    controls.set_muted(True, 101 * NS)
    controls.set_muted(False, 102 * NS)
    muted = []
    for first in range(0, 48_000, size):
        samples = np.arange(first, first + size, dtype="f4")
        stamp_ns = 100 * NS + first * NS // 16000
        arrival_ns = stamp_ns + size * NS // 16000 + late_s * NS * (not own_clock)
        for segment in controls.split(
            Sound(samples, 16000, stamp_ns - 99 * NS * own_clock), arrival_ns
        ):
            muted += segment.sound.samples.tolist() * segment.muted
    assert muted == list(range(16_000, 32_000))


def test_mute_reaches_audio_that_was_held_for_its_format():
    decoder = AudioDecoder(AudioInput())
    controls = Controls()
    controls.set_muted(True, 100 * NS + NS // 2)
    controls.set_muted(False, 101 * NS)
    segments = []
    for count in range(1, 31):
        arrival_ns = 100 * NS + count * NS // 10
        sound = decoder.decode(m.multi_array(np.ones(1600), kind="Int16"), arrival_ns)
        segments += controls.split(sound, arrival_ns)
    assert [(len(s.sound.samples), s.muted) for s in segments[:2]] == [(8000, False), (8000, True)]


def test_a_change_that_is_queued_when_a_bag_loops_does_not_block_later_ones():
    controls = Controls()

    def states(start_s):
        sound = Sound(np.zeros(16000, "f4"), 16000, start_s * NS)
        segments = controls.split(sound, (start_s + 1) * NS)
        return [(len(each.sound.samples), each.muted, each.context) for each in segments]

    assert states(100) == [(16000, False, "")]
    controls.set_context("hall", 102 * NS)
    assert states(10) == [(16000, False, "hall")]
    controls.set_muted(True, 11 * NS + NS // 4)
    controls.set_context("yard", 11 * NS + NS // 2)
    assert states(11) == [(4000, False, "hall"), (4000, True, "hall"), (8000, True, "yard")]
