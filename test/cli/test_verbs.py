import csv
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from seq_nodes.cli.main import main
from seq_nodes.novelty import NoveltyModel
from seq_nodes.ros.bringup.system import DEMO_MODEL, plan
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.tracker import TrackerModel

T, JOINTS, TRUTH = walking_scene(12, 2, seed=6)
SCENE, LABELS = sound_scene(12, 3, seed=6)


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    np.savez("walk.npz", t=T + 100, joints=JOINTS)
    soundfile.write("scene.flac", SCENE, 16_000)
    soundfile.write("room.flac", sound_scene(30, 0, seed=11)[0], 16_000)
    shutil.copy(DEMO_MODEL, "sound.npz")


def command(line):
    main(line.split())


def table(name):
    with open(name, newline="") as file:
        return list(csv.reader(file))


def test_track_writes_each_persons_box_at_the_frames_time():
    command("track walk.npz --out tracks.csv")
    header, *rows = table("tracks.csv")
    assert ",".join(header) == "t,id,x,y,vx,vy,size_x,size_y,confidence"
    last = np.array(rows[-2:], float)
    assert last[:, 0] == pytest.approx(T[-1] + 100)
    distances = np.linalg.norm(last[:, None, 2:4] - TRUTH[-2:, 2:], axis=2)
    assert distances.min(axis=0).max() < 0.1


def test_detect_writes_events_and_scores():
    command("detect scene.flac --model sound.npz --out events.csv --scores scores.csv")
    header, *events = table("events.csv")
    assert ",".join(header) == "onset_s,offset_s,min_log_prob,mean_log_prob"
    np.testing.assert_allclose(np.array(events, float)[:, :2], [x[:2] for x in LABELS], atol=0.25)
    header, *scores = table("scores.csv")
    times, log_probs = np.array(scores, float).T
    assert header == ["t", "log_prob"]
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


def test_calibrate_replaces_the_model_unless_told_otherwise():
    before = Path("sound.npz").read_bytes()
    command("calibrate sound.npz room.flac --out new.npz")
    assert Path("sound.npz").read_bytes() == before != Path("new.npz").read_bytes()
    command("calibrate sound.npz room.flac")
    assert Path("sound.npz").read_bytes() == Path("new.npz").read_bytes()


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
        ("detect walk.npz --model sound.npz --out kept", "no readable audio"),
        ("detect scene.flac walk.npz --model sound.npz --out kept", "no readable audio"),
        ("detect scene.flac --model walk.npz --out kept", "not a seq_nodes model"),
        ("detect scene.flac --model sound.npz --out kept --scores kept", "the same path"),
        ("train novelty walk.npz --out kept", "no readable audio"),
        ("train tracker scene.flac --out kept", "no skeleton recording"),
        ("calibrate kept room.flac", "not a seq_nodes model"),
        ("run --no-tracker --no-novelty", "nothing is left to start"),
        ("run --params-file kept", "has no ros__parameters"),
        ("run --record kept", "exists already; record to a new folder"),
        ("demo scene.flac", "add --normal RECORDING or --novelty-model MODEL"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_no_file(line, reason):
    Path("kept").write_text("earlier work")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as ended:
        command(line)
    assert reason in ended.value.code
    assert "\n" not in ended.value.code
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_verb_keeps_the_previous_output(number):
    Path("tracks.csv").write_text("earlier work")
    words = [sys.executable, "-m", "seq_nodes", "track", *["walk.npz"] * 500, "--out", "tracks.csv"]
    verb = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    while verb.poll() is None and not any(p.stat().st_size for p in Path().glob(".tracks.csv.*")):
        time.sleep(0.02)
    verb.send_signal(number)
    errors = verb.communicate(timeout=60)[1]  # ends only once the workers have let go of the pipe
    assert Path("tracks.csv").read_text() == "earlier work"
    if number != signal.SIGKILL:
        assert (verb.returncode, errors, list(Path().glob(".tracks*"))) == (130, "", [])


def test_the_doctor_finds_a_tilted_sensor_in_centimetres(capsys):
    pitch = np.radians(30)
    turn = [[np.cos(pitch), 0, np.sin(pitch)], [0, 1, 0], [-np.sin(pitch), 0, np.cos(pitch)]]
    np.savez("tilted.npz", t=T, joints=100 * JOINTS @ turn)
    command("doctor tilted.npz")
    words = dict(word.split(":=") for word in capsys.readouterr().out.splitlines()[-1].split()[4:])
    assert (words["play"], words["length_unit"], words["novelty"]) == ("tilted.npz", "cm", "false")
    assert np.array(words["mount_rpy_deg"].split(","), float) == pytest.approx([0, 30, 0], abs=2)


def test_the_doctor_hears_clipping_and_a_model_of_another_site(capsys):
    soundfile.write("hot.wav", np.clip(SCENE * 200, -1, 1), 16_000)
    soundfile.write("whine.wav", SCENE + 0.1 * np.sin(np.arange(len(SCENE))), 16_000)
    soundfile.write("hiss.wav", np.random.default_rng(0).normal(0, 0.1, 160_000), 16_000)
    command("doctor hot.wav")
    assert "the audio clips" in capsys.readouterr().out
    command("doctor hiss.wav --novelty-model sound.npz")
    assert "dB from the model's" in capsys.readouterr().out
    command("doctor whine.wav --novelty-model sound.npz")
    assert "the model does not know this sound" in capsys.readouterr().out
    command("doctor room.flac --novelty-model sound.npz")
    assert "PROBLEM" not in capsys.readouterr().out


def test_the_listener_is_drawn_in_the_frame_that_a_parameter_file_tracks_in():
    Path("mine.yaml").write_text("/**:\n  ros__parameters:\n    fixed_frame: odom\n")
    system = plan({"params_file": "mine.yaml"})
    assert system.display_frame == "odom"
    assert [node.parameters for node in system.nodes] == [{}, {"display_frame": "odom"}]
