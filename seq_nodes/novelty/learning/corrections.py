"""Changing a trained model from recordings, without training it again."""

from collections.abc import Collection, Iterable, Iterator

from seq_nodes.errors import InputError
from seq_nodes.novelty.detector import Detector
from seq_nodes.novelty.events import AcceptedSound, Event
from seq_nodes.novelty.frontend.stream import Heard
from seq_nodes.novelty.learning.dataset import gather
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import NS, Sound

MIN_CALIBRATION_S = 30
NEAR_S = 0.1
"""A time that is given for an event may lie this far outside it."""
REPEAT = 0.9
"""A sound whose signatures are this similar to an accepted one's adds nothing to it."""


def calibrate(model: NoveltyModel, recordings: Iterable[Iterable[Heard]]) -> NoveltyModel:
    """The same model, with thresholds for these recordings of normal sound.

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
    """The model with the events in these recordings accepted as normal.

    `kinds` or `at_s`, which are seconds from a recording's first sample, choose among the events.
    """
    unmatched = {f"of kind {kind}" for kind in kinds} | {f"at {time:g} s" for time in at_s}
    corrected = model
    for recording in recordings:
        for event, start_ns, sound in _events(Detector(model, settings), recording):
            onset_s, offset_s = ((ns - start_ns) / NS for ns in (event.onset_ns, event.offset_ns))
            chosen = {f"of kind {kind}" for kind in kinds if kind == event.kind}
            chosen |= {f"at {t:g} s" for t in at_s if onset_s - NEAR_S <= t <= offset_s + NEAR_S}
            unmatched -= chosen
            added = corrected.accepted[len(model.accepted) :]
            if (chosen or not (kinds or at_s)) and not any(_repeats(sound, s) for s in added):
                corrected = corrected.with_accepted(sound)
    if unmatched or corrected is model:
        which = " or ".join(sorted(unmatched)) or "to accept"
        raise InputError(f"the audio has no event {which}; `seq-nodes detect` lists its events")
    return corrected


def _events(
    detector: Detector, recording: Iterable[Heard]
) -> Iterator[tuple[Event, int, AcceptedSound]]:
    """Each ended event, the time of the recording's first sample, and the event's sound."""
    starts_ns: list[int] = []

    def announced() -> Iterator[Event]:
        for heard in recording:
            if isinstance(heard, Sound) and not starts_ns:
                starts_ns.append(heard.stamp_ns)
            yield from detector.update(heard).events
        yield from detector.flush().events

    for event in announced():
        if event.phase == "end":
            yield event, starts_ns[0], detector.sound_of(event.event_id)


def _repeats(sound: AcceptedSound, earlier: AcceptedSound) -> bool:
    similarity = (sound.signatures @ earlier.signatures.T).max(axis=1).mean()
    return similarity > REPEAT and not sound.lasting and sound.loudest_db < earlier.loudest_db + 3
