import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import messages as m

from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import kinds_in, read_people, recordings_in
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder
from seq_nodes.streams import NS, Positions

THREE = np.array([[1, 2, 0.9], [4, 0, 1], [0, 0, 0]], "f4")


def decode(message, **settings):
    return SkeletonDecoder(SkeletonInput(**settings)).decode(message, 5)


@given(st.sampled_from([1, 2, 7, 13, 17, 18, 25, 26, 39, 60]), st.integers(0, 2**31))
def test_a_crowd_of_any_size_is_no_skeleton(count, seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(100, count, replace=False)
    places = np.column_stack([*np.divmod(cells, 10), 0 * cells]) * 0.7
    points = (places + rng.normal(0, 0.05, places.shape)).astype("f4")
    np.testing.assert_array_equal(decode(m.positions(points)).points, points)


def test_a_skeleton_of_unknown_layout_is_no_crowd_unless_the_user_says_so():
    joints = m.in_layout(m.walk(1, 1)[0][0], "coco17")[0, 1:]
    with pytest.raises(InputError, match="or to points for one point a person"):
        decode(m.positions(joints))
    assert len(decode(m.positions(joints), joint_layout="points").points) == 16


def test_a_source_of_positions_stays_one_when_people_huddle_or_leave():
    decoder = SkeletonDecoder(SkeletonInput())
    huddle = np.column_stack([np.arange(13) % 4, np.arange(13) // 4, np.zeros(13)]) * [0.3, 0.3, 0]
    for points in (THREE, huddle, THREE[:0]):
        assert len(decoder.decode(m.positions(points), 5).points) == len(points)


@pytest.mark.parametrize("count", [0, 13])
def test_a_cloud_with_detection_ids_is_never_a_skeleton(count):
    x, y, _ = m.walk(1, 1)[0][0, 0, :count].T
    ids = np.arange(count, dtype="i4") - 1
    seen = decode(
        m.cloud(m.table(x=x, y=y, z=x * np.nan, detection_id=ids, confidence=0 * x + 0.5))
    )
    np.testing.assert_array_equal(seen.points, np.column_stack([x, y, x * np.nan]))
    assert (seen.ids.tolist(), seen.confidence.tolist()) == (ids.tolist(), [0.5] * count)


def test_boxes_of_people_are_picked_by_class():
    seen = decode(m.boxes(THREE, ["Pedestrian", "car", "person"]))
    np.testing.assert_array_equal(seen.points, THREE[[0, 2]])
    assert seen.confidence.tolist() == [0.75, 0.75]
    assert len(decode(m.boxes(THREE, "000")).points) == 3
    with pytest.raises(InputError, match="'0', '1'; set person_classes"):
        decode(m.boxes(THREE, "011"))
    np.testing.assert_array_equal(
        decode(m.boxes(THREE, "011"), person_classes="1").points, THREE[1:]
    )


def test_boxes_without_a_person_are_not_empty_in_silence(tmp_path):
    bag = m.write_bag(tmp_path / "bag", [("/boxes", 1, m.boxes(THREE[:1], ["Mensch"]))])
    with pytest.raises(InputError, match="'Mensch'; set person_classes"):
        list(read_people(bag, SkeletonInput()))


def test_skeletons_and_scans_go_before_other_poses(tmp_path):
    waypoints = ("/waypoints", 1, m.positions(THREE))
    scan = ("/points", 1, m.cloud(m.table(**dict.fromkeys(["x", "y", "z", "ring"], THREE[0]))))
    bodies = ("/bodies", 1, m.pose_array(m.walk(1)[0][0]))
    assert kinds_in(m.write_bag(tmp_path / "a", [waypoints, scan])) == {"scans"}
    (seen,) = read_people(m.write_bag(tmp_path / "b", [waypoints, bodies]), SkeletonInput())
    assert seen.joints.shape == (2, 13, 3)


def test_a_table_of_detections(tmp_path):
    path = tmp_path / "seen.csv"
    path.write_text("Time;X;Y;Score\n0,1;1;2;0,5\n0,0;3;4;0,75\n0,1;5;6;1\n0,2;;;\n")
    (tmp_path / "truth.csv").write_text("t,id,x,y\n0,1,3,4\n")
    assert recordings_in([tmp_path]) == [path]
    frames = list(read_people(path, SkeletonInput(mount_xyz_m=(10, 0, 0))))
    assert all(isinstance(seen, Positions) and seen.ids is None for seen in frames)
    assert [seen.stamp_ns for seen in frames] == [0, NS // 10, NS // 5]
    np.testing.assert_array_equal(frames[1].points, [[11, 2, np.nan], [15, 6, np.nan]])
    assert [seen.confidence.tolist() for seen in frames] == [[0.75], [0.5, 1], []]


def test_a_table_of_joints_under_an_unknown_heading_is_no_crowd(tmp_path):
    rows = [f"0,{n},{x},{y},{z}\n" for n, (x, y, z) in enumerate(m.walk(1, 1)[0][0, 0])]
    (tmp_path / "walk.csv").write_text("t,Gelenk,x,y,z\n" + "".join(rows))
    with pytest.raises(InputError, match="add a joint column"):
        list(read_people(tmp_path / "walk.csv", SkeletonInput()))


@pytest.mark.parametrize(("unit", "doubts"), [("m", 1), ("mm", 0)])
def test_detections_in_millimetres_are_doubted(unit, doubts, tmp_path):
    path = tmp_path / "seen.csv"
    path.write_text("t,x,y\n" + "".join(f"{n / 10},{2000 + 100 * n},500\n" for n in range(20)))
    notes = []
    list(read_people(path, SkeletonInput(length_unit=unit), note=notes.append))
    assert ["1000 m/s; check length_unit" in note for note in notes] == [True] * doubts
