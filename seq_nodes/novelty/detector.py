"""The one path from samples to scores and events, live and offline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from seq_nodes.novelty.events import Event
from seq_nodes.novelty.features import features
from seq_nodes.novelty.framing import SAMPLE_NS, Framer
from seq_nodes.novelty.model import NoveltyModel, Scorer
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import Array, Sound

SCORE_DTYPE = np.dtype(
    [("time", "<f8"), ("log_prob", "<f4"), ("threshold", "<f4"), ("novel", "u1")]
)


@dataclass(frozen=True)
class Detection:
    scores: Array
    events: list[Event]


class Detector:
    def __init__(self, model: NoveltyModel, settings: DetectorSettings | None = None) -> None:
        self.model, self.settings = model, settings or DetectorSettings()
        self.muted = self.active = False
        self._framer, self._scorer = Framer(model.preset), Scorer(model)
        self._id = self._age = self._onset = self._offset = 0
        self._seen: list[float] = []
        self._threshold = 0.0

    def _event(self, reason: str) -> Event:
        self.active = not reason
        seen = self._seen
        return Event(
            self._id,
            "end" if reason else "onset",
            self._onset,
            self._offset,
            min(seen),
            sum(seen) / len(seen),
            self._threshold,
            reason,
        )

    def update(self, sound: Sound) -> Detection:
        rows, events, hop = [], [], self.model.preset.hop * SAMPLE_NS
        self._threshold = float(
            self.model.mean - self.model.sigma * (12 - np.log(self.settings.false_events_per_hour))
        )
        for frames in self._framer.push(sound):
            if frames.restarted:
                self._age = 0
                events += [self._event("gap")] if self.active else []
            for i, score in enumerate(
                self._scorer.score(features(frames.windows, self.model.preset)).tolist()
            ):
                now = frames.start_ns + i * hop
                self._age += 1
                if score < self._threshold and self._age > 10 and not self.muted:
                    self._offset = now + hop
                    if not self.active:
                        self._id, self._onset, self._seen = self._id + 1, now, [score]
                        events.append(self._event(""))
                    self._seen.append(score)
                elif self.active and now - self._offset > 3e8:
                    events.append(self._event("quiet"))
                rows.append((now / 1e9, score, self._threshold, self.active))
        return Detection(np.array(rows, SCORE_DTYPE), events)

    def flush(self, reason: str = "end_of_input") -> Detection:
        return Detection(np.empty(0, SCORE_DTYPE), [self._event(reason)] if self.active else [])

    def health(self) -> dict[str, str | int | float]:
        state = "muted" if self.muted else "listening" if self._age > 10 else "warming_up"
        return {"state": state, "fault": "", "gaps": self._framer.gaps}


def sweep(
    model: NoveltyModel, sounds: Iterable[Sound], settings: Sequence[DetectorSettings]
) -> list[list[Event]]:
    detectors = [Detector(model, each) for each in settings]
    found: list[list[Event]] = [[] for _ in settings]
    for sound in sounds:
        for events, detector in zip(found, detectors, strict=True):
            events += detector.update(sound).events
    return [
        [e for e in events + d.flush().events if e.phase == "end"]
        for events, d in zip(found, detectors, strict=True)
    ]
