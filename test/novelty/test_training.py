import numpy as np
import pytest
from novelty.listening import MODEL, RATE, hear, heard, hiss, messages, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import Context, Detector, DetectorSettings, NoveltyTraining, calibrate, sweep
from seq_nodes.novelty.frontend.features import WAVEFORM
from seq_nodes.novelty.learning import dataset
from seq_nodes.novelty.learning.train import train_novelty
from seq_nodes.novelty.scoring.profile import Profile
from seq_nodes.streams import Sound


def test_a_model_of_two_recordings_with_a_bang_and_silence_hears_a_tone():
    first, second, reports = room(20, 1), room(20, 2), []
    first[5 * RATE : 10 * RATE] = 0
    second[RATE : RATE + 3000] *= 40
    recordings = (iter(messages(audio, RATE)) for audio in (first, second))
    model = train_novelty(recordings, NoveltyTraining(max_steps=40), lambda *r: reports.append(r))
    assert model.summary() == "default preset, trained on 35 s of audio, calibrated on 33 s"
    assert [fraction for fraction, _ in reports] == pytest.approx([0.25, 0.5, 0.75, 1])
    _, events = hear(Detector(model), messages(with_tone(room(20), 5, 6), RATE))
    assert spans(events) == [pytest.approx((5, 6), abs=0.06)]


def test_the_seed_decides_the_model(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        settings = NoveltyTraining(seed=seed, max_steps=2)
        train_novelty([messages(room(6), RATE)], settings).save(tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_the_paper_preset_climbs_the_elbo_and_calibrates_on_the_last_fifth():
    audio = room(20)
    early, late = (
        train_novelty([messages(audio, RATE)], NoveltyTraining(preset="paper", max_steps=steps))
        for steps in (1, 12)
    )
    assert late.contexts[""].mean > early.contexts[""].mean + 20
    assert (late.contexts[""].trained_s, late.contexts[""].calibrated_s) == (16, 3.5)
    scores, _ = hear(Detector(late), messages(audio[16 * RATE :], RATE))
    usual = scores["log_prob"][50:]
    assert scores["threshold"][0] == pytest.approx(usual.mean() - 3 * usual.std(), rel=1e-4)


@pytest.mark.parametrize("audio", [room(3), np.zeros(20 * RATE, np.float32)])
def test_too_little_sound_is_refused(audio):
    with pytest.raises(InputError, match="5 s is the least"):
        train_novelty([messages(audio, RATE)], NoveltyTraining())


def test_calibrating_on_a_busier_room_gives_fewer_events_and_keeps_the_network():
    audio = room(40)
    for start in range(1, 39, 4):
        audio = with_tone(audio, start, start + 0.4, 0.011)
    busier = calibrate(MODEL, [messages(audio, RATE)])
    assert len(heard(audio)) == 10
    assert len(heard(audio, busier)) <= 2  # the strongest few may be abnormal
    assert busier.contexts[""].vrnn is MODEL.contexts[""].vrnn
    assert busier.contexts[""].calibrated_s == pytest.approx(39.5, abs=0.1)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_calibration_refuses_too_little_audio_and_another_place(preset):
    model = MODEL
    if preset == "paper":
        model = train_novelty([messages(room(8))], NoveltyTraining(preset="paper", max_steps=2))
    with pytest.raises(InputError, match="30 s is the least"):
        calibrate(model, [messages(room(20), RATE)])
    for elsewhere in hiss(31, 0.02), hiss(31, 0.0003):
        with pytest.raises(InputError, match="place"):
            calibrate(model, [messages(elsewhere, RATE)])
    with pytest.raises(InputError, match="context 'yard', but the model has ''"):
        calibrate(model, [[Context("yard"), *messages(room(40), RATE)]])


@pytest.mark.parametrize("size", [4321, 10**7])
def test_long_audio_is_kept_as_evenly_spaced_pieces(monkeypatch, size):
    monkeypatch.setattr(dataset, "PIECE", 2)
    monkeypatch.setattr(dataset, "MAX_BYTES", 8 * RATE * 4)
    seconds = np.arange(48 * RATE + 800) // RATE
    audio = np.float32(seconds + np.tile([0, 0.5], len(seconds) // 2))
    [gathered] = dataset.gather(WAVEFORM, [messages(audio, size)], 5).values()
    kept, counts = np.unique(gathered.frames()[:, 0], return_counts=True)
    assert (kept.tolist(), counts.tolist()) == ([0, 8, 16, 24, 32, 40, 48], [100] * 6 + [5])
    assert gathered.heard_s == pytest.approx(48.05)


def test_a_real_kitchen(shared):
    from benchmarks.novelty.data import bench

    background = bench.read(shared / "data/audio/background/kitchen/doing_the_dishes.flac")
    normal, rest = np.split(background / 4, [len(background) * 6 // 10])
    clips = sorted(shared.glob("data/audio/events/*/*.flac"))[::4]
    bursts = [("", bench.main_burst(bench.read(path))) for path in clips]
    audio, labels = bench.mix(rest, bursts, 15, np.random.default_rng(5))
    model = train_novelty([[Sound(normal, RATE, 0)]], NoveltyTraining(max_steps=80))
    [events] = sweep(model, [Sound(audio, RATE, 0)], [DetectorSettings()])
    result = bench.score([label[:2] for label in labels], spans(events))
    assert result["frame_f1"] > 90
    assert result["false_events"] <= 3


def test_a_long_recording_remembers_a_rare_thump():
    rng = np.random.default_rng(0)
    frames = rng.gamma(4, size=(40_000, 40)).astype(np.float32)
    for start in range(1000, 40_000, 2100):
        frames[start : start + 2] *= np.where(np.arange(40) < 20, 3, 1)
    thump = frames[1000:1002].mean(axis=0, keepdims=True) * rng.uniform(0.9, 1.1, 40)
    _, over_folds = Profile.of(frames).excess(thump)
    assert over_folds[0, :20].mean() < 0.5
