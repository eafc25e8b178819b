import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import messages as m

from seq_nodes.errors import InputError
from seq_nodes.recordings.files.labels import Label, read_areas, read_labels, read_places
from seq_nodes.recordings.files.skeleton_npz import skeleton_writer, written_by_us
from seq_nodes.recordings.inputs import file_sightings, read_people
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.streams import JOINT_NAMES, NS, Skeletons

MOTION = m.walk(3)[0].round(3)
TIMES = np.array([0, 0.25, 0.5])
ROWS = [
    f"{t},{person},{name},{x:.3f},{y:.3f},{z:.3f}"
    for t, frame in zip(TIMES, MOTION, strict=True)
    for person, body in enumerate(frame)
    for name, (x, y, z) in zip(JOINT_NAMES, body, strict=True)
]
HEADER = "t,person,joint,x,y,z"
TABLES = {
    "skeletons": "\n".join([HEADER, *ROWS, ""]),
    "places": "t,id,x,y\n0.5,1,1.25,-2.5\n1.5,2,3.5,4.75\n",
    "labels": "onset_s,offset_s,label\n0.5,1.25,Tür\n61.5,62.75,glass\n",
}


def check_motion(path, **settings):
    frames = list(read_people(path, SkeletonInput(**settings)))
    assert [(s.stamp_ns, s.frame_id) for s in frames] == [(t * NS, "map") for t in TIMES]
    np.testing.assert_allclose([seen.joints for seen in frames], MOTION, atol=1e-6)


def check(kind, path):
    if kind == "skeletons":
        check_motion(path)
    elif kind == "places":
        assert list(read_places(path)) == [(0.5, 1, 1.25, -2.5), (1.5, 2, 3.5, 4.75)]
    else:
        assert read_labels(path) == [(0.5, 1.25, "Tür"), (61.5, 62.75, "glass")]


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


def heading(change):
    return lambda text: (change(text[: text.index("\n")]) + text[text.index("\n") :]).encode()


SAVED = {
    "clean": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows": lambda text: text.encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "quoted": by_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "padded": by_line(lambda line: line.replace(",", " , ") + ",,"),
    "empty rows": by_line(lambda line: line + "\n,,,\n"),
    "empty first column": by_line(lambda line: "," + line),
    "columns reversed": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "title": heading(lambda line: "Hall, Monday\n\n" + line),
    "capitals": heading(str.upper),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("kind", TABLES)
def test_a_table_as_spreadsheets_save_it(kind, form, tmp_path):
    (tmp_path / "table.CSV").write_bytes(SAVED[form](TABLES[kind]))
    check(kind, tmp_path / "table.CSV")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("places", "Time (ms),Person,X [cm],y_mm\n500,1.0,125,-2500\n1500,2,350,4750\n"),
        ("places", "# made today\nt_ms;id;x;y_mm\n500;1;1,25;-2.500,0\n1 500,0;2;3,5;4,750.0\n"),
        ("labels", '"0.5"\t"1.25"\t"Tür"\n"61.5"\t"62.75"\t"glass"\t\n'),
        ("labels", "Start,End,Class\n1:01.5,0:01:02.75,glass\n0.5,1.25,Tür\n"),
        ("labels", "0.500000\t1.250000\tTür\n\\\t100.0\t900.0\n61,500000\t62,750000\tglass\n"),
    ],
)
def test_other_headings_units_and_audacity(kind, text, tmp_path):
    (tmp_path / "table.txt").write_text(text, "utf-8")
    check(kind, tmp_path / "table.txt")


def test_labels_may_be_points_unnamed_or_absent(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text("2.0\t2.0\t\n3\t4\tdoor slams, twice\n")
    assert read_labels(path) == [Label(2, 2), Label(3, 4, "door slams, twice")]
    path.write_text("onset_s,offset_s\n")
    assert read_labels(path) == []


@pytest.mark.parametrize(
    ("read", "text", "words"),
    [
        (read_labels, "onset_s,offset_s\n3,2\n", "line 2: a label runs from 3 to 2"),
        (read_labels, "onset_s,offset_s\n1,5,2,5\n", "line 2: there are 4 cells"),
        (read_labels, 'onset_s,offset_s\n"1,234",2000\n', "two readings"),
        (read_labels, "onset_s,offset_s\n1,inf\n", "offset is 'inf'"),
        (read_labels, "onset (frames),offset (frames)\n1,2\n", "unknown unit"),
        (read_labels, "when,what\n1,2\n", "no header row"),
        (read_labels, "onset_s,offset_s\n#VALUE!,2\n", "onset is '#VALUE!'"),
        (read_labels, "#N/A\t2\n", "no Audacity label"),
        (read_labels, "0\t1\t2.5\t3.5\n", "no header row"),
        (read_labels, "\n", "is empty"),
        (read_places, "t,x,y\n0,1,\n", "line 2: y is ''"),
        (read_places, "t,x,x,y\n0,1,2,3\n", "repeated"),
        (read_places, "PK\3\4\0\0", "not a text table"),
        (read_places, "t,x,y\n" + "1" * 100_000, "not a text table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_ambiguous_table_is_refused_with_its_line(read, text, words, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        list(read(tmp_path / "table.csv"))


@given(st.permutations(ROWS))
def test_skeleton_rows_in_any_order(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "shuffled.csv"
    path.write_text("\n".join([HEADER, *rows]))
    check_motion(path)


def test_skeleton_rows_by_number_in_another_layout(tmp_path):
    rows = [
        f"{t},{'ab'[person]},{joint},{x},{y},{z}"
        for t, frame in zip(TIMES, MOTION, strict=True)
        for person, body in enumerate(m.in_layout(frame, "body25"))
        for joint, (x, y, z) in enumerate(body)
    ]
    (tmp_path / "walk.csv").write_text("\n".join([HEADER, *rows]))
    check_motion(tmp_path / "walk.csv")


def test_unknown_joints_are_passed_over_and_remarked_on_only_if_ours_are_lacking(tmp_path, caplog):
    path = tmp_path / "walk.csv"
    path.write_text(TABLES["skeletons"].replace("l_knee", "Knee Left") + "0,0,neck,1,1,1\n")
    check_motion(path)
    assert not caplog.messages
    path.write_text(TABLES["skeletons"].replace("l_wrist", "l_hand") + "0.75,,,,,\n")
    frames = list(read_people(path, SkeletonInput()))
    assert [np.isnan(seen.joints).sum() for seen in frames] == [6, 6, 6, 0]
    assert "has no l_wrist, and names such as 'l_hand' are unknown" in caplog.text


def test_two_people_without_a_person_column_are_refused(tmp_path):
    (tmp_path / "walk.csv").write_text(TABLES["skeletons"].replace("person", "remark"))
    with pytest.raises(InputError, match=r"same joint twice.*person column"):
        check_motion(tmp_path / "walk.csv")


def test_the_forms_of_an_npz_file(tmp_path):
    path, nobody = tmp_path / "walk.npz", np.full_like(MOTION[:, :1], np.nan)
    coco = np.array([m.in_layout(frame, "coco17") for frame in MOTION])
    for arrays in (
        {"joints": np.concatenate([nobody, MOTION], axis=1)},
        {"joints": np.asfortranarray(MOTION.astype(">f8"))},
        {"joints": coco},
        {"joints": MOTION[:, :, ::-1], "joint_names": JOINT_NAMES[::-1]},
    ):
        np.savez_compressed(path, t=TIMES, **arrays)
        check_motion(path)
    np.savez(path, t=TIMES, joints=(1000 * MOTION).round().astype(int))
    check_motion(path, length_unit="mm")
    raw = next(file_sightings(path, SkeletonInput(length_unit="mm")))
    np.testing.assert_allclose(raw.joints, 1000 * MOTION[0], atol=0.01)
    np.savez(path, t=TIMES, joints=MOTION[:, 0])
    assert [len(seen.joints) for seen in read_people(path, SkeletonInput())] == [1, 1, 1]


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"time": TIMES, "joints": MOTION}, "lacks the arrays t and joints"),
        ({"t": TIMES[:2], "joints": MOTION}, r"t is \[2\]"),
        ({"t": TIMES * np.nan, "joints": MOTION}, "t finite"),
        ({"t": TIMES + 1e30, "joints": MOTION}, "in seconds"),
        ({"t": TIMES.astype(object), "joints": MOTION}, "pickled"),
        ({"t": TIMES, "joints": MOTION[..., :2]}, "pixels"),
        ({"t": TIMES, "joints": MOTION[:, :, :12]}, "12 joints; set joint_layout"),
        ({"t": TIMES, "joints": MOTION * 1000}, "set length_unit to mm"),
        ({"t": TIMES[:0], "joints": MOTION[:0]}, "no frames"),
    ],
)
def test_a_wrong_npz_file_is_refused_by_name(arrays, words, tmp_path):
    np.savez(tmp_path / "walk.npz", **arrays)
    with pytest.raises(InputError, match=f"walk.npz.*{words}"):
        check_motion(tmp_path / "walk.npz")


def test_files_that_claim_gigabytes_are_refused_under_a_memory_cap(tmp_path):
    shapes = {
        "a": [(10**10,), (10**10, 13, 3)],
        "b": [(1,), (1, 10**9, 13, 3)],
        "c": [(1,), (1, 10**9, 3)],
    }
    for name, pair in shapes.items():
        with zipfile.ZipFile(tmp_path / f"{name}.npz", "w") as archive:
            for member, shape in zip(("t.npy", "joints.npy"), pair, strict=True):
                with archive.open(member, "w") as file:
                    about = {"descr": "<f8", "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, about)
                    file.write(bytes(8))
    with open(tmp_path / "d.csv", "wb") as file:
        file.truncate(2**32)
    program = """if True:
        import pathlib, resource, sys
        from seq_nodes.process import use_one_thread
        use_one_thread()
        from seq_nodes.recordings.inputs import InputError, SkeletonInput, read_people
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            try:
                list(read_people(path, SkeletonInput()))
            except InputError as error:
                print(error)
        print(sorted({"scipy", "torch", "rosbags", "av", "matplotlib"} & set(sys.modules)))"""
    lines = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    expected = ["cut off", "cut off", "cut off", "not a text table", "[]"]
    assert [words in line for words, line in zip(expected, lines.splitlines(), strict=True)] == [
        True
    ] * 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_typographic_minus_is_read_as_one(tmp_path, encoding):
    rows = "".join(f"{t},1,3.218,\N{MINUS SIGN}0.236\n" for t in range(150))
    (tmp_path / "truth.csv").write_text(f"t,id,x,y\n{rows}", encoding)
    assert [y for *_, y in read_places(tmp_path / "truth.csv")] == [-0.236] * 150


def test_a_short_utf8_table_is_not_taken_for_windows_text(tmp_path):
    text = "x,y,radius\n1.5,\N{MINUS SIGN}2.5,0.75\n3.25,4.5,1.5\n"
    (tmp_path / "areas.csv").write_text(text, "utf-8")
    assert read_areas(tmp_path / "areas.csv").tolist() == [[1.5, -2.5, 0.75], [3.25, 4.5, 1.5]]


def test_a_long_shuffled_table_keeps_its_people_and_its_line_numbers(tmp_path):
    rows = [f"{t / 8},{name},{x},{t}" for t in range(3000) for name, x in (("Ann", 1), ("Bo", 3))]
    np.random.default_rng(0).shuffle(rows)
    path = tmp_path / "seen.csv"
    path.write_text("\n".join(["t,id,x,y", *rows]))
    frames = list(read_people(path, SkeletonInput()))
    assert [seen.points[:, 1].tolist() for seen in frames] == [[t, t] for t in range(3000)]
    assert len({pair for s in frames for pair in zip(s.ids, s.points[:, 0], strict=True)}) == 2
    path.write_text("\n".join(["t,id,x,y", *rows, "", "9,Bo,3,far"]))
    with pytest.raises(InputError, match="line 6003: y is 'far'"):
        list(read_people(path, SkeletonInput()))


def table_of(times_by_joint):
    rows = [
        f"{times_by_joint(frame, 13 * person + joint)},{person},{joint},{x},{y},{z}"
        for (frame, person, joint), (x, y, z) in zip(
            np.ndindex(3, 2, 13), MOTION.reshape(-1, 3), strict=True
        )
    ]
    return "\n".join(["timestamp,person,joint,x,y,z", *rows])


@pytest.mark.parametrize(("unit", "scale"), [("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
@pytest.mark.parametrize("start_s", [0, 1_700_000_000])
def test_times_in_an_unstated_unit_are_read_and_noted(unit, scale, start_s, tmp_path):
    times = (start_s * scale + TIMES * scale).astype(np.int64)
    (tmp_path / "walk.csv").write_text(table_of(lambda frame, _: times[frame]))
    np.savez(tmp_path / "walk.npz", t=times, joints=MOTION)
    (tmp_path / "truth.csv").write_text("t,x,y\n" + "".join(f"{t},1,1\n" for t in times))
    notes = []
    for name in ("walk.csv", "walk.npz"):
        frames = read_people(tmp_path / name, SkeletonInput(), note=notes.append)
        assert [seen.stamp_ns / NS - start_s for seen in frames] == pytest.approx(TIMES, abs=1e-5)
    places = read_places(tmp_path / "truth.csv", note=notes.append)
    assert [place[0] - start_s for place in places] == pytest.approx(TIMES, abs=1e-5)
    assert [f"read the times as {unit}" in note for note in notes] == [True] * 3


def test_a_stated_unit_stands_however_slow_the_frames(tmp_path):
    text = table_of(lambda frame, _: 33 * frame).replace("timestamp", "t_s")
    (tmp_path / "walk.csv").write_text(text)
    assert list(read_people(tmp_path / "walk.csv", SkeletonInput()))[1].stamp_ns == 33 * NS


@pytest.mark.parametrize("lag_s", [1e-6, 1e-3, 0.007])
def test_joints_with_a_stamp_each_make_whole_frames(lag_s, tmp_path):
    (tmp_path / "walk.csv").write_text(table_of(lambda frame, row: TIMES[frame] + row * lag_s))
    check_motion(tmp_path / "walk.csv")


def test_written_skeletons_are_read_back(tmp_path):
    rated = np.linspace(0.01, 1, 26, dtype="f4").reshape(2, 13)
    frames = [
        Skeletons(MOTION[0, :count].astype("f4"), count * NS // 4, confidence=rated[:count])
        for count in (0, 1, 2)
    ]
    with skeleton_writer(tmp_path / "out.npz") as write:
        for seen in frames:
            write(seen)
    np.savez(tmp_path / "own.npz", t=TIMES, joints=MOTION)
    assert [written_by_us(tmp_path / f"{n}.npz") for n in ("out", "own", "no")] == [1, 0, 0]
    assert np.load(tmp_path / "out.npz")["joints"].shape == (3, 2, 13, 3)
    for read, seen in zip(read_people(tmp_path / "out.npz", SkeletonInput()), frames, strict=True):
        assert read.stamp_ns == seen.stamp_ns
        np.testing.assert_array_equal(read.joints, seen.joints)
        np.testing.assert_array_equal(read.confidence, seen.confidence)


def test_a_tilted_sensors_skeletons_are_stored_in_its_frame_and_read_upright(tmp_path):
    levelling = np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])
    with skeleton_writer(tmp_path / "out.npz") as write:
        for t, joints in zip(TIMES, MOTION, strict=True):
            write(Skeletons(joints, round(t * NS)), levelling)
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npz")["joints"], MOTION @ levelling, atol=1e-6
    )
    check_motion(tmp_path / "out.npz")


def test_a_table_of_many_recordings_gives_each_its_own_labels(tmp_path):
    path = tmp_path / "meta.tsv"
    rows = ["audio\\A.wav\t2\t3", "\t4\t5", "day/b.wav\t6\t7", "night/b.wav\t8\t9", "c.wav\t\t"]
    path.write_text("\n".join(["filename\tonset\toffset", *rows]))
    assert read_labels(path, Path("a.flac")) == [Label(2, 3), Label(4, 5)]
    assert read_labels(path, Path("night/b.wav")) == [Label(8, 9)]
    assert read_labels(path, Path("c.wav")) == []
    for recording in (None, Path("b.wav"), Path("d.wav")):
        with pytest.raises(InputError, match="unclear which are about"):
            read_labels(path, recording)
