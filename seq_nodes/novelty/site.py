"""A detector that learns its site by itself, and keeps what it has learnt."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.novelty.detector import Detector
from seq_nodes.novelty.events import AcceptedSound, Detection
from seq_nodes.novelty.frontend.stream import Heard
from seq_nodes.novelty.learning.trainer import Trainer, missing_requirement
from seq_nodes.novelty.listening.protocols import Health
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.model_store import ModelStore
from seq_nodes.novelty.presets import PRESETS
from seq_nodes.novelty.settings import DetectorSettings, NoveltyTraining, SiteSettings
from seq_nodes.worker import Failure

SAVE_EVERY_S = 30
"""Seconds of newly gathered sound after which the progress is stored."""

_log = logging.getLogger(__name__)


class SiteDetector(Detector):
    """A Detector that also trains a VRNN for each context, and stores model and progress."""

    def __init__(
        self,
        path: Path | str,
        settings: DetectorSettings,
        site: SiteSettings,
        model: NoveltyModel | None = None,
        training: NoveltyTraining | None = None,
        read_only: bool = False,
        gather_s: float = 0.0,
    ) -> None:
        """With no `model`, the one at `path` is used, or one is learnt into `path`.

        With `read_only`, as for a replay, no file is written.
        """
        training = training or NoveltyTraining()
        self._store = ModelStore(Path(path), model, read_only)
        super().__init__(
            self._store.load(PRESETS[training.preset]), settings, site=site, gather_s=gather_s
        )
        self._training = replace(training, preset=self.model.preset.name)
        self._trainer: Trainer | None = None
        self._missing = missing_requirement()
        self._training_fault = ""
        self._saving_faults: dict[str, str] = {}
        try:
            for context, examples in self._store.load_progress(self.model.preset).items():
                self.learn(context, examples)
        except InputError as error:
            _log.warning("learning starts afresh: %s", error)
        self._saved_s = self._gathered_s()

    @property
    def path(self) -> Path:
        """The file that what is learnt and accepted goes to."""
        return self._store.path

    def update(self, heard: Heard) -> Detection:
        self._attend()
        return super().update(heard)

    def poll(self) -> Detection:
        """Take the trainer's news, as `update` does, for when the audio may have stopped."""
        self._attend()
        return self._detection([])

    def accept(self, event_id: int) -> AcceptedSound:
        sound = super().accept(event_id)
        self._save_model()
        return sound

    def undo_accept(self, number: int) -> None:
        self._store.check_undoable(number)
        super().undo_accept(number)
        self._save_model()

    def relearn(self) -> None:
        """Learn the present context afresh. A trained model goes on detecting meanwhile."""
        if self._trainer and self._trainer.context == self.context:
            self._stop_training()
        self._training_fault = ""
        self.learn(self.context)
        self._save_progress()

    def health(self) -> Health:
        health = super().health()
        learner = self.learners.get(self.context)
        faults = [health["fault"], self._training_fault, *self._saving_faults.values()]
        if self._trainer and self._trainer.context == self.context:
            health |= {"state": "training", "progress": round(self._trainer.progress, 3)}
        elif learner or self.context not in self.model.contexts:
            health |= {
                "state": "learning",
                "progress": round(learner.progress, 3) if learner else 0,
            }
            faults.append(self._missing)
        return health | {"fault": next(filter(None, faults), "")}

    def close(self) -> None:
        self._stop_training()
        if self._gathered_s() != self._saved_s:
            self._save_progress()

    def _attend(self) -> None:
        if self._trainer:
            self._take_result(self._trainer)
        elif not self._missing:
            self._start_training()
        if abs(self._gathered_s() - self._saved_s) >= SAVE_EVERY_S:
            self._save_progress()

    def _start_training(self) -> None:
        ready = (context for context, learner in self.learners.items() if learner.progress == 1)
        if (context := next(ready, None)) is None:
            return
        try:
            self._trainer = Trainer(context, self.learners[context].examples, self._training)
        except OSError as error:
            self._fail(context, str(error))

    def _take_result(self, trainer: Trainer) -> None:
        if (result := trainer.result()) is None:
            return
        self._stop_training()
        if isinstance(result, Failure):
            self._fail(trainer.context, result.reason)
            return
        self._training_fault = ""
        replaces = trainer.context in self.model.contexts
        self.adopt(trainer.context, result)
        self._save_model(keep_previous=replaces)
        self._save_progress()

    def _fail(self, context: str, reason: str) -> None:
        self._training_fault = f"training failed, so learning starts again: {reason}"
        self.learn(context)

    def _stop_training(self) -> None:
        if self._trainer:
            self._trainer.close()
        self._trainer = None

    def _gathered_s(self) -> float:
        return sum(learner.examples.heard_s for learner in self.learners.values())

    def _save_model(self, keep_previous: bool = False) -> None:
        with self._saving("the new model"):
            self._store.save(self.model, keep_previous)

    def _save_progress(self) -> None:
        self._saved_s = self._gathered_s()
        gathered = {context: learner.examples for context, learner in self.learners.items()}
        with self._saving("what has been gathered"):
            self._store.save_progress(self.model.preset, gathered)

    @contextmanager
    def _saving(self, what: str) -> Iterator[None]:
        """Listening goes on when a file cannot be written, and the health says so."""
        try:
            yield
            self._saving_faults.pop(what, None)
        except (OSError, InputError) as error:
            self._saving_faults[what] = f"{what} is in use but not saved by {self.path}: {error}"
