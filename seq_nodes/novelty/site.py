"""A detector that learns its site by itself."""

import importlib.util
import sys
from pathlib import Path

import numpy as np

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.novelty.detector import SCORE_DTYPE, Detection, Detector, Health, stream_health
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.presets import PRESETS
from seq_nodes.novelty.settings import DetectorSettings, NoveltyTraining, SiteSettings
from seq_nodes.streams import Sound
from seq_nodes.worker import Failure, Worker

_JOB = "seq_nodes.novelty.learning.train:site_job"


class SiteDetector:
    """A Detector that can do without a model: it listens, trains in a Worker, saves and arms.

    While it learns afresh the model in hand goes on detecting. Only band powers are gathered, and
    only in memory.
    """

    def __init__(
        self,
        path: Path,
        settings: DetectorSettings,
        site: SiteSettings,
        model: NoveltyModel | None = None,
        training: NoveltyTraining | None = None,
    ) -> None:
        """With no `model`, the one at `path` is used, or one is learnt into `path`."""
        self.muted = False
        self._path, self._settings, self._site = path, settings, site
        self._training = training or NoveltyTraining()
        self._examples: Examples | None = None
        self._worker: Worker | None = None
        self._learnt: NoveltyModel | None = None
        self._fault, self._progress, self._held_s = "", 0.0, 0.0
        if model is None and path.exists():
            model = NoveltyModel.load(path)
        self._detector = Detector(model, settings) if model else None
        if not model:
            self.relearn()

    @property
    def settings(self) -> DetectorSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: DetectorSettings) -> None:
        self._settings = settings
        if self._detector:
            self._detector.settings = settings

    @property
    def active(self) -> bool:
        return bool(self._detector and self._detector.active)

    def update(self, sound: Sound) -> Detection:
        """Empty while there is no model."""
        if self._examples:
            self._gather(self._examples, sound)
        if not self._detector:
            return self._arm(_nothing()) if self._poll() else _nothing()
        self._detector.muted = self.muted
        detection = self._detector.update(sound)
        return self._arm(detection) if self._poll() else detection

    def flush(self, reason: str = "end_of_input") -> Detection:
        return self._detector.flush(reason) if self._detector else _nothing()

    def health(self) -> Health:
        if self._poll() and not self.active:  # the audio may have stopped during the training
            self._arm(_nothing())
        health: Health = {}
        if self._detector:
            self._detector.muted = self.muted
            health = self._detector.health()
        elif self._examples:
            health = stream_health(self._examples.framer, self._examples.silent_s)
        if self._worker:
            health |= {"state": "training", "progress": round(self._progress, 3)}
        elif self._examples:
            share = self._examples.heard_s / self._site.learning_s
            health |= {"state": "learning", "progress": round(share, 3)}
        return health | {"fault": health["fault"] or self._fault}

    def relearn(self) -> None:
        """Start listening afresh. The model at `path` will be kept beside the new one."""
        self.close()
        self._examples, self._fault = Examples(PRESETS[self._training.preset]), ""
        if not importlib.util.find_spec("torch"):
            self._fault = f"learning needs torch; install it for {sys.executable}"

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _gather(self, examples: Examples, sound: Sound) -> None:
        examples.add(sound, ignored=bool(self.muted or self._held_s > 0 or self._worker))
        length_s = len(sound.samples) / sound.rate_hz
        self._held_s = self._settings.mute_holdoff_s if self.muted else self._held_s - length_s
        if not self._worker and examples.heard_s >= self._site.learning_s:
            try:
                self._worker, self._progress = Worker(_JOB), 0.0
                self._worker.send((examples.frames(), self._training))
            except OSError as error:
                self._fail(str(error))

    def _poll(self) -> bool:
        """Take the worker's news; true if a new model awaits arming."""
        for reply in self._worker.replies() if self._worker else ():
            if isinstance(reply, float):
                self._progress = reply
            elif isinstance(reply, Failure):
                self._fail(reply.reason)
                break
            else:
                self.close()
                self._learnt, self._examples, self._fault = reply, None, ""
                self._save(reply)
                break
        return self._learnt is not None

    def _fail(self, reason: str) -> None:
        self.relearn()
        self._fault = f"training failed, so learning starts again: {reason}"

    def _save(self, model: NoveltyModel) -> None:
        try:
            if self._path.is_file():
                with atomic_write(self._path.with_suffix(".previous.npz"), "wb") as file:
                    file.write(self._path.read_bytes())
            model.save(self._path)
        except (OSError, InputError) as error:
            self._fault = f"the new model is in use but not saved to {self._path}: {error}"

    def _arm(self, detection: Detection) -> Detection:
        """Hand over to the new model, adding the end of any open event to `detection`."""
        assert self._learnt
        rest = self.flush("new_model")
        last_id = self._detector.last_id if self._detector else 0
        self._detector, self._learnt = Detector(self._learnt, self._settings, last_id), None
        scores = np.concatenate((detection.scores, rest.scores))
        return Detection(scores, detection.events + rest.events)


def _nothing() -> Detection:
    return Detection(np.empty(0, SCORE_DTYPE), [])
