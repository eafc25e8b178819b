"""Changing a trained model from recordings, without training it again."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from seq_nodes.errors import InputError
from seq_nodes.novelty.detector import Detector
from seq_nodes.novelty.events import AcceptedSound, Detection
from seq_nodes.novelty.frontend.stream import Heard
from seq_nodes.novelty.learning.dataset import gather
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import NS, Sound

MIN_CALIBRATION_S = 30
NEAR_S = 0.1
"""A time that is given for an event may lie this far outside it."""
REPEAT, REPEAT_DB = 0.9, 3
"""A sound that is this similar to an accepted one, and less than this much louder, adds nothing."""


class _Found(NamedTuple):
    """An ended event. Its times count from the recording's first sample."""

    sound: AcceptedSound
    kind: int
    onset_s: float
    offset_s: float


def calibrate(model: NoveltyModel, recordings: Iterable[Iterable[Heard]]) -> NoveltyModel:
    """Return the model with thresholds for these recordings of normal sound.

    Raises InputError for audio that is too short, or from another place.
    """
    for name, examples in gather(model.preset.features, recordings, MIN_CALIBRATION_S).items():
        if name not in model.contexts:
            known = ", ".join(map(repr, model.contexts)) or "none"
            raise InputError(f"the audio is of context {name!r}, but the model has {known}")
        model = model.with_context(name, model.contexts[name].calibrated(examples.frames()))
    return model


def accept(
    model: NoveltyModel,
    recordings: Iterable[Iterable[Heard]],
    settings: DetectorSettings | None = None,
    kinds: Collection[int] = (),
    at_s: Collection[float] = (),
) -> NoveltyModel:
    """Return the model with the events in these recordings accepted as normal.

    `kinds` or `at_s`, which are seconds from a recording's first sample, choose among the events.
    """
    unmatched = {f"of kind {kind}" for kind in kinds} | {f"at {time:g} s" for time in at_s}
    corrected = model
    for recording in recordings:
        found = list(_found(Detector(model, settings), recording))
        chosen = {f"of kind {kind}": [f for f in found if f.kind == kind] for kind in kinds}
        chosen |= {f"at {time:g} s": _at(found, time) for time in at_s}
        unmatched -= {choice for choice, events in chosen.items() if events}
        for each in itertools.chain(*chosen.values()) if chosen else found:
            added = corrected.accepted[len(model.accepted) :]
            if not any(_repeats(each.sound, earlier) for earlier in added):
                corrected = corrected.with_accepted(each.sound)
    if unmatched or corrected is model:
        which = " or ".join(sorted(unmatched)) or "to accept"
        raise InputError(f"the audio has no event {which}; `seq-nodes detect` lists its events")
    return corrected


def _found(detector: Detector, recording: Iterable[Heard]) -> Iterator[_Found]:
    def ended(detection: Detection) -> Iterator[_Found]:
        for event in detection.events:
            if event.phase == "end":
                times_s = ((ns - (start_ns or 0)) / NS for ns in (event.onset_ns, event.offset_ns))
                yield _Found(detector.sound_of(event.event_id), event.kind, *times_s)

    start_ns: int | None = None
    for heard in recording:
        if start_ns is None and isinstance(heard, Sound):
            start_ns = heard.stamp_ns
        yield from ended(detector.update(heard))
    yield from ended(detector.flush())


def _at(found: list[_Found], time_s: float) -> list[_Found]:
    """Return, of the events that cover a time, the one whose onset is nearest to it."""
    covering = [each for each in found if each.onset_s - NEAR_S <= time_s <= each.offset_s + NEAR_S]
    return sorted(covering, key=lambda each: abs(each.onset_s - time_s))[:1]


def _repeats(sound: AcceptedSound, earlier: AcceptedSound) -> bool:
    similarity = (sound.signatures @ earlier.signatures.T).max(axis=1).mean()
    louder = sound.loudest_db > earlier.loudest_db + REPEAT_DB
    return similarity > REPEAT and sound.name == earlier.name and not louder and not sound.lasting
