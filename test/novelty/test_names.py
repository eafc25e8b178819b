"""Names of sounds. Tests that need the YAMNet file skip without it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from novelty.listening import MODEL, RATE, hear, messages, near, room, spans, with_siren, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import SOUND_NAMES, Detector, DetectorSettings, NoveltyModel, accept
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.names import name_of


@pytest.fixture(scope="module")
def named(yamnet):
    return DetectorSettings(sound_names_model=yamnet)


def with_speech(audio, start_s):
    from benchmarks.data import data_path
    from benchmarks.novelty.data import bench

    try:
        speech = bench.read(sorted(data_path("sounds/speech").iterdir())[0])[: 4 * RATE]
    except InputError:
        pytest.skip("needs `make data ARGS=sounds`")
    audio[start_s * RATE :][: len(speech)] += 0.08 * speech / bench.rms(speech)
    return audio


def ends(detector, audio, size=RATE):
    return [event for event in hear(detector, messages(audio, size))[1] if event.phase == "end"]


def scores(*windows):
    return np.array([[window.get(name, 0) for name in SOUND_NAMES] for window in windows])


def test_the_likeliest_name_is_given_but_one_clear_urgent_window_wins():
    talk = [{"speech": 0.9, "scream": 0.4}] * 5
    assert name_of(scores(*talk)) == "speech"
    assert name_of(scores(*talk, {"scream": 0.9})) == "scream"
    assert name_of(scores({"dog": 0.5}, {})) == ""
    assert name_of(scores({"dog": 0.5}, {}), np.array([9, 1])) == "dog"


def test_normal_names_are_read_as_people_type_them_and_wrong_ones_are_refused():
    typed = DetectorSettings(sound_names_model="a", normal_sound_names=" Speech, dog;WATER ")
    assert typed.normal_names == {"speech", "dog", "water"}
    with pytest.raises(InputError, match="has 'speach', but the names are alarm, glass"):
        replace(typed, normal_sound_names="speach")
    with pytest.raises(InputError, match="needs sound_names_model"):
        DetectorSettings(normal_sound_names="speech")


def test_a_missing_or_wrong_file_is_refused(tmp_path):
    pytest.importorskip("ai_edge_litert", reason="needs the `names` extra")
    choice = DetectorSettings(sound_names_model=str(tmp_path / "yamnet.tflite"))
    with pytest.raises(InputError, match="there is no file"):
        Detector(MODEL, choice)
    (tmp_path / "yamnet.tflite").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="not MediaPipe's yamnet"):
        Detector(MODEL, choice)


@settings(max_examples=4)
@given(size=st.integers(300, 100_000))
def test_names_are_added_to_the_same_events_in_any_chunking(named, size):
    audio = with_siren(room(6), 2, 4)
    [plain], [event] = ends(Detector(MODEL), audio, size), ends(Detector(MODEL, named), audio, size)
    assert (plain.name, event.name) == ("", "alarm")
    assert replace(event, name="") == plain


def test_channels_of_opposite_polarity_are_named(named):
    audio = with_siren(room(6), 2, 4)
    assert [e.name for e in ends(Detector(MODEL, named), np.c_[audio, -audio])] == ["alarm"]


def test_a_normal_name_hides_its_sounds_and_no_other(named):
    audio = with_siren(with_speech(room(11), 2), 8, 10)
    assert {event.name for event in ends(Detector(MODEL, named), audio)} == {"speech", "alarm"}
    detector = Detector(MODEL, named)
    detector.settings = replace(named, normal_sound_names="speech")
    assert spans(ends(detector, audio)) == near((8, 10), within=0.1)


def test_an_urgent_sound_is_hidden_only_by_an_accepted_one_of_its_name(named, tmp_path):
    audio = with_siren(room(6), 2, 4)
    accept(MODEL, [messages(audio, RATE)], named).save(tmp_path / "model.npz")
    [sound] = NoveltyModel.load(tmp_path / "model.npz").accepted
    assert sound.summary().startswith("1: alarm, 2.")

    def names_reported(accepted_name):
        model = MODEL.with_accepted(replace(sound, name=accepted_name))
        return [event.name for event in ends(Detector(model, named), audio)]

    assert names_reported("alarm") == names_reported(None) == []
    assert names_reported("dog") == names_reported("") == ["alarm"]


def loud_s(detector):
    power = SPECTRUM.power(detector.learners[""].settled().frames())
    return np.count_nonzero(power > 0.003) * SPECTRUM.frame_s


def test_one_urgent_sound_is_not_learnt(named):
    audio = with_siren(room(110), 35, 37)
    plain, detector = Detector(), Detector(settings=named)
    assert len(ends(plain, audio)) == len(ends(detector, audio)) == 1
    assert (loud_s(plain) > 1.5, loud_s(detector)) == (True, 0)


@pytest.mark.parametrize("model", [NoveltyModel(), MODEL], ids=["first", "relearning"])
def test_an_alarm_in_the_first_seconds_is_not_learnt(named, model):
    stream = messages(with_tone(with_siren(room(60), 0, 12), 57, 58, 0.03), RATE)
    detector = Detector(model, named)
    detector.learn("")
    hear(detector, stream[:10], flush=False)
    assert "waits for a sound named alarm" in detector.health().warnings[0]
    assert spans(hear(detector, stream[10:])[1])[-1:] == near((57, 58), within=0.15)
    assert loud_s(detector) == 0
