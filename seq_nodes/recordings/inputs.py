"""Any INPUT, bag or file, as a stream of Skeletons or of Sounds."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.audio_messages import AudioDecoder, AudioInput, info_topic
from seq_nodes.recordings.bag_reader import Bag, is_bag
from seq_nodes.recordings.body_check import SetupError
from seq_nodes.recordings.pcm import Format, mono
from seq_nodes.recordings.skeleton_files import csv_sightings, holds_skeletons, npz_sightings
from seq_nodes.recordings.skeleton_messages import SkeletonDecoder, SkeletonInput
from seq_nodes.recordings.skeleton_sources import Sighting
from seq_nodes.recordings.topics import candidate_topics, choose_topic
from seq_nodes.streams import NS, Skeletons, Sound

_AUDIO_SUFFIXES = {
    ".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au",
    ".caf", ".w64", ".rf64",
}  # fmt: skip
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
_TF_TYPE = "tf2_msgs/msg/TFMessage"
_TF_LEAD_NS = NS // 5
_BLOCK_VALUES = 2**18
_log = logging.getLogger(__name__)


def kinds_in(path: Path) -> set[str]:
    """Which of `skeletons` and `audio` a file, bag or folder holds."""
    if not path.exists():
        raise InputError(f"there is no file or bag at {path}; check the path")
    if is_bag(path):
        with Bag(path) as bag:
            return {kind for kind in ("skeletons", "audio") if candidate_topics(bag, kind)}
    if path.is_dir():
        return {kind for found in recordings_in([path]) for kind in kinds_in(found)}
    suffix = path.suffix.lower()
    if suffix == ".npz" or suffix in _TABLE_SUFFIXES:
        return {"skeletons"}
    return {"audio"} if suffix in _AUDIO_SUFFIXES else set()


def recordings_in(paths: Iterable[Path]) -> list[Path]:
    """Folders expanded to the recordings in and below them; bags stay whole."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or bag at {path}; check the path")
        inside = list(_below(path)) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no audio file, skeleton file or bag; check the path")
        found += inside
    return found


def _below(folder: Path) -> Iterator[Path]:
    if is_bag(folder):
        yield folder
        return
    for path in sorted(folder.glob("[!.]*")):
        suffix = path.suffix.lower()
        if path.is_dir():
            yield from _below(path)
        elif suffix in (*_AUDIO_SUFFIXES, ".npz") or is_bag(path):
            yield path
        elif suffix in _TABLE_SUFFIXES and holds_skeletons(path):
            yield path


class _Drops:
    """Counts what a live node would drop, and says so at the end."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._causes: Counter[str] = Counter()

    def add(self, error: InputError) -> None:
        if isinstance(error, SetupError):
            raise InputError(f"{self._source}: {error}") from error
        known = len(self._causes) < 100 or str(error) in self._causes
        self._causes[str(error) if known else next(iter(self._causes))] += 1

    def report(self, usable: bool, otherwise: str = "") -> None:
        cause = self._causes.most_common(1)[0][0] if self._causes else otherwise
        if cause and not usable:
            raise InputError(f"{self._source}: {cause}")
        if self._causes:
            _log.warning("%s: dropped %d messages: %s", self._source, self._causes.total(), cause)


def read_skeletons(path: Path, settings: SkeletonInput, topic: str = "") -> Iterator[Skeletons]:
    """Every usable frame. Dropped ones are logged; nothing usable at all is an InputError."""
    decoder, drops = SkeletonDecoder(settings), _Drops(str(path))
    if is_bag(path):
        arrivals, decode = _bag_skeletons(path, topic, decoder), decoder.decode
    else:
        arrivals, decode = ((seen, 0) for seen in file_sightings(path, settings)), decoder.place
    frames = people = 0
    for message, arrival_ns in arrivals:
        try:
            skeletons = decode(message, arrival_ns)
        except InputError as error:
            drops.add(error)
        else:
            frames, people = frames + 1, people + len(skeletons.joints)
            yield skeletons
    drops.report(people > 0, decoder.check.suspicion if frames else "it has no frames; record some")


def file_sightings(path: Path, settings: SkeletonInput) -> Iterator[Sighting]:
    """A skeleton file's frames in our 13 joints, before units, axes and mounting are applied."""
    if kinds_in(path) != {"skeletons"} or path.is_dir():
        raise InputError(f"{path} is no skeleton recording; give one bag, .npz or .csv file")
    if path.suffix.lower() == ".npz":
        return npz_sightings(path, settings.joint_layout)
    return csv_sightings(path, settings.joint_layout, settings.min_confidence)


def _bag_skeletons(path: Path, topic: str, decoder: SkeletonDecoder) -> Iterator[tuple[Any, int]]:
    """Messages and their log times, with /tf fed a little ahead so that it is interpolated."""
    with Bag(path) as bag:
        topic = choose_topic(bag, "skeletons", topic)
        frames = [name for name, kind in bag.topics.items() if kind == _TF_TYPE]
        frames = frames if decoder.settings.fixed_frame else []
        static = [name for name in frames if name.endswith("tf_static")]
        for *_, message in bag.messages(static):
            decoder.transforms.add(message, static=True)
        moves = bag.messages([name for name in frames if name not in static])
        move = next(moves, None)
        for _, log_time_ns, message in bag.messages([topic]):
            while move and move[1] <= log_time_ns + _TF_LEAD_NS:
                decoder.transforms.add(move[2], static=False)
                move = next(moves, None)
            yield message, log_time_ns


def read_sounds(path: Path, settings: AudioInput, topic: str = "") -> Iterator[Sound]:
    """A bag's messages, or a file in blocks whose stamps start at 0."""
    return _bag_sounds(path, settings, topic) if is_bag(path) else _file_sounds(path, settings)


def _bag_sounds(path: Path, settings: AudioInput, topic: str) -> Iterator[Sound]:
    decoder, drops, heard = AudioDecoder(settings), _Drops(str(path)), False
    with Bag(path) as bag:
        topic = choose_topic(bag, "audio", topic)
        infos = [info] if (info := info_topic(topic, bag.topics)) else []
        for name, log_time_ns, message in bag.messages([*infos, topic]):
            try:
                if name != topic:
                    decoder.describe(message)
                elif len((sound := decoder.decode(message, log_time_ns)).samples):
                    heard = True
                    yield sound
            except InputError as error:
                drops.add(error)
    try:
        if len((sound := decoder.finish()).samples):
            heard = True
            yield sound
    except InputError as error:
        drops.add(error)
    drops.report(heard, f"{topic} holds no samples; record it again")


def _file_sounds(path: Path, settings: AudioInput) -> Iterator[Sound]:
    import soundfile

    if not path.is_file():
        raise InputError(f"there is no audio file or bag at {path}; check the path")
    done = 0
    try:
        with soundfile.SoundFile(path) as file:
            rate_hz = Format(file.samplerate, file.channels).rate_hz
            while len(block := file.read(_BLOCK_VALUES // file.channels, "float32")):
                samples = mono(block, file.channels, settings.channel)
                yield Sound(samples, rate_hz, done * NS // rate_hz)
                done += len(samples)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except RuntimeError as error:
        problem = (
            f"is damaged after {done / rate_hz:.1f} s" if done else "is no readable audio file"
        )
        raise InputError(f"{path} {problem}; give a whole WAV, FLAC, Ogg or MP3 file") from error
    if not done:
        raise InputError(f"{path} holds no samples; record it again")
