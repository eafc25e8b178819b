"""The names of sounds, in the table of events, on the terminal and on both pages."""

import csv
import html
import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from recordings import messages as m

from seq_nodes.cli.batch import write_tables
from seq_nodes.cli.main import main
from seq_nodes.cli.tables import EVENTS, event_row
from seq_nodes.evaluation.feedback import LOGGED
from seq_nodes.evaluation.novelty.accept_commands import accept_command
from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.settings import Request
from seq_nodes.novelty import DetectorSettings, Event
from seq_nodes.streams import NS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_bag(sounds):
    """Each sound is a second long. It is its level over the background, and its event's values."""
    records = []
    for number, (over_db, values) in enumerate(sounds, 1):
        at = m.START_NS + number * NS
        scores = m.table(time=at / NS + np.arange(100) / 100)
        records.append(("/acoustic_novelty_node/scores", at, m.cloud(scores, at)))
        event = {"event_id": number, "onset_ns": at, "offset_ns": at + NS, "started_ns": 1}
        event |= {"over_background_db": over_db, "kind": 1}
        for phase, more in (("onset", {"name": "water"}), ("end", values)):
            message = m.status(**event | more, phase=phase)
            records.append(("/acoustic_novelty_node/events", at, message))
    m.write_bag(Path("bag"), records)


def test_the_operators_page_puts_a_faint_scream_above_many_loud_sounds(capsys):
    alarms = [(30, {"name": "alarm"})] * 25
    write_bag([(50, {}), (40, {"name": "dog"}), *alarms, (6, {"name": "scream"})])
    main(["report", "bag", "--out", "site.html"])
    page = Path("site.html").read_text()
    titles = re.findall(r"<h3>\d+\. (.*)</h3>", page)
    assert titles == [*["Alarm or siren"] * 19, "Scream", "An unusual sound", "Dog"]
    assert "Urgent sounds: <b>26</b>" in page
    lines = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"Scream: \d{4}-.*", lines[-3])
    assert lines[-2] == "People down: 0; zone entries: 0; sounds: 28"


def test_the_evaluation_lists_final_names_with_the_urgent_ones_first(capsys):
    dog, glass = {"name": "dog"}, {"name": "glass", "kind": 2}
    write_bag([(40, dog), (40, dog), (40, {}), (6, glass)])
    main(["evaluate", "bag", "--recorded", "--report", "r.html"])
    assert "named sounds: glass (1), dog (2)" in capsys.readouterr().out
    tables = json.loads(Path("r.json").read_text())["sections"][0]["tables"]
    assert [event["name"] for event in tables["events"]] == ["dog", "dog", "", "glass"]
    assert [kind["names"] for kind in tables["kinds"]] == [{"glass": 1}, {"dog": 2}]
    cells = re.findall("<td>((?:dog|glass).*?)</td>", Path("r.html").read_text())
    assert cells == ["glass (1)", "dog (2)", "glass", "dog", "dog"]


@pytest.mark.parametrize("words", ["report bag --out", "evaluate bag --recorded --report"])
def test_a_name_from_a_bag_is_shown_as_text(words):
    write_bag([(9, {"name": "<script>{x}"})])
    main([*words.split(), "page.html"])
    page = Path("page.html").read_text()
    assert (html.escape("<script>{x}") in page, "<script>" in page) == (True, False)


def test_the_table_has_the_name_before_the_recording(capsys):
    def job(recording, feedback):
        event = Event(1, "end", 0, NS, -9.0, -8.0, -5.0, "quiet", name=recording.name)
        yield {EVENTS: [event_row(event, 0, "")]}

    write_tables(job, [Path("a/scream"), Path("b/scream")], {EVENTS: Path("events.csv")}, jobs=1)
    with open("events.csv", newline="") as file:
        assert [row[-3:] for row in csv.reader(file)] == [
            ["clip", "name", "recording"],
            ["", "scream", "a/scream"],
            ["", "scream", "b/scream"],
        ]
    assert capsys.readouterr().err.endswith("events.csv: 2 events\nNamed sounds: scream (2)\n")


@pytest.mark.parametrize("words", ["detect --out", "evaluate --report", "report --out"])
def test_each_verb_passes_both_settings_on(words):
    soundfile.write("room.wav", np.zeros(160), 16_000)
    names = ["--sound-names-model", "names.tflite", "--normal-sound-names", "speech,cat"]
    with pytest.raises(SystemExit, match="normal_sound_names has 'cat'"):
        main([*words.split(), "new", "room.wav", *names])


def test_the_page_says_that_recorded_events_cannot_be_named_without_their_audio(capsys):
    write_bag([(9, {})])
    main(["report", "bag", "--sound-names-model", "names.tflite", "--out", "site.html"])
    assert "settings have no effect on them" in capsys.readouterr().err


def test_the_accept_command_finds_the_names_model_from_any_folder(tmp_path):
    soundfile.write("room.wav", np.zeros(160), 16_000)
    settings = DetectorSettings(sound_names_model="names.tflite", normal_sound_names="dog")
    reader = Reader(Path("room.wav"), Request(detector=settings), LOGGED)
    command = accept_command(reader, DetectorOutput(), [{"onset_s": 1, "offset_s": 2}])
    assert f"--sound-names-model={tmp_path}/names.tflite --normal-sound-names=dog" in command
