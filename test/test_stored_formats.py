"""Bags and accepted sounds that a release wrote. Every later release must open them whole."""

import json
from pathlib import Path

import pytest
from novelty.listening import MODEL, hear, messages, near, room, spans, with_siren, with_tone

from seq_nodes.cli.main import main
from seq_nodes.novelty import Detector, NoveltyModel
from seq_nodes.recordings.bags.reader import Bag

FIXTURES = Path(__file__).with_name("fixtures")
BAG = FIXTURES / "bag_0.3.0"
"""Someone walks through a door into the area `press`, and falls. A siren sounds from 2 to 4 s."""


def count_messages(path):
    notes = []
    with Bag(path, notes.append) as bag:
        count = sum(1 for _ in bag.messages(bag.topics))
        assert (count, notes) == (bag.counts.total(), [])
    return count


def test_every_message_of_a_0_3_0_bag_is_read():
    assert count_messages(BAG) == 377


def test_every_message_of_a_0_2_0_bag_is_read(shared):
    assert count_messages(shared / "data/released/demo_bag_e92c77d") == 3113


def test_a_0_3_0_bag_gives_its_fall_its_counts_and_its_named_sound(tmp_path, capsys):
    main(["report", str(BAG), "--recorded", "--out", str(tmp_path / "site.html")])
    fall, sound, door, totals, _ = capsys.readouterr().out.splitlines()
    assert (fall.split(":")[0], sound.split(":")[0]) == ("Someone fell", "Alarm or siren")
    assert door == "door: 0 crossed to the left, 1 to the right"
    assert totals == "People down: 1; zone entries: 1; sounds: 1"


def test_a_0_3_0_bag_is_evaluated(tmp_path):
    main(["evaluate", str(BAG), "--recorded", "--json", str(tmp_path / "report.json")])
    people, sounds = json.loads((tmp_path / "report.json").read_text())["sections"]
    assert people["methods"]["seq_nodes"]["median_track_s"] == pytest.approx(9.7)
    [event] = sounds["tables"]["events"]
    assert event["name"] == "alarm"
    assert [(event["onset_s"], event["offset_s"])] == near((2, 4), within=0.1)


def test_accepted_sounds_keep_their_names_and_stay_accepted(tmp_path):
    """The file has a named sound, one that got no name, and one accepted without the classifier."""
    path = FIXTURES / "accepted_names_v2.npz"
    stored = NoveltyModel.load(path)
    assert [sound.name for sound in stored.accepted] == ["alarm", "", None]
    stored.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == path.read_bytes()

    audio = with_siren(room(13), 2, 4)
    for start_s, hz in (6, 300), (8, 3300), (11, 1800):
        audio = with_tone(audio, start_s, start_s + 1, hz=hz)
    model = NoveltyModel(contexts=MODEL.contexts, accepted=stored.accepted)
    assert spans(hear(Detector(model), messages(audio))[1]) == near((11, 12))
