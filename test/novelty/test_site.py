import shutil
import time
from contextlib import closing

import pytest
from novelty.listening import MODEL, MODEL_PATH, RATE, hear, messages, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.novelty import (
    DetectorSettings,
    NoveltyModel,
    NoveltyTraining,
    SiteDetector,
    SiteSettings,
    site,
)
from seq_nodes.streams import NS
from seq_nodes.worker import Failure


def site_detector(path, model=None):
    quick = NoveltyTraining(max_steps=30)
    return closing(SiteDetector(path, DetectorSettings(), SiteSettings(10), model, quick))


def second_by_second(audio, start_s=0):
    return messages(audio, RATE, start_ns=start_s * NS)


@pytest.fixture
def replies(monkeypatch):
    """What a stand-in for the training process has to say."""
    waiting = []

    class Scripted:
        def __init__(self, *_):
            pass

        send = close = __init__

        def replies(self):
            return [waiting.pop(0) for _ in range(len(waiting))]

    monkeypatch.setattr(site, "Worker", Scripted)
    return waiting


def test_it_learns_saves_arms_and_loads_at_the_next_start(tmp_path):
    path, test = tmp_path / "node/site_model.npz", second_by_second(with_tone(room(8), 5, 6), 20)
    with site_detector(path) as detector:
        stream = second_by_second(room(11, 1))
        assert len(hear(detector, stream[:5], flush=False)[0]) == 0
        assert detector.health()["state"] == "learning"
        assert detector.health()["progress"] == pytest.approx(0.5, abs=0.01)
        hear(detector, stream[5:], flush=False)
        assert detector.health()["state"] == "training"
        deadline = time.monotonic() + 600
        while detector.health()["state"] == "training" and time.monotonic() < deadline:
            time.sleep(0.05)
        assert detector.health()["fault"] == ""
        _, events = hear(detector, test)
    assert spans(events) == [pytest.approx((25, 26), abs=0.06)]
    assert list(path.parent.iterdir()) == [path]
    with site_detector(path) as again:
        assert hear(again, test)[1] == events


def test_muted_sound_and_silence_are_not_learnt(tmp_path):
    audio = room(8)
    audio[6 * RATE :] = 0
    with site_detector(tmp_path / "model.npz") as detector:
        for index, sound in enumerate(messages(audio, RATE // 2)):
            detector.muted = 2 <= index < 6
            detector.update(sound)
        assert detector.health()["progress"] == pytest.approx(0.35, abs=0.01)
        assert "silent" in detector.health()["fault"]


def test_relearning_goes_on_detecting_and_keeps_the_previous_model(tmp_path, replies):
    path = shutil.copy(MODEL_PATH, tmp_path / "model.npz")
    stream = second_by_second(with_tone(with_tone(room(20), 11, 13), 17, 18))
    with site_detector(path) as detector:
        detector.relearn()
        _, events = hear(detector, stream[:12], flush=False)
        replies.append(0.5)
        assert (detector.health()["state"], detector.health()["progress"]) == ("training", 0.5)
        replies.append(NoveltyModel(MODEL.preset, MODEL.arrays, 11, MODEL.calibration))
        events += hear(detector, stream[12:])[1]
    assert [(e.event_id, e.end_reason) for e in events[1::2]] == [(1, "new_model"), (2, "quiet")]
    assert NoveltyModel.load(path).trained_s == 11
    assert (tmp_path / "model.previous.npz").read_bytes() == MODEL_PATH.read_bytes()


def test_after_a_failed_training_it_says_why_and_listens_again(tmp_path, replies):
    with site_detector(tmp_path / "model.npz") as detector:
        hear(detector, second_by_second(room(11)))
        replies.append(Failure("out of memory"))
        health = detector.health()
    assert (health["state"], health["progress"]) == ("learning", 0)
    assert "out of memory" in health["fault"]


def test_a_model_that_cannot_be_saved_is_still_used(tmp_path, replies):
    (tmp_path / "file").touch()
    with site_detector(tmp_path / "file/model.npz") as detector:
        hear(detector, second_by_second(room(11)))
        replies.append(MODEL)
        assert "not saved" in detector.health()["fault"]
        assert len(hear(detector, second_by_second(with_tone(room(8), 5, 6)))[1]) == 2


def test_a_damaged_site_model_is_refused_and_kept(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        site_detector(path)
    assert path.read_bytes() == b"half"
