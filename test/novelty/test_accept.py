import re

import numpy as np
import pytest
from novelty.listening import MODEL, RATE, hear, heard, messages, near, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import MAX_ACCEPTED, Detector, NoveltyModel, accept
from seq_nodes.novelty.listening import event_log
from seq_nodes.streams import NS

TWO_KINDS = with_tone(with_tone(with_tone(room(10), 2, 3), 5, 6, hz=700), 8, 9, 0.08)


def test_an_accepted_sound_is_normal_at_once_until_it_is_undone():
    detector, stream = Detector(MODEL), messages(TWO_KINDS, RATE)
    hear(detector, stream[:4], flush=False)
    sound = detector.accept(1)
    assert detector.accept(1) is sound
    assert re.fullmatch(r"1: 1.[01] s around 2000 Hz at -3[01] dB, heard at 2.0 s", sound.summary())
    assert spans(hear(detector, stream[4:])[1]) == near((5, 6))
    detector.undo_accept(1)
    assert len(spans(hear(detector, stream)[1])) == 3
    with pytest.raises(InputError, match="no accepted sound 1"):
        detector.undo_accept(1)


def test_a_far_louder_sound_of_an_accepted_kind_is_an_event():
    model = accept(MODEL, [messages(with_tone(room(4), 2, 3))])
    assert heard(with_tone(room(4), 2, 3, 0.4), model) == near((2, 3))


def test_an_accepted_lasting_sound_ends_and_stays_normal_when_it_returns():
    audio = with_tone(with_tone(with_tone(room(100), 2, 40), 55, 95), 80, 81, hz=700)
    detector, stream = Detector(MODEL), messages(audio, RATE)
    hear(detector, stream[:20], flush=False)
    assert detector.accept(1).lasting
    scores, events = hear(detector, stream[20:])
    assert (events[0].event_id, events[0].end_reason) == (1, "accepted")
    assert spans(events[1:]) == near((80, 81))
    assert scores["drift"][25:500].max() < 1


def test_a_stopped_machine_can_be_accepted():
    model = accept(MODEL, [messages(room(30) * 0.06, RATE)])
    audio = room(60)
    audio[10 * RATE : 50 * RATE] *= 0.06
    assert heard(with_tone(audio, 35, 36), model) == near((35, 36))


def test_events_in_recordings_are_accepted_by_kind_or_time_and_stored(tmp_path):
    stream = messages(TWO_KINDS, RATE, start_ns=500 * NS)
    accept(MODEL, [stream]).save(tmp_path / "model.npz")
    assert heard(TWO_KINDS, NoveltyModel.load(tmp_path / "model.npz")) == []
    assert heard(TWO_KINDS, accept(MODEL, [stream], kinds=[1])) == near((5, 6))
    assert heard(TWO_KINDS, accept(MODEL, [stream], at_s=[5.5])) == near((2, 3), (8, 9))
    with pytest.raises(InputError, match="no event at 4 s"):
        accept(MODEL, [stream], at_s=[4, 5.5])
    with pytest.raises(InputError, match="no event to accept"):
        accept(MODEL, [messages(room(4))])


def test_unknown_and_forgotten_events_and_too_many_sounds_are_refused(monkeypatch):
    monkeypatch.setattr(event_log, "MAX_RECENT", 2)
    detector = Detector(MODEL)
    hear(detector, messages(TWO_KINDS, RATE))
    for event_id, cause in (4, "the last was 3"), (-1, "no event -1"), (1, "too old"):
        with pytest.raises(InputError, match=cause):
            detector.accept(event_id)
    model, sound = MODEL, detector.sound_of(2)
    for _ in range(MAX_ACCEPTED):
        model = model.with_accepted(sound)
    assert [each.number for each in model.accepted] == list(np.arange(MAX_ACCEPTED) + 1)
    with pytest.raises(InputError, match="at most; undo one"):
        model.with_accepted(sound)


def test_a_time_chooses_the_sound_on_top_and_not_the_alarm_under_it():
    audio = with_tone(with_tone(room(20), 1, 19), 14, 15, hz=700)
    assert heard(audio, accept(MODEL, [messages(audio, RATE)], at_s=[14.1])) == near((1, 19))
