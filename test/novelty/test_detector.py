from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from novelty.listening import MODEL, RATE, hear, messages, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import Detector, DetectorSettings, NoveltyTraining, sweep
from seq_nodes.novelty.learning.train import train_novelty
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.streams import NS, Sound


def heard(audio):
    return spans(hear(Detector(MODEL), [Sound(np.float32(audio), RATE, 0)])[1])


def near(*expected, within=0.06):
    return [pytest.approx(span, abs=within) for span in expected]


@cache
def model_of(preset):
    if preset == "default":
        return MODEL
    return train_novelty([messages(room(8))], NoveltyTraining(preset=preset, max_steps=2))


def test_the_demo_scene_gives_its_sounds_each_within_200_ms():
    audio, labels = sound_scene(40, events=5, seed=1)
    detector, events, announced = Detector(MODEL), [], []
    for sound in messages(audio):
        news = detector.update(sound).events
        events += news
        announced += [sound.stamp_ns / NS + 0.032 for e in news if e.phase == "onset"]
        assert detector.active == (len(events) % 2 == 1)
    assert spans(events) == near(*(label[:2] for label in labels), within=0.1)
    assert [event.event_id for event in events] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert all(0 < at - label[0] < 0.2 for at, label in zip(announced, labels, strict=True))


def test_an_event_reports_the_scores_of_its_own_frames():
    scores, (onset, end) = hear(Detector(MODEL), messages(with_tone(room(4), 2, 3)))
    inside = scores[(scores["time"] >= end.onset_ns / NS) & (scores["time"] < end.offset_ns / NS)]
    assert np.diff(scores["time"]) == pytest.approx(0.02)
    assert (onset.onset_ns, onset.end_reason, end.end_reason) == (end.onset_ns, "", "quiet")
    assert end.min_log_prob == pytest.approx(inside["log_prob"].min())
    assert end.mean_log_prob == pytest.approx(inside["log_prob"].mean())
    assert end.threshold == pytest.approx(scores["threshold"][0])


def test_a_knock_of_30_ms_is_kept():
    audio = room(4)
    audio[2 * RATE :][:480] += 0.1 * np.random.default_rng(0).standard_normal(480)
    assert heard(audio) == near((2, 2.03))


@pytest.mark.parametrize(
    ("preset", "rate"), [("default", RATE), ("default", 44_100), ("paper", RATE)]
)
@settings(max_examples=6)
@given(sizes=st.lists(st.sampled_from([1, 7, 160, 319, 512, 5000, 60_000]), min_size=1, max_size=5))
def test_any_chunking_gives_the_same_scores_and_events(preset, rate, sizes):
    seconds = 6 if preset == "default" else 2
    audio = with_tone(room(seconds) * np.linspace(1, 1.3, seconds * RATE), 0.7, 1.6, 0.1)
    audio = soxr.resample(audio, RATE, rate)
    cuts = np.cumsum([0, *np.tile([*sizes, 700], len(audio) // 700 + 1)])
    pieces = [
        Sound(audio[a:b], rate, int(a) * NS // rate)
        for a, b in zip(cuts[cuts < len(audio)], cuts[1:], strict=False)
    ]
    scores, events = hear(Detector(model_of(preset)), pieces)
    whole_scores, whole_events = hear(Detector(model_of(preset)), [Sound(audio, rate, 0)])
    assert scores["log_prob"] == pytest.approx(whole_scores["log_prob"], rel=1e-3, abs=0.01)
    assert scores["time"] == pytest.approx(whole_scores["time"], abs=1e-6)
    assert spans(events) == near(*spans(whole_events), within=1e-6)
    assert len(events) == 2


def test_48_khz_gives_the_same_events():
    audio, _ = sound_scene(15, events=5, seed=4)
    _, events = hear(Detector(MODEL), messages(soxr.resample(audio, RATE, 48_000), 4096, 48_000))
    assert spans(events) == near(*heard(audio), within=0.021)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Sound(np.array([0, np.nan, 1], np.float32), RATE, 5), "not finite"),
        (Sound(np.array([0, -np.inf], np.float32), RATE, 5), "not finite"),
        (Sound(np.full(512, 20_000, np.float32), RATE, 5), "sample_format"),
        (Sound(np.zeros((512, 2), np.float32), RATE, 5), "one channel"),
        (Sound(np.zeros(512, np.float32), 0, 5), "0 Hz"),
        (Sound(np.zeros(512, np.float32), 10**7, 5), "10000000 Hz"),
    ],
)
def test_a_bad_sound_is_refused_and_changes_nothing(bad, cause):
    stream, detector = messages(with_tone(room(3), 1, 2), 4000), Detector(MODEL)
    before, early = hear(detector, stream[:6], flush=False)
    with pytest.raises(InputError, match=cause):
        detector.update(bad)
    after, late = hear(detector, [Sound(np.zeros(0, np.float32), RATE, 0), *stream[6:]])
    scores, events = hear(Detector(MODEL), stream)
    assert np.concatenate((before, after)).tolist() == scores.tolist()
    assert early + late == events


@pytest.mark.parametrize("preset", ["default", "paper"])
@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1e-30, 1e-4, 0.01, 1, 999]),
            st.sampled_from([1, 500, 9000]),
            st.sampled_from([RATE, RATE, RATE, 48_000]),
            st.sampled_from([0, 0, 0, -NS // 10, NS // 10, -100 * NS, 2**61]),
            st.booleans(),
        ),
        max_size=10,
    )
)
def test_wild_levels_and_stamps_give_finite_scores_and_paired_events(preset, pieces):
    stream, stamp_ns, rng = [], NS, np.random.default_rng(0)
    for level, size, rate, jump_ns, stamped in pieces:
        stamp_ns = (stamp_ns + jump_ns) % 2**62
        stream.append(Sound(np.float32(level * rng.uniform(-1, 1, size)), rate, stamp_ns, stamped))
        stamp_ns += size * NS // rate
    scores, events = hear(Detector(model_of(preset)), stream)
    assert all(np.isfinite(scores[name]).all() for name in scores.dtype.names)
    assert [event.phase for event in events] == ["onset", "end"] * (len(events) // 2)
    assert all(e.onset_ns < e.offset_ns and np.isfinite(e.mean_log_prob) for e in events)


def test_the_warm_up_is_no_event():
    detector = Detector(MODEL)
    stream = messages(with_tone(room(3), 0, 0.4, 0.5))
    assert hear(detector, stream[:10], flush=False)[1] == []
    assert detector.health()["state"] == "warming_up"
    assert hear(detector, stream[10:], flush=False)[1] == []
    assert detector.health()["state"] == "listening"


def test_gaps_are_counted_and_are_no_events():
    stream, detector = messages(room(20)), Detector(MODEL)
    kept = [sound for i, sound in enumerate(stream) if i % 50 != 49 and not 300 < i < 400]
    assert hear(detector, kept)[1] == []
    assert (detector.health()["gaps"], detector.health()["restarts"]) == (10, 1)


def test_a_jump_back_ends_the_event_and_the_loop_sounds_the_same():
    stream = messages(with_tone(room(3), 2, 3))
    _, events = hear(Detector(MODEL), stream * 2)
    assert spans(events) == near((2, 3), (2, 3))
    assert [event.end_reason for event in events[1::2]] == ["gap", "end_of_input"]


def test_mute_ends_an_event_and_holds_off():
    audio = with_tone(with_tone(room(8), 1, 3.4), 5, 6)
    detector, events, states = Detector(MODEL), [], []
    for sound in messages(audio, 1600):
        detector.muted = 2 * NS <= sound.stamp_ns < 3 * NS
        events += detector.update(sound).events
        states.append(detector.health()["state"])
    assert spans(events) == near((1, 2), (5, 6))
    assert events[1].end_reason == "muted"
    assert states[19:36] == ["listening", *["muted"] * 15, "listening"]


@pytest.mark.parametrize("dead", [0, 0.25, 3e-5 * np.sin(np.arange(4 * RATE))])
def test_a_dead_microphone_is_a_fault_and_no_event(dead):
    audio, detector = (
        with_tone(room(10), 8, 9) + (dead if np.isscalar(dead) else 0),
        Detector(MODEL),
    )
    audio[2 * RATE : 6 * RATE] = dead
    stream = messages(audio, RATE)
    assert hear(detector, stream[:6], flush=False)[1] == []
    assert "silent for 4 s" in detector.health()["fault"]
    assert spans(hear(detector, stream[6:])[1]) == near((8, 9))
    assert detector.health()["fault"] == ""


def test_clipping_is_a_fault_for_a_while():
    detector, faults = Detector(MODEL), []
    for sound in messages(with_tone(room(5), 1, 2, 3).clip(-1, 1), RATE):
        detector.update(sound)
        faults.append("clipping" in detector.health()["fault"])
    assert faults == [False, True, True, False, False]


@pytest.mark.parametrize("db", [-10, 10])
def test_slow_drift_is_absorbed_and_sounds_are_still_heard(db):
    audio = room(200) * np.geomspace(1, 10 ** (db / 20), 200 * RATE)
    assert heard(with_tone(audio, 195, 196, 0.04 * 10 ** (max(db, 0) / 20))) == near((195, 196))


def test_a_siren_of_a_minute_is_one_event():
    assert heard(with_tone(room(200), 10, 70, 0.02)) == near((10, 70))


def test_a_sound_that_is_there_from_the_start_is_an_event():
    assert heard(with_tone(room(20), 0, 15)) == near((0.5, 15))


def test_a_lasting_change_is_absorbed_after_three_minutes_and_undone_when_it_ends():
    audio = with_tone(np.tile(room(200), 2)[: 260 * RATE], 5, 220)
    first, *later = heard(with_tone(audio, 250, 251))
    assert first == pytest.approx((5, 185), abs=1)
    assert later[-1:] == near((250, 251))
    assert all(220 <= onset + 0.05 < offset < 221.1 for onset, offset in later[:-1])


def test_hiss_from_the_start_is_no_event():
    hiss = np.random.default_rng(0).normal(0, 0.03, 20 * RATE)
    assert heard(with_tone(room(20) + hiss, 10, 11, 0.1)) == near((10, 11))


def test_a_leak_is_still_an_event_after_a_long_gap():
    audio = room(20)
    audio[5 * RATE :] += np.random.default_rng(0).normal(0, 0.03, 15 * RATE)
    stream = messages(audio, RATE)
    del stream[10]
    assert spans(hear(Detector(MODEL), stream)[1]) == near((5, 10), (11.5, 20))


def test_a_machine_that_stops_is_an_event():
    audio = room(20)
    audio[10 * RATE : 15 * RATE] *= 0.06
    assert heard(audio) == near((10, 15))


def test_sensitivity_changes_live_and_a_sweep_gives_the_same_events():
    stream = messages(with_tone(room(20), 5, 8, 0.0057), RATE)
    choices = [DetectorSettings(false_events_per_hour=rate) for rate in (0.01, 10)]
    swept = sweep(MODEL, stream, choices)
    assert [len(events) for events in swept] == [0, 1]
    for choice, events in zip(choices, swept, strict=True):
        detector = Detector(MODEL, replace(choice, false_events_per_hour=600))
        detector.settings = choice
        assert hear(detector, stream)[1][1::2] == events


def test_half_an_hour_leaves_the_scores_where_they_were():
    detector, audio = Detector(MODEL), room(200)
    rounds = [detector.update(Sound(audio, RATE, i * 200 * NS)) for i in range(9)]
    assert not any(each.events for each in rounds)
    first, *_, last = (each.scores["log_prob"].mean() for each in rounds)
    assert last == pytest.approx(first, abs=0.1)
