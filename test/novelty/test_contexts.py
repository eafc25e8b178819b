import zipfile

import numpy as np
import pytest
from novelty.listening import MODEL, RATE, hear, hiss, messages, near, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import MAX_CONTEXTS, Context, Detector, NoveltyModel, NoveltyTraining
from seq_nodes.novelty.learning.train import train_novelty
from seq_nodes.streams import NS

YARD = "../yard/ü"


def patrol(seconds, seed):
    """Five seconds in the room, five in a loud yard, and so on."""
    in_yard = np.arange(seconds * RATE) // (5 * RATE) % 2
    audio = np.where(in_yard, hiss(seconds, 0.05, seed), room(seconds, seed))
    return audio, [Context(YARD * (s // 5 % 2), s * NS) for s in range(5, seconds, 5)]


def test_a_new_context_is_learnt_from_short_stays_and_switching_is_no_event():
    audio, switches = patrol(100, 1)
    audio = with_tone(with_tone(with_tone(audio, 22, 23), 82, 83), 87, 88, 0.15)
    detector = Detector(MODEL)
    _, events = hear(detector, switches + messages(audio, RATE))
    assert spans(events) == near((22, 23), (82, 83), (87, 88))
    assert [event.context for event in events[1::2]] == ["", "", YARD]
    assert detector.health()["context"] == YARD


def test_training_gives_each_context_its_own_normal_and_no_name_is_a_path(tmp_path, caplog):
    audio, switches = patrol(40, 2)
    recording = [*switches, Context("lift", 39 * NS), *messages(audio, RATE)]
    train_novelty([recording], NoveltyTraining(max_steps=20)).save(tmp_path / "model.npz")
    assert "'lift' is left out" in caplog.text
    assert not any("yard" in name for name in zipfile.ZipFile(tmp_path / "model.npz").namelist())
    model = NoveltyModel.load(tmp_path / "model.npz")
    assert list(model.contexts) == ["", YARD]
    audio, switches = patrol(20, 3)
    _, events = hear(Detector(model), switches + messages(with_tone(audio, 13, 16), RATE))
    assert spans(events)[0] == pytest.approx((13, 15), abs=0.1)
    assert events[1].end_reason == "context"


def test_a_sound_that_outlasts_the_warm_up_is_dated_from_the_switch():
    model = MODEL.with_context("hall", MODEL.contexts[""])
    audio = with_tone(with_tone(room(15), 5, 7), 10, 10.3)
    switches = [Context("hall", 5 * NS), Context("", 10 * NS)]
    _, events = hear(Detector(model), switches + messages(audio, RATE))
    assert spans(events) == near((5, 7), within=0.1)


def test_names_and_their_number_are_limited():
    detector = Detector(MODEL)
    for name in "x" * 101, "two\nlines":
        with pytest.raises(InputError, match="one line of at most 100"):
            detector.update(Context(name))
    for number in range(MAX_CONTEXTS):
        detector.update(Context(f" room {number} "))
    with pytest.raises(InputError, match="there are 32 already"):
        detector.update(Context("one more"))
    assert detector.context == "room 31"
    detector.update(Context(""))
    assert detector.context == ""
