"""Training one context's model in another process."""

import importlib.util
import sys

from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.novelty.settings import NoveltyTraining
from seq_nodes.worker import Failure, Worker

_JOB = "seq_nodes.novelty.learning.train:site_job"


def missing_requirement() -> str:
    """What keeps training from working here, if anything."""
    found = importlib.util.find_spec("torch")
    return "" if found else f"learning needs torch; install it for {sys.executable}"


class Trainer:
    def __init__(self, context: str, examples: Examples, settings: NoveltyTraining) -> None:
        self.context = context
        self.progress = 0.0
        self._worker = Worker(_JOB)
        self._worker.send((examples, settings))

    def result(self) -> Normal | Failure | None:
        """None while it is still at work."""
        for reply in self._worker.replies():
            if not isinstance(reply, float):
                return reply
            self.progress = reply
        return None

    def close(self) -> None:
        self._worker.close()
