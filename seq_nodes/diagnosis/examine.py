"""Examining every source in a recording, and choosing the ones to launch with."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seq_nodes.diagnosis.audio import check_audio
from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.diagnosis.people import check_people
from seq_nodes.diagnosis.scans import check_scans
from seq_nodes.errors import InputError
from seq_nodes.lidar import LidarSettings
from seq_nodes.novelty import NoveltyModel
from seq_nodes.recordings.bags.reader import Recording, Topics
from seq_nodes.recordings.bags.topics import KINDS, candidate_topics
from seq_nodes.recordings.inputs import kinds_in
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import NS
from seq_nodes.tracker import TrackerModel

_TOPIC_ARGUMENTS = {"skeletons": "skeleton_topic", "scans": "lidar_topic", "audio": "audio_topic"}
_TIMED_MESSAGES = 40


@dataclass(frozen=True)
class Examiner:
    """The settings and the models that the user would launch with."""

    people: SkeletonInput
    lidar: LidarSettings
    audio: AudioInput
    tracker_model: TrackerModel
    novelty_model: NoveltyModel | None

    def examine(self, recording: Recording) -> Iterator[Checkup]:
        """Yield a checkup of everything in the recording that could feed a node."""
        for checkup in _sources(recording):
            try:
                self._check(checkup, recording)
                checkup.usable = True
            except InputError as error:
                checkup.problems.append(str(error))
            for texts in (checkup.notes, checkup.problems):
                texts[:] = [text.removeprefix(f"{recording}: ") for text in texts]
            yield checkup

    def _check(self, checkup: Checkup, recording: Recording) -> None:
        if checkup.kind == "audio":
            check_audio(checkup, recording, self.audio, self.novelty_model)
        elif checkup.kind == "scans":
            check_scans(checkup, recording, self.people, self.lidar)
        else:
            check_people(checkup, recording, self.people, self.tracker_model)


def _sources(recording: Recording) -> list[Checkup]:
    if not isinstance(recording, Topics):
        return [Checkup(kind, "") for kind in kinds_in(recording)]
    return [
        Checkup(kind, topic, _topic_facts(recording, topic))
        for kind in KINDS
        for topic in candidate_topics(recording, kind)
    ]


def _topic_facts(bag: Topics, topic: str) -> dict[str, str]:
    records = itertools.islice(bag.messages([topic]), _TIMED_MESSAGES)
    times = [arrival_ns for _, arrival_ns, _ in records]
    rate_hz = (len(times) - 1) * NS / max(times[-1] - times[0], 1) if times else 0
    return {"type": bag.topics[topic], "rate": f"{rate_hz:.1f} messages a second"}


def launch_arguments(checkups: Sequence[Checkup]) -> dict[str, str]:
    """Return the launch arguments for the best source of people and the best one of audio."""
    ranked = sorted((c for c in checkups if c.usable), key=lambda c: bool(c.problems))
    people = [checkup for checkup in ranked if checkup.kind != "audio"]
    audio = [checkup for checkup in ranked if checkup.kind == "audio"]
    arguments = _people_arguments(people) if people else {"tracker": "false"}
    return arguments | ({"audio_topic": audio[0].topic} if audio else {"novelty": "false"})


def _people_arguments(ranked: Sequence[Checkup]) -> dict[str, str]:
    """Return the arguments for the first source, and for the sensors that can join it."""
    best = ranked[0]
    by_frame = {best.facts.get("frame"): best}
    for other in ranked[1:]:
        if _can_join(best, other):
            by_frame.setdefault(other.facts.get("frame"), other)
    topics = ",".join(checkup.topic for checkup in by_frame.values())
    arguments = {_TOPIC_ARGUMENTS[best.kind]: topics, **best.arguments}
    if len(by_frame) > 1:
        arguments.setdefault("fixed_frame", best.root_frame)
    return arguments


def _can_join(best: Checkup, other: Checkup) -> bool:
    """Whether /tf connects two sensors of one kind, and their settings agree."""

    def own_settings(checkup: Checkup) -> dict[str, str]:
        return {name: value for name, value in checkup.arguments.items() if name != "fixed_frame"}

    connected = bool(best.root_frame) and other.root_frame == best.root_frame
    rotated_by_settings = {"sensor_axes", "mount_rpy_deg"} & best.arguments.keys()
    alike = other.kind == best.kind and own_settings(other) == own_settings(best)
    return connected and alike and not (rotated_by_settings or other.problems)
