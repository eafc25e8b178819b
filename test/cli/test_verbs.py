import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from recordings import messages as m

from seq_nodes.cli.main import main
from seq_nodes.novelty import NoveltyModel
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.streams import NS
from seq_nodes.tracker import TrackerModel

T, JOINTS, TRUTH = walking_scene(12, 2, seed=6)
SCENE, LABELS = sound_scene(12, 3, seed=6)
EARLIER = "t,id,x,y,vx,vy,size_x,size_y,confidence\nearlier work"


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    np.savez("walk.npz", t=T + 100, joints=JOINTS)
    soundfile.write("scene.flac", SCENE, 16_000)
    soundfile.write("room.flac", sound_scene(35, 0, seed=11)[0], 16_000)
    shutil.copy(DEMO_MODEL, "sound.npz")


def command(line):
    main(line.split())


def table(name):
    with open(name, newline="") as file:
        return list(csv.reader(file))


def test_track_writes_each_persons_box_at_the_frames_time():
    command("track walk.npz --out tracks.csv")
    header, *rows = table("tracks.csv")
    assert ",".join(header) == "t,id,x,y,vx,vy,size_x,size_y,confidence,heading,posture"
    assert [row[-1] for row in rows[-2:]] == ["upright"] * 2
    last = np.array([row[:-1] for row in rows[-2:]], float)
    assert last[:, 0] == pytest.approx(T[-1] + 100)
    distances = np.linalg.norm(last[:, None, 2:4] - TRUTH[-2:, 2:], axis=2)
    assert distances.min(axis=0).max() < 0.1


def test_detect_writes_events_and_scores():
    command("detect scene.flac --model sound.npz --out events.csv --scores scores.csv")
    header, *events = table("events.csv")
    assert ",".join(header) == (
        "onset_s,offset_s,min_log_prob,mean_log_prob,"
        "level_db,over_background_db,peak_hz,kind,context,clip,name"
    )
    spans = np.array([event[:2] for event in events], float)
    np.testing.assert_allclose(spans, [label[:2] for label in LABELS], atol=0.25)
    header, *scores = table("scores.csv")
    times, log_probs, drift, _ = np.array(scores, float).T
    assert header == ["t", "log_prob", "drift", "novelty"]
    assert 0 <= drift.max() < 1
    assert times[-1] == pytest.approx(12, abs=0.1)
    assert any(on - 0.1 < times[log_probs.argmin()] < off + 0.1 for on, off, _ in LABELS)


def test_a_folder_gives_one_table_that_names_each_recording():
    Path("day").mkdir()
    for name in ("day/a.flac", "=b.flac", "day/walk.npz"):
        shutil.copy("walk.npz" if "walk" in name else "scene.flac", name)
    command("detect scene.flac --model sound.npz --out one.csv")
    command("detect day =b.flac --model sound.npz --out all.csv --jobs 2")
    header, *one = table("one.csv")
    expected = [[*row, name] for name in ("day/a.flac", "'=b.flac") for row in one]
    assert table("all.csv") == [[*header, "recording"], *expected]


def test_training_is_seeded_and_its_model_detects(capsys):
    for name in ("a", "b"):
        command(f"train novelty room.flac --out {name}.npz --max-steps 30 --seed 5")
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()
    assert (
        capsys.readouterr().out.splitlines()[0]
        == f"a.npz: {NoveltyModel.load(Path('a.npz')).summary()}"
    )
    command("detect scene.flac --model a.npz --out events.csv")
    onsets = [float(row[0]) for row in table("events.csv")[1:]]
    assert onsets == pytest.approx([label[0] for label in LABELS], abs=0.25)


def test_a_trained_tracker_is_used():
    command("train tracker walk.npz --out mine.npz --preset paper --updates 3")
    assert TrackerModel.load(Path("mine.npz")).preset == "paper"
    command("track walk.npz --model mine.npz --out mine.csv")
    command("track walk.npz --out shipped.csv")
    assert table("mine.csv")[1:] not in ([], table("shipped.csv")[1:])


def test_calibrate_keeps_every_previous_model():
    before = Path("sound.npz").read_bytes()
    command("calibrate sound.npz room.flac --out new.npz")
    assert Path("sound.npz").read_bytes() == before != Path("new.npz").read_bytes()
    command("calibrate sound.npz room.flac")
    assert Path("sound.npz").read_bytes() == Path("new.npz").read_bytes()
    command("calibrate sound.npz room.flac room.flac")
    assert Path("sound.npz.previous-1").read_bytes() == before
    assert Path("sound.npz.previous-2").read_bytes() == Path("new.npz").read_bytes()


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("track absent.npz --out kept", "no file or bag at absent.npz"),
        ("track scene.flac --out kept", "no skeleton recording"),
        ("track walk.npz --model sound.npz --out kept", "'novelty' model; give a tracker model"),
        ("track walk.npz --out kept --gate-m wide", "gate_m must be a number"),
        ("track walk.npz --out kept --length-unit mm", "set length_unit"),
        ("track walk.npz --out walk.npz", "is an input and would be lost"),
        ("track walk.npz --out .", "is a folder"),
        ("track walk.npz --out kept/inside", "cannot be written"),
        ("detect walk.npz --model sound.npz --out new", "no readable audio"),
        ("detect scene.flac walk.npz --model sound.npz --out new", "no readable audio"),
        ("detect scene.flac --model walk.npz --out new", "not a seq_nodes model"),
        ("detect scene.flac --model sound.npz --out kept --scores kept", "the same path"),
        ("train novelty walk.npz --out new", "no readable audio"),
        ("train tracker scene.flac --out new", "no skeleton recording"),
        ("calibrate kept room.flac", "not a seq_nodes model"),
        ("run --no-tracker --no-novelty", "nothing is left to start"),
        ("run --params-file kept", "has no ros__parameters"),
        ("detect --model sound.npz --out room.flac scene.flac", "is no table of events"),
        ("detect scene.flac --model sound.npz --out kept", "is no table of events"),
        ("detect scene.flac --model sound.npz --out new --scores walk.npz", "no table of scores"),
        ("track walk.npz --out sound.npz", "is no table of boxes"),
        ("track walk.npz --out new --paths kept", "is no table of path points"),
        ("track walk.npz --out part_0.mcap", "named like a part of a bag"),
        ("train novelty room.flac --out walk.npz", "is no novelty model"),
        ("train tracker walk.npz --out sound.npz", "is no tracker model"),
        ("calibrate sound.npz room.flac --out scene.flac", "is no novelty model"),
        ("evaluate walk.npz --report scene.flac", "is no report"),
        ("evaluate walk.npz --json kept", "is no report"),
        ("extract walk.npz --out new.npz", "give one bag of raw scans"),
        ("detect scene.flac --out new", "there is no model; give one"),
        ("detect scene.flac scene.flac --out new", "no recording gave a result"),
        ("calibrate sound.npz scene.flac", "30 s"),
        ("accept sound.npz", "give one of these"),
        ("accept sound.npz scene.flac --kind 99", "no event of kind 99"),
        ("accept sound.npz scene.flac room.flac --kind 1", "within one recording"),
        ("accept sound.npz --undo 1", "there is no accepted sound 1"),
        ("accept sound.npz scene.flac --out room.flac", "is no novelty model"),
        ("demo scene.flac", "needs --normal RECORDING or --novelty-model MODEL"),
        ("demo walk.npz --labels absent.csv", "absent.csv: No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_no_file(line, reason):
    Path("kept").write_text(EARLIER)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as ended:
        command(line)
    assert reason in ended.value.code
    assert "\n" not in ended.value.code
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_verb_keeps_the_previous_output(number):
    Path("tracks.csv").write_text(EARLIER)
    words = [sys.executable, "-m", "seq_nodes", "track", *["walk.npz"] * 500, "--out", "tracks.csv"]
    verb = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    while verb.poll() is None and not any(p.stat().st_size for p in Path().glob(".tracks.csv.*")):
        time.sleep(0.02)
    verb.send_signal(number)
    errors = verb.communicate(timeout=60)[1]  # ends only once the workers have let go of the pipe
    assert Path("tracks.csv").read_text() == EARLIER
    if number != signal.SIGKILL:
        assert (verb.returncode, errors, list(Path().glob(".tracks*"))) == (130, "", [])


def test_a_batch_survives_a_killed_worker():
    words = [sys.executable, "-m", "seq_nodes", "track", *["walk.npz"] * 8, "--jobs", "2"]
    verb = psutil.Popen([*words, "--out", "all.csv"])
    while not (workers := [c for c in verb.children() if "worker.serve" in str(c.cmdline())]):
        time.sleep(0.01)
    workers[0].kill()
    assert verb.wait(120) == 0
    command("track walk.npz --out one.csv")
    assert [row[:-1] for row in table("all.csv")[1:]] == table("one.csv")[1:] * 8


@pytest.mark.parametrize(
    ("header", "replaced"),
    [
        ("onset_s,offset_s,min_log_prob,mean_log_prob", True),
        ("onset_s,offset_s,min_log_prob,mean_log_prob,recording", True),
        ("onset_s,offset_s,min_log_prob,mean_log_prob,my_verdict", False),
        ("onset_s,offset_s", False),
    ],
)
def test_an_earlier_output_is_replaced_but_labels_are_not(header, replaced):
    Path("events.csv").write_text(header)
    with nullcontext() if replaced else pytest.raises(SystemExit, match="would be lost"):
        command("detect scene.flac --model sound.npz --out events.csv")
    assert (len(table("events.csv")) > 1) == replaced


def test_skipped_files_are_named_and_odd_names_stay_text(capsys):
    Path("day").mkdir()
    shutil.copy("walk.npz", os.fsdecode(b"day/caf\xe9.npz"))
    np.savez("day/empty.npz", t=T, joints=JOINTS * np.nan)
    shutil.copy("room.flac", "day")
    Path("day/notes.doc").write_text("notes")
    command("track day --out tracks.csv --jobs 2")
    assert {row[-1] for row in table("tracks.csv")[1:]} == {r"day/caf\xe9.npz"}
    told = capsys.readouterr().err
    assert "skipped notes.doc" in told
    assert "such as room.flac" in told
    assert "day/empty.npz: nobody is in its 180 frames" in told


def test_detections_give_boxes_and_paths():
    rows = "".join(f"{t / 10},{t / 10},2\n" for t in range(60))
    Path("seen.csv").write_text("t,x,y\n" + rows)
    command("track seen.csv --out tracks.csv --paths paths.csv")
    header, *rows = table("paths.csv")
    assert ",".join(header) == "t,id,ahead_s,x,y,cov_xx,cov_xy,cov_yy"
    last = {float(row[2]): np.array(row[3:], float) for row in rows if row[0] == "5.9"}
    assert last[0][:2] == pytest.approx(np.array(table("tracks.csv")[-1][2:4], float), abs=0.01)
    assert last[2][:2] == pytest.approx([7.9, 2], abs=0.5)
    assert 0 < last[0][2] < last[1][2] < last[2][2]


def test_two_sensors_give_each_person_one_box_a_moment():
    records = [("/tf_static", m.START_NS, m.transform("map", "far", (0, 3, 0)))]
    for t, joints in zip(T[:60], JOINTS, strict=False):
        at = m.START_NS + round(t * NS)
        records.append(("/a", at, m.plain_cloud(joints, at, "map")))
        late = m.plain_cloud(joints - np.float32([0, 3, 0]), at, "far")
        records.append(("/b", at + NS // 5, late))
    m.write_bag(Path("bag"), records)
    command("track bag --topic a,b --fixed-frame map --out tracks.csv")
    keys = [tuple(row[:2]) for row in table("tracks.csv")[1:]]
    assert len({person for _, person in keys}) == 2
    assert len(keys) == len(set(keys)) > 110


def test_people_who_get_no_box_are_an_error():
    np.savez("arms.npz", t=T, joints=np.where(np.arange(13)[:, None] < 7, JOINTS, np.nan))
    with pytest.raises(SystemExit, match=r"180 frames have people, and 0 have boxes.*min_joints"):
        command("track arms.npz --min-joints 8 --out tracks.csv")
    assert not Path("tracks.csv").exists()


def test_a_verb_takes_the_names_of_the_launch_arguments():
    command("detect scene.flac --model sound.npz --out flags.csv")
    command("detect scene.flac novelty_model:=sound.npz audio_topic:=/mic --out launch.csv")
    assert table("launch.csv") == table("flags.csv")
    assert len(table("launch.csv")) == 1 + len(LABELS)


@pytest.mark.parametrize(("name", "remedy"), [("-", "/dev/stdout"), ("boxes.xlsx", r"as \.csv")])
def test_an_output_whose_name_promises_something_else_is_refused(name, remedy):
    with pytest.raises(SystemExit, match=remedy):
        command(f"track walk.npz --out {name}")
    assert not Path(name).exists()
