import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from novelty.listening import MODEL, RATE, hear, heard, hiss, messages, near, room, spans, with_tone

from seq_nodes.novelty import Detector, DetectorSettings, Mute
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.event_log import Candidate, EventLog
from seq_nodes.novelty.listening.history import History
from seq_nodes.novelty.scoring.hysteresis import Span
from seq_nodes.streams import NS


@pytest.mark.parametrize("db", [-6, 6])
@pytest.mark.parametrize("change", ["slow", "sudden", "from the start"])
def test_6_db_of_gain_is_no_event_and_sounds_are_still_heard(db, change):
    t = np.arange(60 * RATE) / RATE
    share = {"slow": np.minimum(t / 40, 1), "sudden": t > 20, "from the start": 1}[change]
    detector = Detector(MODEL)
    audio = np.float32(with_tone(room(60), 55, 56) * 10 ** (db * share / 20))
    scores, events = hear(detector, messages(audio, RATE))
    assert spans(events) == near((55, 56))
    assert scores["drift"].max() < 1
    assert detector.health()["background_shift_db"] == pytest.approx(db, abs=1.5)


def test_an_alarm_is_reported_for_as_long_as_it_lasts_and_sounds_on_top_are_events():
    audio = with_tone(with_tone(room(200), 5, 195), 100, 101, hz=700)
    scores, events = hear(Detector(MODEL), messages(audio, RATE))
    assert spans(events) == near((100, 101), (5, 195), within=0.1)
    assert [event.event_id for event in events] == [1, 2, 2, 1]
    assert scores["drift"][200] < 1 < scores["drift"][5000]


def test_a_leak_that_grows_is_reported_until_the_end():
    leak = hiss(200, 0.01) * np.geomspace(0.02, 10, 200 * RATE)
    *_, (onset, offset) = heard(room(200) + leak)
    assert onset < 130  # when it is as loud as the room
    assert offset == pytest.approx(200, abs=0.1)


def test_a_leak_that_is_there_from_the_start_is_an_event():
    audio = with_tone(room(20) + hiss(20, 0.03), 15, 16, 0.1)
    assert heard(audio) == near((15, 16), (0, 20))


def test_a_leak_is_still_an_event_after_a_long_gap_or_a_mute():
    audio = room(40)
    audio[5 * RATE :] += hiss(35, 0.03)
    stream = [Mute(True, 25 * NS), Mute(False, 30 * NS), *messages(audio, RATE)]
    del stream[12]
    expected = near((5, 10), (11, 25), (30.55, 40), within=0.1)
    assert spans(hear(Detector(MODEL), stream)[1]) == expected


def test_a_machine_that_stops_is_an_event_and_its_restart_is_none():
    audio = room(60)
    audio[20 * RATE : 40 * RATE] *= 0.06
    assert heard(audio) == near((20, 40), within=1)


def test_a_change_of_timbre_is_an_event():
    audio = room(60)
    audio[20 * RATE :] -= 0.7 * audio[20 * RATE - 1 : -1].copy()
    assert heard(audio) == near((20, 60), within=1)


def test_a_lasting_sound_is_not_learnt_by_a_detector_without_a_model():
    detector = Detector()
    _, events = hear(detector, messages(with_tone(room(200), 40, 200), RATE), flush=False)
    assert [event.phase for event in events] == ["onset"]
    assert detector.learners[""].examples.heard_s == pytest.approx(39.5, abs=0.6)
    assert "waits for a lasting event" in detector.health().warnings[0]


@settings(max_examples=4)
@given(size=st.integers(1500, 400_000))
def test_any_chunking_gives_the_same_layers_of_events(size):
    audio = with_tone(with_tone(with_tone(room(40), 1, 36), 13, 25, hz=900), 30, 31, 0.1, 4000)
    _, events = hear(Detector(MODEL), messages(audio, size))
    assert spans(events) == heard(audio)
    assert spans(events) == near((13, 25), (30, 31), (1, 36), within=0.1)


def test_a_change_that_is_found_while_another_sound_lies_on_top_is_an_event():
    history, log = History(SPECTRUM, with_samples=False), EventLog(DetectorSettings(), None)
    frames = np.ones((100, SPECTRUM.size), np.float32)
    history.add(Block(frames, np.arange(100) * NS // 50, np.zeros(100, bool), 0, ""), np.zeros(100))
    log.follow(Candidate(0, Span(0, 100), history, frames[0] / 2, threshold=0, excerpt_stop=0))
    assert [(event.phase, event.kind) for event in log.news()] == [("onset", 1)]
