"""The one path from samples to scores and events, live and offline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seq_nodes.novelty.frontend.framing import Framer, Frames
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.scoring.events import Event, Scored, rule_for
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import Array, Sound

SCORE_DTYPE = np.dtype(
    [("time", "<f8"), ("log_prob", "<f4"), ("threshold", "<f4"), ("novel", "u1")]
)
MUTE_TAIL_S = 0.04
"""Muted samples stay in the analysis window for this long."""

Health = dict[str, str | int | float]


@dataclass(frozen=True)
class Detection:
    """What some samples gave."""

    scores: Array
    """[frame] of SCORE_DTYPE. `log_prob` is a lower bound; `novel` says that an event was open."""
    events: list[Event]


def stream_health(framer: Framer, silent_s: float) -> Health:
    """What is known of the input, with or without a model."""
    silence = f"the audio has been silent for {silent_s:.0f} s; check the microphone"
    fault = silence if silent_s >= 1 else framer.fault
    return {"fault": fault, "gaps": framer.gaps, "restarts": framer.restarts}


class Detector:
    """Listens to one stream. How the samples are cut into sounds makes no difference."""

    def __init__(
        self, model: NoveltyModel, settings: DetectorSettings | None = None, last_id: int = 0
    ) -> None:
        """Events are numbered from the one after `last_id`."""
        self.model, self._settings = model, settings or DetectorSettings()
        self.muted = False
        """While set, and for `mute_holdoff_s` after, no sound is an event."""
        self._framer = Framer(model.preset)
        self._scorer = Scorer(model.preset, model.arrays)
        self._rule = rule_for(model.calibration, model.preset.frame_s, self._settings)
        self._rule.last_id = last_id
        self._held_frames = self._silent_frames = 0

    @property
    def settings(self) -> DetectorSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._rule.tune(settings)

    @property
    def active(self) -> bool:
        """Whether an event is open."""
        return self._rule.active

    @property
    def last_id(self) -> int:
        return self._rule.last_id

    def update(self, sound: Sound) -> Detection:
        """Raises InputError, and changes nothing, for samples or a rate that are unusable."""
        return self._detect(self._framer.push(sound))

    def flush(self, reason: str = "end_of_input") -> Detection:
        """End the stream and any open event. A later sound starts with a warm-up."""
        rest = self._detect(self._framer.finish())
        return Detection(rest.scores, rest.events + self._rule.flush(reason))

    def health(self) -> Health:
        muted, warm = self.muted or self._held_frames, self._scorer.warm and self._framer.clock
        background = self._scorer.background
        return {
            "state": "muted" if muted else "listening" if warm else "warming_up",
            **stream_health(self._framer, self._silent_frames * self.model.preset.frame_s),
            "events": self.last_id,
            "threshold": round(self._rule.threshold, 2),
            "background_shift_db": round(background.shift_db, 1) if background else 0.0,
            "model": self.model.summary(),
        }

    def _detect(self, stream: Iterator[Frames]) -> Detection:
        rows, events = [], []
        for scored in self._score(stream):
            new_rows, new_events = self._rule.feed(scored)
            rows += new_rows
            events += new_events
        return Detection(np.array(rows, SCORE_DTYPE), events)

    def _score(self, stream: Iterator[Frames]) -> Iterator[Scored]:
        scorer, preset = self._scorer, self.model.preset
        for windows, start_ns, restarted in stream:
            if restarted:
                scorer.restart()
            frames = scorer.features.frames(windows)
            if self.muted:
                holdoff = preset.frames(self._settings.mute_holdoff_s + MUTE_TAIL_S)
                self._held_frames = len(frames) + holdoff
            log_probs, excuses = scorer.score(frames, self._held_frames)
            self._held_frames = max(0, self._held_frames - len(frames))
            for excuse in excuses:
                self._silent_frames = self._silent_frames + 1 if excuse == "silence" else 0
            yield Scored(start_ns, log_probs, excuses, restarted)


def sweep(
    model: NoveltyModel, sounds: Iterable[Sound], settings: Sequence[DetectorSettings]
) -> list[list[Event]]:
    """The ended events that a Detector would give with each of the settings, scoring only once."""
    detector = Detector(model)
    rules = [rule_for(model.calibration, model.preset.frame_s, each) for each in settings]
    found: list[list[Event]] = [[] for _ in rules]

    def frames() -> Iterator[Frames]:
        for sound in sounds:
            yield from detector._framer.push(sound)
        yield from detector._framer.finish()

    for scored in detector._score(frames()):
        for events, rule in zip(found, rules, strict=True):
            events += rule.feed(scored)[1]
    return [
        [event for event in events + rule.flush("end_of_input") if event.phase == "end"]
        for events, rule in zip(found, rules, strict=True)
    ]
