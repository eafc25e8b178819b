import io
import json
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq_nodes import model_file
from seq_nodes.errors import InputError
from seq_nodes.model_file import ModelFile, model_kind, open_model

MODEL = ModelFile("tracker", {"rate": 3}, {"weights": np.arange(600, dtype="f4").reshape(20, 30)})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.npz"
    MODEL.save(path)
    return path


def read(path, kind="tracker"):
    with open_model(path, kind) as model:
        return model


def archive(path, header, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("header.json", json.dumps(header))
        for name, data in members.items():
            file.writestr(f"{name}.npy", data)
    return path


def test_a_model_comes_back_whole(saved):
    model = read(saved)
    assert model.header == MODEL.header
    np.testing.assert_array_equal(model.arrays["weights"], MODEL.arrays["weights"])


def test_another_kind_or_a_newer_version_is_named(saved, tmp_path):
    with pytest.raises(InputError, match="this is a 'tracker' model; give a novelty model"):
        read(saved, "novelty")
    with pytest.raises(InputError, match="format 3 is newer than 2; upgrade"):
        read(archive(tmp_path / "new.npz", {"version": 3, "kind": "tracker"}))


def test_only_an_old_format_is_migrated(saved, tmp_path):
    migrations = {1: lambda old: ModelFile(old.kind, {"rate": old.header["hz"]}, old.arrays)}
    old = archive(tmp_path / "old.npz", {"version": 1, "kind": "tracker", "hz": 7})
    for path, rate in (old, 7), (str(saved), 3):
        with open_model(path, "tracker", migrations) as model:
            assert model.header == {"rate": rate}


def test_the_kind_of_a_file_can_be_asked(saved, tmp_path):
    np.savez(tmp_path / "walk.npz", t=[0])
    (tmp_path / "notes.txt").write_text("hello")
    assert model_kind(str(saved)) == "tracker"
    assert model_kind(archive(tmp_path / "new.npz", {"version": 9, "kind": "novelty"})) == "novelty"
    for name in "walk.npz", "notes.txt", "absent", ".":
        assert model_kind(tmp_path / name) is None


@given(st.data())
def test_damage_is_refused_or_harmless(saved, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.integers(1, 255))
    damaged = saved.with_name("damaged.npz")
    damaged.write_bytes(content)
    try:
        weights = read(damaged).arrays["weights"]
    except InputError:
        return
    np.testing.assert_array_equal(weights, MODEL.arrays["weights"])


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    member = io.BytesIO()
    np.save(member, np.array([Trap()]), allow_pickle=True)
    archive(tmp_path / "a.npz", {"version": 1, "kind": "tracker"}, weights=member.getvalue())
    (tmp_path / "b.pt").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npz", "b.pt"):
        with pytest.raises(InputError, match="not a seq_nodes model"):
            read(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_an_oversized_model_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 2**20)
    path = archive(tmp_path / "big.npz", {"version": 1, "kind": "tracker"}, weights=bytes(2**21))
    with pytest.raises(InputError, match="1 MB at most"):
        read(path)


@pytest.mark.parametrize(
    ("mishap", "code"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))", 1),
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
    ids=["full disk", "killed"],
)
def test_a_save_that_fails_keeps_the_previous_model(tmp_path, mishap, code):
    path = tmp_path / "model.npz"
    MODEL.save(path)
    before = path.read_bytes()
    program = (
        "import os, pathlib, resource, sys, numpy; from seq_nodes.model_file import ModelFile\n"
        f"{mishap}; ModelFile('tracker', {{}}, {{'w': numpy.ones(9999)}})"
        ".save(pathlib.Path(sys.argv[1]))"
    )
    assert (
        subprocess.run([sys.executable, "-c", program, path], capture_output=True).returncode
        == code
    )
    assert path.read_bytes() == before
