"""The files that hold a site's model, and the progress of its learning."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seq_nodes.atomic import atomic_write, locked
from seq_nodes.errors import InputError
from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.presets import Preset
from seq_nodes.streams import Array

PROGRESS_KIND = "novelty_progress"


class ModelStore:
    """Stores a model at `path`. What is added to a given model goes to a file beside `path`."""

    def __init__(
        self, path: Path, given: NoveltyModel | None, preset: Preset, read_only: bool
    ) -> None:
        """`preset` is for a site that has no model."""
        self.path = path.with_suffix(f".{_fingerprint(given)}.npz") if given else path
        self._progress_path = self.path.with_suffix(".progress.npz")
        self._given = given or NoveltyModel(preset)
        self._read_only = read_only
        self._version = self._file_version()
        self.model = self._load() if self._version else self._given
        """The model as it was last read or written."""

    def exchange(self, model: NoveltyModel) -> NoveltyModel:
        """Save what has changed in `model`, and return it with what other writers have saved."""
        if self._read_only or (model is self.model and self._version == self._file_version()):
            return model
        with locked(self.path):
            stored = self._load() if self._file_version() else self.model
            merged = model.merged(self.model, stored)
            if model is not self.model:
                replaced = model.changed_contexts(self.model) & stored.contexts.keys()
                self._save(merged, keep_previous=bool(replaced))
            self._version = self._file_version()
        self.model = merged
        return merged

    def check_undoable(self, number: int) -> None:
        if any(sound.number == number for sound in self._given.accepted):
            raise InputError(
                f"accepted sound {number} is in the model file that was given, which is never "
                "written; undo it there with `seq-nodes accept`"
            )

    def load_progress(self) -> dict[str, Examples]:
        """Return the stored examples of each context."""
        features = self.model.preset.features
        if features.audible or not self._progress_path.exists():
            return {}
        with open_model(self._progress_path, PROGRESS_KIND) as file:
            return {
                name: Examples.restored(features, own) for name, own in _by_context(file).items()
            }

    def save_progress(self, changed: dict[str, Examples | None]) -> None:
        """Replace or remove these contexts, and no other. Raw audio is never written."""
        if self._read_only or self.model.preset.features.audible or not changed:
            return
        with locked(self.path):
            stored = {}
            with suppress(InputError), open_model(self._progress_path, PROGRESS_KIND) as file:
                stored = {
                    name: own for name, own in _by_context(file).items() if name not in changed
                }
            stored |= {name: examples.stored() for name, examples in changed.items() if examples}
            arrays = {
                f"context{n}/{key}": array
                for n, own in enumerate(stored.values())
                for key, array in own.items()
            }
            if stored:
                ModelFile(PROGRESS_KIND, {"contexts": list(stored)}, arrays).save(
                    self._progress_path
                )
            else:
                self._progress_path.unlink(missing_ok=True)

    def _file_version(self) -> tuple[int, ...]:
        """Differs after each writing, and is empty where there is no file."""
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _load(self) -> NoveltyModel:
        given, stored = self._given, NoveltyModel.load(self.path)
        model = NoveltyModel(stored.preset, {**given.contexts, **stored.contexts}, given.accepted)
        for sound in stored.accepted:
            model = model.with_accepted(sound)
        return model

    def _save(self, model: NoveltyModel, keep_previous: bool) -> None:
        if keep_previous and self.path.is_file():
            with atomic_write(self.path.with_suffix(".previous.npz"), "wb") as file:
                file.write(self.path.read_bytes())
        changed = model.changed_contexts(self._given)
        contexts = {name: each for name, each in model.contexts.items() if name in changed}
        accepted = tuple(sound for sound in model.accepted if sound not in self._given.accepted)
        replace(model, contexts=contexts, accepted=accepted).save(self.path)


def _by_context(file: ModelFile) -> dict[str, dict[str, Array]]:
    return {str(name): file.group(f"context{n}") for n, name in enumerate(file.header["contexts"])}


def _fingerprint(model: NoveltyModel) -> str:
    """It stays the same when the model is calibrated, or accepts sounds."""
    weights = b"".join(normal.vrnn["lstm"].tobytes() for normal in model.contexts.values())
    return hashlib.sha256(weights).hexdigest()[:8]
