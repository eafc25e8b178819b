"""The one path from samples to scores and events, live and offline."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.novelty.events import SCORE_DTYPE, AcceptedSound, Detection, Event
from seq_nodes.novelty.frontend.features import SILENCE
from seq_nodes.novelty.frontend.stream import Block, Heard, Mute, Stream
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.learning.learner import Learner
from seq_nodes.novelty.learning.urgent_gate import UrgentGate
from seq_nodes.novelty.listening.event_log import CANNOT_ACCEPT, EventLog
from seq_nodes.novelty.listening.protocols import Listener, Normal, dead_power
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.scoring.names import Tagger
from seq_nodes.novelty.settings import DetectorSettings, SiteSettings
from seq_nodes.streams import Array

SILENCE_FAULT_S = 1.0


class Detector:
    """Listens to one stream. How the samples are cut into sounds makes no difference.

    A context that the model lacks is learnt by listening, and has events after 30 s.
    """

    def __init__(
        self,
        model: NoveltyModel | None = None,
        settings: DetectorSettings | None = None,
        alternatives: Sequence[DetectorSettings] = (),
        site: SiteSettings | None = None,
        gather_s: float = 0.0,
    ) -> None:
        """`alternatives` are other sensitivities, whose events are found in the same pass.

        Sound is scored once there is `gather_s` of it, so its array must not change meanwhile.
        """
        settings = settings or DetectorSettings()
        self.learners: dict[str, Learner] = {}
        """By context, for those that are being learnt."""
        self._model = model or NoveltyModel()
        self._features = self._model.preset.features
        self._site = site or SiteSettings()
        self._stream = Stream(
            self._features, settings.mute_holdoff_s, self._model.contexts, gather_s
        )
        tagger = Tagger(settings.sound_names_model) if settings.sound_names_model else None
        self._gate = UrgentGate(self._features, tagger) if tagger else None
        self._logs = [EventLog(each, tagger) for each in (settings, *alternatives)]
        self._listeners: dict[str, Listener] = {}
        self._listener: Listener | None = None
        self._events: list[Event] = []
        self._context = ""
        self._run_start = 0  # the stream's frame that is the present listener's first
        self._run_frames = 0
        self._silent_frames = 0
        self._unscored_frames = 0
        self._set_model(self._model)

    @property
    def model(self) -> NoveltyModel:
        """With the sounds that have been accepted since the start."""
        return self._model

    @property
    def settings(self) -> DetectorSettings:
        return self._logs[0].settings

    @settings.setter
    def settings(self, settings: DetectorSettings) -> None:
        if settings.sound_names_model != self.settings.sound_names_model:
            raise InputError("sound_names_model cannot change while a detector runs")
        self._logs[0].settings = settings
        self._stream.holdoff_s = settings.mute_holdoff_s

    @property
    def muted(self) -> bool:
        """While set, and for `mute_holdoff_s` after, no sound is an event. See also Mute."""
        return self._stream.muted

    @muted.setter
    def muted(self, muted: bool) -> None:
        if muted != self.muted:
            self.update(Mute(muted))

    @property
    def context(self) -> str:
        return self._stream.context

    @property
    def active(self) -> bool:
        """Whether any event is open."""
        return self._logs[0].active

    @property
    def accepted(self) -> tuple[AcceptedSound, ...]:
        return self._model.accepted

    def update(self, heard: Heard) -> Detection:
        """Raises InputError, and changes nothing, for samples or a context that are unusable."""
        return self._detection(self._hear(self._stream.push(heard)))

    def release(self) -> Detection:
        """Score what has been gathered, for when the audio has paused."""
        return self._detection(self._hear(self._stream.release()))

    def flush(self, reason: str = "end_of_input") -> Detection:
        """End the stream and any open event. A later sound starts with a warm-up."""
        scores = self._hear(self._stream.finish())
        self._end_run(reason)
        return self._detection(scores)

    def sound_of(self, event_id: int) -> AcceptedSound:
        """Return what accepting an event would store. Raise InputError if it cannot be."""
        if self._features.audible:
            raise InputError(CANNOT_ACCEPT)
        return self._logs[0].sound_of(event_id)

    def accept(self, event_id: int) -> AcceptedSound:
        """Make an event's kind of sound normal from now on. If it is open, it ends."""
        sound = self.sound_of(event_id)
        if not self._model.find(sound):
            self._set_model(self._model.with_accepted(sound))
        self._logs[0].dismiss(event_id)
        return self._model.find(sound) or sound

    def undo_accept(self, number: int) -> None:
        self._set_model(self._model.without_accepted(number))

    def learn(self, context: str, examples: Examples | None = None) -> None:
        """Gather a context's sound afresh, or from `examples` on. A trained model stays in use."""
        again = context in self._model.contexts
        self.learners[context] = Learner(self._model.preset, self._site.learning_s, examples, again)
        if not again:
            self._drop_listener(context)

    def adopt(self, context: str, normal: Normal) -> None:
        """Use a newly trained model of a context. Its open events end."""
        self._set_model(self._model.with_context(context, normal))
        self.learners.pop(context, None)

    def health(self) -> Health:
        health = Health.of(state=self._state()) + Health.warning(self._warning())
        if (silent_s := self._silent_frames * self._features.frame_s) >= SILENCE_FAULT_S:
            silence = f"the audio has been silent for {silent_s:.0f} s; check the microphone"
            health += Health.error(silence)
        health += self._stream.framer.health()
        if listener := self._listeners.get(self.context):
            health += listener.health()
        else:
            health += Health.of(threshold=math.nan, background_shift_db=0.0, drift=0.0)
        return health + Health.of(
            events=self._logs[0].count,
            context=self.context,
            accepted=len(self.accepted),
            unscored_s=round(self._unscored_frames * self._features.frame_s, 2),
            model=self._model.summary(),
        )

    def _state(self) -> str:
        if self._stream.held:
            return "muted"
        if not self._normal(self.context):
            return "learning"
        warm = self._listener and self._run_frames >= self._features.stretch
        return "listening" if warm else "warming_up"

    def _warning(self) -> str:
        learner = self.learners.get(self.context)
        where = f" in context {self.context!r}" if self.context else ""
        if learner and learner.beginning and self._gate and self._gate.name:
            return (
                f"learning{where} waits for a sound named {self._gate.name} to end; "
                "if it is normal, add that name to normal_sound_names"
            )
        if not self._normal(self.context):
            first_s = (learner or Learner(self._model.preset, self._site.learning_s)).first_s
            return f"no events{where} until {first_s:g} s of normal sound have been learnt"
        if learner and learner.paused:
            return f"learning{where} waits for a lasting event to end; if normal, accept it"
        if learner and learner.withheld_id:
            return (
                f"the sound of event {learner.withheld_id} keeps coming or is urgent, "
                f"so it is not learnt{where}; if normal, accept it"
            )
        return ""

    def _set_model(self, model: NoveltyModel) -> None:
        """Use this model. If it changes a context, that context's open events end."""
        earlier, self._model = self._model, model
        for context in list(self._listeners):
            if model.contexts.get(context) is not earlier.contexts.get(context):
                self._drop_listener(context)
        for log in self._logs:
            log.accepted = model.accepted

    def _normal(self, context: str) -> Normal | None:
        learner = self.learners.get(context)
        return self._model.contexts.get(context) or (learner.untrained if learner else None)

    def _hear(self, blocks: Iterator[Block]) -> list[Array]:
        scores = []
        for block in blocks:
            if not block.first:
                self._end_run("gap" if block.context == self._context else "context")
                self._context = block.context
            if block.context in self._model.contexts and block.context not in self.learners:
                scores += self._score(block)
            else:
                for part in block.stretches(self._features.stretch):
                    scores += self._score_and_learn(part)
        return scores

    def _score_and_learn(self, part: Block) -> list[Array]:
        if part.context not in self.learners:
            self.learn(part.context)
        learner = self.learners[part.context]
        if not part.first % self._features.stretch and not self.active and learner.renew():
            self._drop_listener(part.context)
        scores = self._score(part)
        self._collect_events()
        since = self._logs[0].lasting_since
        novel = any(each["novel"].any() for each in scores)
        if scores and self._run_frames <= self._features.stretch and learner.skips_warm_up:
            part = part._replace(muted=np.ones_like(part.muted))  # the warm-up opens no event
        gate = self._gate if learner.beginning else None
        for admitted in gate.admit(part, self.settings.normal_names) if gate else [part]:
            learner.add(admitted, novel, None if since is None else since + self._run_start)
        return scores

    def _score(self, block: Block) -> list[Array]:
        normal = self._normal(block.context)
        least_power = dead_power(normal.quiet_power) if normal else SILENCE
        dead = self._features.power(block.frames) <= least_power
        alive = np.flatnonzero(~dead | block.muted)
        self._silent_frames += len(dead)
        if len(alive):
            self._silent_frames = len(dead) - 1 - int(alive[-1])
        if not normal:
            self._unscored_frames += len(dead)
            return []
        if not self._listener:
            if block.context not in self._listeners:
                self._listeners[block.context] = normal.listener(self._logs)
            self._listener = self._listeners[block.context]
            self._run_start = block.first
        self._run_frames = block.stop - self._run_start
        return [self._listener.hear(block._replace(first=block.first - self._run_start), dead)]

    def _end_run(self, reason: str) -> None:
        if self._listener:
            self._listener.close(reason)
        self._listener = None

    def _drop_listener(self, context: str) -> None:
        if self._listeners.pop(context, None) is self._listener:
            self._end_run("new_model")

    def _collect_events(self) -> None:
        """Move the new events towards the next Detection, and tell their learners."""
        for event in self._logs[0].news():
            self._events.append(event)
            if learner := self.learners.get(event.context):
                learner.note(event)

    def _detection(self, scores: list[Array]) -> Detection:
        rows = np.concatenate(scores or [np.empty(0, SCORE_DTYPE)])
        self._collect_events()
        events, self._events = self._events, []
        return Detection(rows, events, [log.news() for log in self._logs[1:]])


def sweep(
    model: NoveltyModel, sounds: Iterable[Heard], settings: Sequence[DetectorSettings]
) -> list[list[Event]]:
    """Return the ended events for each of the settings. The sound is scored only once."""
    detector = Detector(model, settings[0], settings[1:])
    found: list[list[Event]] = [[] for _ in settings]

    def keep(detection: Detection) -> None:
        for events, news in zip(
            found, [detection.events, *detection.alternative_events], strict=True
        ):
            events += [event for event in news if event.phase == "end"]

    for heard in sounds:
        keep(detector.update(heard))
    keep(detector.flush())
    return found
