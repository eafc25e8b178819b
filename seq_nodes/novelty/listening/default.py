"""The default preset: the general network, which takes a site's profile and its VRNN's scores."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.novelty.events import SCORE_DTYPE
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.event_log import EventLog
from seq_nodes.novelty.listening.history import History
from seq_nodes.novelty.listening.layers import STRETCH, Layers
from seq_nodes.novelty.listening.protocols import QUIET
from seq_nodes.novelty.scoring.drift import Drift, Floors, Reading
from seq_nodes.novelty.scoring.evidence import SITE_VRNN, ScoreScale
from seq_nodes.novelty.scoring.general import GeneralNetwork
from seq_nodes.novelty.scoring.profile import STEP, Profile
from seq_nodes.novelty.scoring.scorer import Scorer, checked_vrnn
from seq_nodes.novelty.scoring.sensitivity import Peaks
from seq_nodes.streams import NS, Array

ELSEWHERE_SHARE = 0.4
"""Audio is from another place if more of it than this is novel, or has drifted."""
HUSH = 0.15
"""Frames under this share of the site's quiet are left to the slow measure. The general network
hears the usual background in their place, or the return to normal would be a new sound to it."""
BLOCK = 50 * STRETCH
"""Frames that are analysed at once in calibration."""


@dataclass(frozen=True)
class DefaultNormal:
    profile: Profile
    floors: Floors
    quiet_power: float
    vrnn: dict[str, Array] = field(default_factory=dict)
    scale: ScoreScale = ScoreScale(math.nan, math.nan, math.nan)  # noqa: RUF009
    peaks: Peaks = Peaks()  # noqa: RUF009

    @classmethod
    def of(cls, frames: Array, means: Array) -> "DefaultNormal":
        """Make a model with no VRNN, from frames in any order and stretches' means in order."""
        profile = Profile.of(frames)
        quiet_power = float(np.quantile(SPECTRUM.power(frames), QUIET))
        return cls(profile, Floors.of(means, profile.unit), quiet_power)

    @classmethod
    def load(cls, values: dict[str, Any], arrays: dict[str, Array]) -> "DefaultNormal":
        normal = cls(
            Profile(**{each.name: arrays[f"profile.{each.name}"] for each in fields(Profile)}),
            Floors(arrays["floors"], float(values["tolerance"])),
            float(values["quiet_power"]),
            checked_vrnn(arrays, SPECTRUM, SITE_VRNN),
            ScoreScale(*map(float, values["scale"])),
            Peaks(tuple(map(float, arrays["peaks"])), float(values["calibrated_s"])),
        )
        numbers = *astuple(normal.scale), normal.floors.tolerance, normal.calibrated_s
        if not np.isfinite(numbers).all():
            raise ValueError("impossible values")
        return normal

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        values = {
            "tolerance": self.floors.tolerance,
            "quiet_power": self.quiet_power,
            "scale": astuple(self.scale),
            "calibrated_s": self.calibrated_s,
        }
        arrays = {f"profile.{name}": array for name, array in asdict(self.profile).items()}
        arrays["floors"] = self.floors.powers
        arrays["peaks"] = np.array(self.peaks.log_odds, np.float32)
        return values, self.vrnn | arrays

    @property
    def trained_s(self) -> float:
        return float(self.profile.heard_s)

    @property
    def calibrated_s(self) -> float:
        return self.peaks.heard_s

    def listener(self, logs: Sequence[EventLog]) -> "DefaultListener":
        return DefaultListener(self, logs)

    def calibrated(self, frames: Array) -> "DefaultNormal":
        log_odds, drifts = self.survey(frames)
        share = max(np.mean(log_odds[:, 0] > 0), np.mean(drifts > 1))
        if share > ELSEWHERE_SHARE:
            raise InputError(
                f"{share:.0%} of the audio is unlike the model's site, so it is from another "
                "place or holds a lasting fault; train a model on it if it is normal"
            )
        return replace(self, peaks=Peaks.of(log_odds))

    def survey(self, frames: Array) -> tuple[Array, Array]:
        """Return the log-odds after the warm-up, and each frame's drift, for frames of one run."""
        frames = frames[: len(frames) // STEP * STEP]
        nothing = np.zeros(len(frames), bool)
        analyser = Analyser(self)
        blocks = Block(frames, nothing, nothing, 0, "").stretches(BLOCK)
        analyses = [analyser.analyse(block, block.muted, ()) for block in blocks]
        log_odds = np.concatenate([each.log_odds for each in analyses])
        return log_odds[STRETCH // STEP :], np.concatenate([each.drifts for each in analyses])


class Analysis(NamedTuple):
    """The scores of a block, which depend on no setting."""

    log_probs: Array
    gains: Array
    drifts: Array
    """These three are [frame]."""
    log_odds: Array
    """[step, LAGS]"""
    readings: dict[int, Reading]
    """By the frame at which each usable stretch stops."""


class Analyser:
    """Runs the slow measure, the VRNN and the general network on one context's frames."""

    def __init__(self, normal: DefaultNormal) -> None:
        self.drift = Drift(normal.floors, normal.profile.unit)
        self._normal = normal
        self._scorer = Scorer(normal.vrnn, SPECTRUM, SITE_VRNN) if normal.vrnn else None
        self._network = GeneralNetwork(normal.profile)
        self._stretch: list[Array] = []

    def analyse(self, block: Block, dead: Array, accepted_floors: Sequence[Array]) -> Analysis:
        if not block.first:
            self._network = GeneralNetwork(self._normal.profile)
            self._stretch = []
        ignored = dead | block.muted
        gains, drifts, readings = self._follow(block, ignored, accepted_floors)
        frames = block.frames / gains[:, None]
        ignored |= SPECTRUM.power(frames) < HUSH * self._normal.quiet_power
        log_probs, evidence = np.full(len(frames), np.nan, np.float32), None
        if self._scorer:
            log_probs = self._scorer.log_probs(frames, block.first)
            scale = self._normal.scale
            evidence = scale.inputs(np.where(ignored, scale.median, log_probs))
        frames[ignored] = self._normal.profile.background
        return Analysis(
            log_probs, gains, drifts, self._network.log_odds(frames, evidence), readings
        )

    def _follow(
        self, block: Block, ignored: Array, accepted_floors: Sequence[Array]
    ) -> tuple[Array, Array, dict[int, Reading]]:
        """Run the slow measure. Each frame gets the gain and drift known before its stretch."""
        gains, drifts = np.empty((2, len(ignored)), np.float32)
        readings = {}
        for part in block.stretches(STRETCH):
            where = slice(part.first - block.first, part.stop - block.first)
            gains[where] = self.drift.reading.gain
            drifts[where] = self.drift.reading.drift
            self._stretch.append(part.frames[~ignored[where]])
            if not part.stop % STRETCH:
                frames, self._stretch = np.concatenate(self._stretch), []
                if len(frames) > STRETCH // 2:
                    readings[part.stop] = self.drift.follow(frames.mean(axis=0), accepted_floors)
        return gains, drifts, readings


class DefaultListener:
    def __init__(self, normal: DefaultNormal, logs: Sequence[EventLog]) -> None:
        self._normal = normal
        self._logs = logs
        self._analyser = Analyser(normal)
        self._history = History(SPECTRUM, with_samples=bool(logs[0].tagger))
        self._layers: list[Layers] = []
        """For each log."""

    def hear(self, block: Block, dead: Array) -> Array:
        normal = self._normal
        if not block.first:
            shared = self._history, normal.peaks, normal.scale.threshold
            self._layers = [Layers(log, *shared) for log in self._logs]
        floors = [sound.floor for sound in self._logs[0].accepted if sound.floor is not None]
        analysis = self._analyser.analyse(block, dead, floors)
        self._history.add(block, analysis.log_probs)
        active = [self._find(layers, block, dead, analysis) for layers in self._layers]

        scores = np.empty(len(dead), SCORE_DTYPE)
        scores["time"] = block.times_ns / NS
        scores["log_prob"] = analysis.log_probs
        scores["threshold"] = normal.scale.threshold
        scores["novel"] = np.repeat(active[0], STEP)
        scores["novelty"] = (1 + np.tanh(analysis.log_odds[:, -STEP:].ravel() / 2)) / 2
        scores["drift"] = analysis.drifts
        return scores

    def close(self, reason: str) -> None:
        for layers in self._layers:
            layers.close(reason)

    def health(self) -> Health:
        reading = self._analyser.drift.reading
        return Health.of(
            threshold=round(self._normal.scale.threshold, 2),
            background_shift_db=round(10 * math.log10(reading.gain), 1),
            drift=round(reading.drift, 2),
        )

    def _find(self, layers: Layers, block: Block, dead: Array, analysis: Analysis) -> list[bool]:
        active = []
        for part in block.stretches(STRETCH):
            start, stop = part.first - block.first, part.stop - block.first
            log_odds = analysis.log_odds[start // STEP : stop // STEP]
            background = analysis.gains[start] * self._normal.profile.background
            active += layers.hear(part, dead[start:stop], log_odds, background)
            if not part.stop % STRETCH:
                layers.end_stretch(part.stop, analysis.readings.get(part.stop))
        return active
