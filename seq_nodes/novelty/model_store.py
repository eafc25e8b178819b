"""The files in which a site keeps what it has learnt, and how far it has got with the rest."""

import hashlib
from dataclasses import replace
from pathlib import Path

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.presets import Preset

PROGRESS_KIND = "novelty_progress"


class ModelStore:
    """Keeps a model at `path`; or, beside it, what has been added to a model that was given."""

    def __init__(self, path: Path, given: NoveltyModel | None, read_only: bool) -> None:
        self.path = path.with_suffix(f".{_fingerprint(given)}.npz") if given else path
        self._progress_path = self.path.with_suffix(".progress.npz")
        self._given = given or NoveltyModel()
        self._was_given = given is not None
        self._read_only = read_only

    def load(self, preset: Preset) -> NoveltyModel:
        """The model so far. `preset` is for a site that has none."""
        model = self._given if self._was_given else NoveltyModel(preset)
        if not self.path.exists():
            return model
        stored = NoveltyModel.load(self.path)
        model = NoveltyModel(stored.preset, {**model.contexts, **stored.contexts}, model.accepted)
        for sound in stored.accepted:
            model = model.with_accepted(sound)
        return model

    def save(self, model: NoveltyModel, keep_previous: bool = False) -> None:
        if self._read_only:
            return
        if keep_previous and self.path.is_file():
            with atomic_write(self.path.with_suffix(".previous.npz"), "wb") as file:
                file.write(self.path.read_bytes())
        given = self._given
        contexts = {
            n: each for n, each in model.contexts.items() if each is not given.contexts.get(n)
        }
        accepted = tuple(sound for sound in model.accepted if sound not in given.accepted)
        replace(model, contexts=contexts, accepted=accepted).save(self.path)

    def check_undoable(self, number: int) -> None:
        if any(sound.number == number for sound in self._given.accepted):
            raise InputError(
                f"accepted sound {number} is in the model file that was given, which is never "
                "written; undo it there with `seq-nodes accept`"
            )

    def load_progress(self, preset: Preset) -> dict[str, Examples]:
        """What had been gathered for each context."""
        if preset.features.audible or not self._progress_path.exists():
            return {}
        with open_model(self._progress_path, PROGRESS_KIND) as file:
            return {
                str(name): Examples.restored(preset.features, file.group(f"context{n}"))
                for n, name in enumerate(file.header["contexts"])
            }

    def save_progress(self, preset: Preset, gathered: dict[str, Examples]) -> None:
        """Frames that are raw audio are never written."""
        if self._read_only or preset.features.audible:
            return
        arrays = {
            f"context{n}/{key}": array
            for n, examples in enumerate(gathered.values())
            for key, array in examples.stored().items()
        }
        if gathered:
            ModelFile(PROGRESS_KIND, {"contexts": list(gathered)}, arrays).save(self._progress_path)
        else:
            self._progress_path.unlink(missing_ok=True)


def _fingerprint(model: NoveltyModel) -> str:
    """It stays the same when the model is calibrated, or accepts sounds."""
    weights = b"".join(normal.vrnn["lstm"].tobytes() for normal in model.contexts.values())
    return hashlib.sha256(weights).hexdigest()[:8]
