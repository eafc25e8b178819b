import copy
from pathlib import Path

import numpy as np
import pytest
from novelty.listening import MODEL, MODEL_PATH, hear, messages, room, spans, with_tone

from seq_nodes.errors import InputError
from seq_nodes.model_file import open_model
from seq_nodes.novelty import Detector, NoveltyModel


def test_the_version_1_model_gives_what_it_always_gave():
    model = NoveltyModel.load(Path(__file__).parents[1] / "fixtures/novelty_v1.npz")
    scores, events = hear(Detector(model), messages(with_tone(room(4), 2, 3)))
    expected = [-10.96, -22.62, -6.98, -21.15, -1367.96, -14.35, -13.24]
    assert scores["log_prob"][::30] == pytest.approx(expected, rel=1e-3, abs=0.02)
    assert scores["threshold"][0] == pytest.approx(-27.86, abs=0.01)
    assert spans(events) == [(1.99, 3.01)]


def test_saving_and_loading_changes_nothing(tmp_path):
    MODEL.save(tmp_path / "model.npz")
    again = NoveltyModel.load(tmp_path / "model.npz")
    assert (again.summary(), again.calibration) == (MODEL.summary(), MODEL.calibration)
    np.testing.assert_equal(again.arrays, MODEL.arrays)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.header.update(preset="paper"),
        lambda file: file.header.update(preset="other"),
        lambda file: file.header.update(calibration=None),
        lambda file: file.header["calibration"].pop("median"),
        lambda file: file.header["calibration"].update(ceiling="high"),
        lambda file: file.header["calibration"].update(ceiling=[1, 2]),
        lambda file: file.header["calibration"].update(levels=[1, 2]),
        lambda file: file.header["calibration"].update(levels=[[1e9] * 16] * 3),
        lambda file: file.arrays.pop("lstm"),
        lambda file: file.arrays.update(lstm=file.arrays["lstm"][1:]),
        lambda file: file.arrays.update(lstm=file.arrays["lstm"].T),
        lambda file: file.arrays.update(mask=-file.arrays["mask"]),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, damage):
    with open_model(MODEL_PATH, "novelty") as file:
        broken = copy.deepcopy(file)
    damage(broken)
    broken.save(tmp_path / "broken.npz")
    with pytest.raises(InputError, match=r"broken\.npz is cut off, damaged"):
        NoveltyModel.load(tmp_path / "broken.npz")
