import copy
from pathlib import Path

import numpy as np
import pytest
from novelty.listening import MODEL, MODEL_PATH, hear, heard, messages, near, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.model_file import open_model
from seq_nodes.novelty import Detector, NoveltyModel
from seq_nodes.simulation.sounds import sound_scene

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_model_of_format_1_keeps_its_vrnn_and_finds_the_same_sounds():
    model = NoveltyModel.load(str(FIXTURES / "novelty_v1.npz"))
    scores, events = hear(Detector(model), messages(with_tone(room(4), 2, 3)))
    flat_loudness = -1.24  # which format 1 added to the ELBO
    assert scores["log_prob"][0] + flat_loudness == pytest.approx(-10.96, abs=0.01)
    assert scores["threshold"][0] < np.median(scores["log_prob"])
    assert spans(events) == near((2, 3))
    audio, labels = sound_scene(40, events=5, seed=1)
    assert heard(audio, model) == near(*(label[:2] for label in labels), within=0.1)


def test_the_released_model_detects_as_well_as_it_did(shared):
    from benchmarks.novelty.data import bench

    model = NoveltyModel.load(shared / "data/released/gear_hum_18db2ad.npz")
    hum = bench.read(sorted(shared.glob("data/audio/background/gear_hum/*"))[-1])
    first = bench.read(sorted(shared.glob("data/audio/background/gear_hum/*"))[0])
    clips = sorted(shared.glob("data/audio/events/*/*.flac"))[::4]
    bursts = [("", bench.main_burst(bench.read(path))) for path in clips]
    hum *= min(1, 0.01 / bench.rms(first))
    audio, labels = bench.mix(hum, bursts, 3, np.random.default_rng(5))
    result = bench.score([label[:2] for label in labels], heard(audio, model))
    assert result["frame_f1"] > 94
    assert result["false_events"] == 0


def test_saving_and_loading_changes_nothing(tmp_path):
    MODEL.save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").read_bytes() == MODEL_PATH.read_bytes()


def values(file):
    return file.header["contexts"][0]["values"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.header.update(preset="paper"),
        lambda file: file.header.update(preset="other"),
        lambda file: file.header.update(contexts=None),
        lambda file: file.header.update(accepted=[{}]),
        lambda file: values(file).pop("scale"),
        lambda file: values(file).update(scale=[1, 2]),
        lambda file: values(file).update(tolerance="high"),
        lambda file: values(file).update(tolerance=0),
        lambda file: file.arrays.pop("context0/lstm"),
        lambda file: file.arrays.update({"context0/lstm": file.arrays["context0/lstm"].T}),
        lambda file: file.arrays.update({"context0/mask": -file.arrays["context0/mask"]}),
        lambda file: file.arrays.update({"context0/profile.memory": file.arrays["context0/mask"]}),
        lambda file: file.arrays.update({"context0/floors": file.arrays["context0/floors"][:0]}),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, damage):
    with open_model(MODEL_PATH, "novelty") as file:
        broken = copy.deepcopy(file)
    damage(broken)
    broken.save(tmp_path / "broken.npz")
    with pytest.raises(InputError, match=r"broken\.npz is cut off, damaged"):
        NoveltyModel.load(tmp_path / "broken.npz")


def test_a_model_of_format_2_finds_the_demo_sounds():
    audio, labels = sound_scene(15, events=5, seed=1)
    model = NoveltyModel.load(FIXTURES / "novelty_v2.npz")
    assert heard(audio, model) == near(*(label[:2] for label in labels), within=0.12)


def test_a_stored_accepted_sound_is_still_known():
    """It fails when `signature.onnx` changes without a new format and a migration."""
    model = NoveltyModel.load(FIXTURES / "novelty_v2_accepted.npz")
    audio = with_tone(with_tone(room(8, seed=3), 2, 3, hz=3300), 5, 6, hz=700)
    assert list(model.contexts) == ["", "hall"]
    assert heard(audio, model) == near((5, 6))
