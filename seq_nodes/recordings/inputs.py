"""Reading any bag or file as a stream of people, scans or sounds."""

from collections.abc import Iterator
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Recording, Topics, opened
from seq_nodes.recordings.bags.topics import choose_topic, choose_topics, control_topic
from seq_nodes.recordings.bags.transforms import with_transforms
from seq_nodes.recordings.drops import Drops, Note, log_note
from seq_nodes.recordings.files.audio import file_samples
from seq_nodes.recordings.files.scan_files import read_scan_file, scan_files, timed_scan_files
from seq_nodes.recordings.files.skeleton_csv import csv_sightings
from seq_nodes.recordings.files.skeleton_npz import npz_sightings
from seq_nodes.recordings.finding import kinds_in, recordings_in
from seq_nodes.sources.audio.controls import Controls, Segment
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput, info_topic
from seq_nodes.sources.audio.pcm import scaled
from seq_nodes.sources.depth_images import IMAGE_TYPE, camera_info_topic
from seq_nodes.sources.scans import ScanDecoder
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.skeletons.decoder import POSES_TYPE, SkeletonDecoder
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.sources.transforms import motion_warning
from seq_nodes.streams import NS, Positions, Scan, Skeletons, Sound

__all__ = [
    "Recording",
    "file_samples",
    "file_sightings",
    "kinds_in",
    "people_through",
    "read_people",
    "read_scans",
    "read_segments",
    "read_sounds",
    "recordings_in",
    "scans_through",
    "segments_through",
]


def read_people(
    path: Recording, settings: SkeletonInput, topic: str = "", note: Note = log_note
) -> Iterator[Skeletons | Positions]:
    """Yield every usable frame in order of arrival. Raises InputError if there is none."""
    decoder, drops = SkeletonDecoder(settings), Drops(path, note)
    any_frame = anybody = False
    for frame in people_through(decoder, path, topic, drops):
        any_frame = True
        anybody = anybody or len(frame.joints if isinstance(frame, Skeletons) else frame.points) > 0
        yield frame
    drops.report(
        anybody, decoder.health().message if any_frame else "it has no frames; record some"
    )
    for warning in decoder.notes():
        note(f"{path}: {warning}")


def read_scans(
    path: Recording, settings: SkeletonInput, topic: str = "", note: Note = log_note
) -> Iterator[Scan]:
    """Yield every usable scan of a bag or a folder of scan files, in order of arrival."""
    decoder, drops = ScanDecoder(settings), Drops(path, note)
    usable = False
    for scan in scans_through(decoder, path, topic, drops):
        usable = True
        yield scan
    drops.report(usable, "it has no scans; record some")
    for cause in decoder.health().causes:
        note(f"{path}: {cause}")


def read_segments(
    path: Recording, settings: AudioInput, topic: str = "", note: Note = log_note
) -> Iterator[Segment]:
    """Yield a bag's audio with its mute and context, or a file's audio stamped from 0."""
    drops = Drops(path, note)
    usable = False
    for segment in segments_through(AudioDecoder(settings), path, topic, drops):
        usable = True
        yield segment
    drops.report(usable, "its audio holds no samples; record it again")


def read_sounds(
    path: Recording, settings: AudioInput, topic: str = "", note: Note = log_note
) -> Iterator[Sound]:
    """Return a recording's audio without the muted parts."""
    segments = read_segments(path, settings, topic, note)
    return (segment.sound for segment in segments if not segment.muted)


def file_sightings(
    path: Path, settings: SkeletonInput, note: Note = log_note
) -> Iterator[Sighting]:
    """Return a file's frames in our 13 joints, before units, axes and mounting are applied."""
    if path.is_dir() or kinds_in(path) != {"skeletons"}:
        raise InputError(f"{path} is no skeleton recording; give one bag, .npz or .csv file")
    read = npz_sightings if path.suffix.lower() == ".npz" else csv_sightings
    return read(path, settings, note)


def people_through(
    decoder: SkeletonDecoder, path: Recording, wanted: str, drops: Drops
) -> Iterator[Skeletons | Positions]:
    """Yield the frames that `decoder` gives. The caller may stop early, and reports `drops`."""
    if isinstance(path, Path) and not is_bag(path):
        for sighting in file_sightings(path, decoder.settings, drops.note):
            with drops:
                yield decoder.place(sighting)
        return
    with opened(path, drops.note) as bag:
        topics = choose_topics(bag, "skeletons", wanted)
        guessed = False
        for topic, arrival_ns, message in with_transforms(bag, topics, decoder.transforms):
            with drops:
                frame = decoder.decode(message, arrival_ns, topic)
                guessed |= isinstance(frame, Positions) and bag.topics[topic] == POSES_TYPE
                yield frame
    if guessed and not wanted:
        drops.note(f"{path}: took each pose on {topics[0]} for a person")
    _note_motion(path, decoder, drops.note)


def scans_through(
    decoder: ScanDecoder, path: Recording, wanted: str, drops: Drops
) -> Iterator[Scan]:
    """Yield the scans that `decoder` gives. The caller may stop early, and reports `drops`."""
    if isinstance(path, Topics) or is_bag(path):
        with opened(path, drops.note) as bag:
            yield from _bag_scans(decoder, bag, choose_topics(bag, "scans", wanted), drops)
    elif kinds_in(path) == {"scans"} and scan_files(path):
        for stamp_ns, file in timed_scan_files(path, decoder.settings.rate_hz, drops.note):
            with drops:
                yield from decoder.gather_points(read_scan_file(file), stamp_ns)
    else:
        raise InputError(
            f"{path} is no recording of scans; give one bag of raw scans, or their folder"
        )
    yield from decoder.flush()


def segments_through(
    decoder: AudioDecoder, path: Recording, wanted: str, drops: Drops
) -> Iterator[Segment]:
    """Yield the audio that `decoder` gives. The caller may stop early, and reports `drops`."""
    if isinstance(path, Path) and not is_bag(path):
        yield from map(Segment, _file_sounds(path, decoder.settings, drops.note))
        return
    controls = Controls()
    arrival_ns = 0
    with opened(path, drops.note) as bag:
        topic = choose_topic(bag, "audio", wanted)
        info = info_topic(topic, bag.topics)
        mute = control_topic(bag, topic, "mute")
        context = control_topic(bag, topic, "context")
        for name, time_ns, message in bag.messages(filter(None, [info, mute, context, topic])):
            with drops:
                if name == mute:
                    controls.set_muted(message.data, time_ns)
                elif name == context:
                    controls.set_context(message.data, time_ns)
                elif name == info:
                    decoder.describe(message)
                else:
                    arrival_ns = time_ns
                    yield from controls.split(decoder.decode(message, arrival_ns), arrival_ns)
    with drops:
        yield from controls.split(decoder.finish(), arrival_ns)


def _bag_scans(
    decoder: ScanDecoder, bag: Topics, topics: list[str], drops: Drops
) -> Iterator[Scan]:
    for topic in topics:
        infos = [camera_info_topic(topic)] if bag.topics[topic] == IMAGE_TYPE else []
        if first := next(bag.messages(infos), None):
            decoder.camera_infos[topic] = first[2]
    for topic, arrival_ns, message in with_transforms(bag, topics, decoder.transforms):
        with drops:
            yield from decoder.gather(message, arrival_ns, topic)
    if offset_ns := decoder.clock_offset_ns:
        drops.note(f"{bag}: the sensor has its own clock, so {offset_ns / NS:.1f} s were added")
    _note_motion(bag, decoder, drops.note)


def _note_motion(path: Recording, decoder: SkeletonDecoder | ScanDecoder, note: Note) -> None:
    sensor_frame = decoder.placement.sensor_frame
    still_frame = decoder.transforms.moving_in(sensor_frame)
    if still_frame and not decoder.settings.fixed_frame:
        note(f"{path}: {motion_warning(sensor_frame, still_frame)}")


def _file_sounds(path: Path, settings: AudioInput, note: Note) -> Iterator[Sound]:
    start_ns = 0  # of the run of blocks at one rate
    count = 0
    last_rate_hz = 1
    for block, rate_hz in file_samples(path, note):
        try:
            samples = scaled(block, block.shape[1], settings.channel)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if rate_hz != last_rate_hz:
            start_ns += count * NS // last_rate_hz
            count = 0
            last_rate_hz = rate_hz
        yield Sound(samples, rate_hz, start_ns + count * NS // rate_hz)
        count += len(samples)
