"""A detector that learns its site."""

from pathlib import Path

from seq_nodes.novelty.detector import Detector
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.settings import DetectorSettings, SiteSettings


class SiteDetector(Detector):
    def __init__(
        self,
        path: Path,
        settings: DetectorSettings,
        site: SiteSettings,
        model: NoveltyModel | None = None,
    ) -> None:
        super().__init__(model or NoveltyModel.load(path), settings)

    def close(self) -> None:
        self.flush()
