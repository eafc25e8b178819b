"""Any INPUT, bag or file, as a stream of Skeletons or of Sounds."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import Bag, is_bag
from seq_nodes.recordings.bags.topics import candidate_topics, choose_topic, mute_topic
from seq_nodes.recordings.drops import Drops
from seq_nodes.recordings.files.skeleton_csv import csv_sightings, holds_skeletons
from seq_nodes.recordings.files.skeleton_npz import npz_sightings
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput, info_topic
from seq_nodes.sources.audio.pcm import Format, mono
from seq_nodes.sources.skeletons.decoder import SkeletonDecoder, SkeletonInput
from seq_nodes.sources.skeletons.messages import Sighting
from seq_nodes.streams import NS, Array, Skeletons, Sound

Recording = Path | Bag
"""A file or a bag; or a bag that is open already, to be read several times."""

_AUDIO_SUFFIXES = {
    ".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au",
    ".caf", ".w64", ".rf64",
}  # fmt: skip
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
_TF_TYPE = "tf2_msgs/msg/TFMessage"
_TF_LEAD_NS = NS // 5
_BLOCK_VALUES = 2**18


def kinds_in(path: Recording) -> set[str]:
    """Which of `skeletons` and `audio` a file, bag or folder holds."""
    if isinstance(path, Bag) or is_bag(path):
        with _opened(path) as bag:
            return {kind for kind in ("skeletons", "audio") if candidate_topics(bag, kind)}
    if not path.exists():
        raise InputError(f"there is no file or bag at {path}; check the path")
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
        elif (
            suffix in (*_AUDIO_SUFFIXES, ".npz")
            or is_bag(path)
            or (suffix in _TABLE_SUFFIXES and holds_skeletons(path))
        ):
            yield path


def read_skeletons(
    path: Recording, settings: SkeletonInput, topic: str = ""
) -> Iterator[Skeletons]:
    """Every usable frame. Dropped ones are logged; nothing usable at all is an InputError."""
    decoder, drops = SkeletonDecoder(settings), Drops(path)
    decode: Callable[[Any, int], Skeletons]
    if isinstance(path, Bag) or is_bag(path):
        arrivals, decode = _bag_skeletons(path, topic, decoder), decoder.decode
    else:
        arrivals, decode = ((seen, 0) for seen in file_sightings(path, settings)), decoder.place
    frames = people = 0
    for message, arrival_ns in arrivals:
        with drops:
            skeletons = decode(message, arrival_ns)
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


def _bag_skeletons(
    path: Recording, topic: str, decoder: SkeletonDecoder
) -> Iterator[tuple[Any, int]]:
    """Messages and their log times, with /tf fed a little ahead so that it is interpolated."""
    with _opened(path) as bag:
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


def read_sounds(path: Recording, settings: AudioInput, topic: str = "") -> Iterator[Sound]:
    """A recording's audio without what was muted, which is neither normal nor novel."""
    return (sound for sound, muted in read_audio(path, settings, topic) if not muted)


def read_audio(
    path: Recording, settings: AudioInput, topic: str = ""
) -> Iterator[tuple[Sound, bool]]:
    """A bag's messages, or a file's blocks stamped from 0; and whether the detector was muted."""
    if isinstance(path, Bag) or is_bag(path):
        return _bag_audio(path, settings, topic)
    return ((sound, False) for sound in _file_sounds(path, settings))


def _bag_audio(path: Recording, settings: AudioInput, wanted: str) -> Iterator[tuple[Sound, bool]]:
    decoder, drops, heard, muted = AudioDecoder(settings), Drops(path), False, False
    with _opened(path) as bag:
        topic = choose_topic(bag, "audio", wanted)
        info, mute = info_topic(topic, bag.topics), mute_topic(bag, topic)
        for name, log_time_ns, message in bag.messages(filter(None, [info, mute, topic])):
            with drops:
                if name == mute:
                    muted = message.data
                elif name == info:
                    decoder.describe(message)
                elif len((sound := decoder.decode(message, log_time_ns)).samples):
                    heard = True
                    yield sound, muted
    with drops:
        if len((sound := decoder.finish()).samples):
            heard = True
            yield sound, muted
    drops.report(heard, f"{topic} holds no samples; record it again")


def _file_sounds(path: Path, settings: AudioInput) -> Iterator[Sound]:
    done = 0
    for block, rate_hz in file_samples(path):
        try:
            samples = mono(block, block.shape[1], settings.channel)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        yield Sound(samples, rate_hz, done * NS // rate_hz)
        done += len(samples)


def file_samples(path: Path) -> Iterator[tuple[Array, int]]:
    """An audio file in blocks of [sample, channel] float32, each with the rate."""
    import soundfile

    if not path.is_file():
        raise InputError(f"there is no audio file or bag at {path}; check the path")
    done = 0
    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            rate_hz = Format(file.samplerate, file.channels).rate_hz
            while len(block := file.read(_BLOCK_VALUES // file.channels, "float32", True)):
                yield block, rate_hz
                done += len(block)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except RuntimeError as error:
        problem = f"is damaged after {done / rate_hz:.1f} s" if done else "is no readable audio"
        raise InputError(f"{path} {problem}; give a whole WAV, FLAC, Ogg or MP3 file") from error
    if not done:
        raise InputError(f"{path} holds no samples; record it again")


def _opened(path: Recording) -> AbstractContextManager[Bag]:
    return nullcontext(path) if isinstance(path, Bag) else Bag(path)
