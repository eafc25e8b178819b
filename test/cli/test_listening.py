"""The verbs of sound: no model, contexts, clips, accepting, and the report's commands."""

import csv
import html
import json
import re
import shlex
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
from recordings import messages as m

from seq_nodes.cli.main import main
from seq_nodes.novelty import NoveltyModel
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.streams import NS

RATE_HZ = 16_000
ROOM = sound_scene(70, 0, seed=11)[0]
CONTEXT = "=<b>hall</b> $(id)"


def with_beeps(samples, hz_by_onset):
    samples = samples.copy()
    for onset_s, hz in hz_by_onset.items():
        beep = 0.2 * np.sin(2 * np.pi * hz * np.arange(RATE_HZ) / RATE_HZ)
        samples[onset_s * RATE_HZ :][:RATE_HZ] += beep
    return samples


def audio_bag(name, samples, context_by_time=None):
    records = []
    for second, block in enumerate(np.split(samples, len(samples) // RATE_HZ)):
        at = m.START_NS + second * NS
        records.append(("/audio", at + NS, m.audio_cloud(block, at)))
    for time_s, context in (context_by_time or {}).items():
        message = m.make("std_msgs/msg/String", data=context)
        records.append(("/acoustic_novelty_node/context", m.START_NS + time_s * NS, message))
    m.write_bag(Path(name), records)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DEMO_MODEL, "site.npz")


def detect(*words):
    main(["detect", *words, "--out", "events.csv"])
    with open("events.csv", newline="") as file:
        return list(csv.DictReader(file))


def onsets(events):
    return [round(float(event["onset_s"])) for event in events]


def test_with_no_model_the_first_half_minute_is_normal(capsys):
    soundfile.write("room.wav", with_beeps(ROOM[: 45 * RATE_HZ], {38: 2500}), RATE_HZ)
    (event,) = detect("room.wav")
    assert (onsets([event]), event["min_log_prob"]) == ([38], "nan")
    assert float(event["peak_hz"]) == pytest.approx(2500, rel=0.1)
    assert "were taken as normal and not judged" in capsys.readouterr().err
    Path("room.txt").write_text("5\t6\tearly\n38\t39\tbeep\n")
    main(["evaluate", "room.wav", "--labels", "room.txt", "--no-baselines", "--report", "r.html"])
    (section,) = json.loads(Path("r.json").read_text())["sections"]
    assert [label["found"] for label in section["tables"]["labels"]] == [False, True]
    assert "1 labels end before the first score" in section["notes"][0]


def test_a_short_recording_in_a_batch_is_named_and_the_rest_is_used(capsys):
    soundfile.write("long.wav", with_beeps(ROOM[: 45 * RATE_HZ], {38: 2500}), RATE_HZ)
    soundfile.write("short.wav", ROOM[:RATE_HZ], RATE_HZ)
    assert onsets(detect("short.wav", "long.wav", "--jobs", "1")) == [38]
    assert "short.wav ends before" in capsys.readouterr().err


def test_clips_are_stored_only_when_asked_and_hold_the_event():
    samples = with_beeps(ROOM[: 20 * RATE_HZ], {15: 2500})
    soundfile.write("room.wav", samples, RATE_HZ)
    assert detect("room.wav", "--model", "site.npz")[0]["clip"] == ""
    assert not list(Path().rglob("*.flac"))
    (event,) = detect("room.wav", "--model", "site.npz", "--clips", "clips")
    clip, _ = soundfile.read(event["clip"])
    assert len(clip) / RATE_HZ == pytest.approx(3, abs=0.3)
    assert clip[18_000:30_000].std() == pytest.approx(samples[15 * RATE_HZ :][:RATE_HZ].std(), 0.05)


def test_each_context_of_a_bag_gets_its_own_normal():
    hum = 0.1 * np.sin(np.arange(len(ROOM)) * 0.7) * (np.arange(len(ROOM)) >= 35 * RATE_HZ)
    patrol = (ROOM + hum).astype("f4")
    audio_bag("normal", patrol, {35: CONTEXT})
    audio_bag("today", with_beeps(patrol, {10: 4000, 50: 4000}), {35: CONTEXT})
    main(["train", "novelty", "normal", "--out", "rooms.npz", "--max-steps", "10"])
    assert list(NoveltyModel.load("rooms.npz").contexts) == ["", CONTEXT]
    events = detect("today", "--model", "rooms.npz")
    assert onsets(events) == [10, 50]
    assert [event["context"] for event in events] == ["", f"'{CONTEXT}"]
    main(["evaluate", "today", "--model", "rooms.npz", "--no-baselines", "--report", "r.html"])
    page = Path("r.html").read_text()
    assert html.escape(CONTEXT) in page
    assert "<b>" not in page


def test_the_reports_command_accepts_one_kind_which_can_be_listed_and_undone(capsys):
    name = "it's $HOME"
    audio_bag(name, with_beeps(ROOM[: 20 * RATE_HZ], {3: 3000, 7: 700, 11: 3000, 15: 3000}))
    main(["evaluate", name, "--model", "site.npz", "--no-baselines", "--report", "r.html"])
    (section,) = json.loads(Path("r.json").read_text())["sections"]
    assert [kind["count"] for kind in section["tables"]["kinds"]] == [3, 1]
    page = Path("r.html").read_text()
    second = datetime.fromtimestamp(
        m.START_NS // NS + int(section["tables"]["events"][0]["onset_s"])
    )
    assert f"<td>{second:%Y-%m-%d %H:%M:%S}</td>" in page

    frequent, rare = map(html.unescape, re.findall("<code>(.*)</code>", page))
    main(shlex.split(frequent)[1:])
    assert onsets(detect(name, "--model", "site.npz")) == [7]
    main(shlex.split(rare)[1:])
    assert detect(name, "--model", "site.npz") == []
    assert Path("site.npz.previous-1").read_bytes() == DEMO_MODEL.read_bytes()

    capsys.readouterr()
    main(["accept", "site.npz", "--list"])
    numbers = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()]
    main(["accept", "site.npz", "--undo", *numbers[:-1]])
    assert onsets(detect(name, "--model", "site.npz")) == [3, 11, 15]
