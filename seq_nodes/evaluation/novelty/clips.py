"""The clips that the pages play: cut from the raw audio, or read from where a node stored them."""

import io
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.novelty.event_tables import Row
from seq_nodes.evaluation.novelty.raw_audio import RATE_HZ, stretches
from seq_nodes.evaluation.reader import Reader
from seq_nodes.novelty.clips import CLIP_NAME, MARGIN_NS, loudest_channel
from seq_nodes.streams import NS, Array

_LONGEST_S = 10.0
_MARGIN_S = 0.5


def event_clips(
    reader: Reader, output: DetectorOutput, events: dict[int, Row], notes: list[str]
) -> dict[int, bytes]:
    """Return a FLAC file for each of these events that has sound, if the user asked for audio."""
    if not (reader.request.scoring.embed_audio and events):
        return {}
    parts = defaultdict(list)
    for stretch in () if output.why_no_audio else stretches(reader.sounds(), output.start_ns or 0):
        hops, times_s = stretch.hops()
        reader.feedback.progress(stretch.joins[0, 1] / output.end_s, "clips")
        for index, event in events.items():
            end_s = min(event["offset_s"], event["onset_s"] + _LONGEST_S) + _MARGIN_S
            if (inside := (times_s >= event["onset_s"] - _MARGIN_S) & (times_s < end_s)).any():
                parts[index].append(loudest_channel(np.concatenate(hops[inside])))
    clips = {index: _playable(np.concatenate(each), RATE_HZ) for index, each in parts.items()}
    for index in events.keys() - clips.keys():
        if clip := _stored_clip(Path(events[index]["clip"]), reader.path):
            clips[index] = clip
    if len(clips) < len(events):
        notes.append(
            f"{len(events) - len(clips)} events have no sound on the page. It needs the raw audio,"
            " or their clips where the node stored them or in a folder of that name beside the bag."
        )
    return clips


def _stored_clip(stored: Path, bag: Path) -> bytes | None:
    """Return the start of a stored clip. Its folder may have been copied beside the bag.

    A bag can name any file, so only a file that is named like a clip is read.
    """
    paths = [bag.absolute().parent / stored.parent.name / stored.name, stored]
    for path in paths if CLIP_NAME.fullmatch(stored.name) else ():
        with (
            suppress(OSError, RuntimeError, ValueError),
            open(path, "rb") as file,
            soundfile.SoundFile(file) as clip,
        ):
            samples = clip.read(round((_LONGEST_S + 2 * MARGIN_NS / NS) * clip.samplerate))
            return _playable(loudest_channel(samples), clip.samplerate)
    return None


def _playable(samples: Array, rate_hz: int) -> bytes:
    """Return a FLAC file that is loud enough to hear."""
    file = io.BytesIO()
    gain = 0.5 / max(np.abs(samples).max(), 1e-4)
    soundfile.write(file, gain * samples, rate_hz, "PCM_16", format="FLAC")
    return file.getvalue()
