"""What the first seconds of a recording say about its source, and the settings that it needs."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty import Detector, NoveltyModel
from seq_nodes.recordings.inputs import read_skeletons, read_sounds
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.streams import NS, Array, Skeletons, Sound
from seq_nodes.tracker import Tracker, TrackerModel

_FRAMES, _SOUND_S = 300, 30
_SHIFT_DB = 10
_TRUNK_M = (0.2, 1.0)
_LEVEL_DEG = 15  # people lean by less, on the whole


@dataclass
class Findings:
    facts: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    """Launch arguments that the source needs."""


def check_skeletons(path: Path, topic: str, given: SkeletonInput, model: TrackerModel) -> Findings:
    """Try each unit and set of axes, and keep the one under which most people stand upright."""
    units = dict.fromkeys([given.length_unit, "m", "mm", "cm"])
    axes = dict.fromkeys([given.sensor_axes, "optical", "y_up", "z_up"])
    best, errors = given, []
    frames: list[Skeletons] = []
    for unit, axis in itertools.product(units, axes):
        settings = dataclasses.replace(given, length_unit=unit, sensor_axes=axis)
        try:
            tried = _with_people(read_skeletons(path, settings, topic))
        except InputError as error:
            errors.append(str(error).removeprefix(f"{path}: "))
            continue
        if not frames or _uprightness(tried) > _uprightness(frames):
            best, frames = settings, tried
    if not frames:
        return Findings(problems=errors[:1] or ["nobody was in view; let someone walk past"])

    found = Findings()
    for name in ("length_unit", "sensor_axes"):
        if getattr(best, name) != getattr(given, name):
            found.arguments[name] = getattr(best, name)
    found.facts["units"] = best.length_unit
    found.facts["axes"] = f"{best.sensor_axes.replace('auto', 'as the frame is named')}"
    found.facts["frame"] = frame_id = frames[-1].frame_id
    if len(trunks := _trunks(frames)):
        x, y, z = np.median(trunks, axis=0).tolist()
        tilt = math.degrees(math.atan2(math.hypot(x, y), z))
        found.facts["up axis"] = f"z, with bodies leaning {tilt:.0f} degrees"
        if tilt > _LEVEL_DEG and not any(given.mount_rpy_deg):
            roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
            found.arguments["mount_rpy_deg"] = (
                f"{math.degrees(roll):.0f},{math.degrees(pitch):.0f},0"
            )
    if not (given.mount_frame or given.fixed_frame):  # tell RViz the frame of the boxes
        if "mount_rpy_deg" in found.arguments:
            found.arguments["mount_frame"] = f"{frame_id.removesuffix('_upright')}_upright"
        elif frame_id != "map":
            found.arguments["display_frame"] = frame_id
    joints = np.concatenate([frame.joints for frame in frames])
    found.facts["people"] = (
        f"up to {max(len(frame.joints) for frame in frames)},"
        f" with {np.isfinite(joints).mean():.0%} of their joints"
    )
    _add_tracking(found, frames, model)
    return found


def _with_people(frames: Iterable[Skeletons]) -> list[Skeletons]:
    return list(itertools.islice((frame for frame in frames if len(frame.joints)), _FRAMES))


def _trunks(frames: list[Skeletons]) -> Array:
    """Unit vectors from the hips to the shoulders, of the bodies that are of human size."""
    joints = np.concatenate([frame.joints for frame in frames] or [np.empty((0, 13, 3))])
    trunks = (joints[:, 1] + joints[:, 2] - joints[:, 7] - joints[:, 8]) / 2
    lengths = np.linalg.norm(trunks, axis=1)
    human = (lengths > _TRUNK_M[0]) & (lengths < _TRUNK_M[1])
    return trunks[human] / lengths[human, None]


def _uprightness(frames: list[Skeletons]) -> float:
    return float(_trunks(frames)[:, 2].sum())


def _add_tracking(found: Findings, frames: list[Skeletons], model: TrackerModel) -> None:
    steps_s = np.diff([frame.stamp_ns for frame in frames]) / NS
    if len(steps_s) and (step_s := np.median(steps_s)) > 0:
        found.facts["frame rate"] = f"{1 / step_s:.1f} Hz, by the stamps"
    tracker, tracks, refusals = Tracker(model), [], []
    for frame in frames:
        try:
            tracks.append(tracker.update(frame))
        except InputError as error:
            refusals.append(str(error))
    if len(refusals) > len(frames) / 10:
        found.problems.append(refusals[0])
    if tracks and len(boxes := np.concatenate(tracks)):
        found.facts["model fit"] = (
            f"{len(set(boxes['id']))} id(s) in {len(frames)} frames,"
            f" with a mean confidence of {boxes['confidence'].mean():.2f}"
        )


def check_audio(path: Path, topic: str, given: AudioInput, model: NoveltyModel | None) -> Findings:
    sounds: list[Sound] = []
    heard_s = 0.0
    try:
        for sound in read_sounds(path, given, topic):
            sounds.append(sound)
            if (heard_s := heard_s + len(sound.samples) / sound.rate_hz) >= _SOUND_S:
                break
    except InputError as error:
        return Findings(problems=[str(error).removeprefix(f"{path}: ")])

    found, last = Findings(), sounds[-1]
    samples = np.concatenate([sound.samples for sound in sounds]).astype(float)
    found.facts["sample rate"] = f"{last.rate_hz} Hz, {'with' if last.stamped else 'no'} stamps"
    span_s = (last.stamp_ns - sounds[0].stamp_ns) / NS
    if (
        span_s > 2
        and abs((share := (heard_s - len(last.samples) / last.rate_hz) / span_s) - 1) > 0.1
    ):
        found.problems.append(
            f"{share * last.rate_hz:.0f} samples arrive a second, not {last.rate_hz};"
            " look for lost messages, or set sample_rate_hz and channels"
        )
    if not samples.std():
        found.problems.append("the audio is digital silence; unmute the microphone or pick another")
        return found
    clipped = float(np.mean(np.abs(samples) >= 0.999))
    level_db, peak_db = 20 * np.log10([samples.std(), np.abs(samples).max()])
    found.facts["level"] = f"{level_db:.0f} dBFS, with peaks of {peak_db:.0f} dBFS"
    found.facts["clipping"] = f"{clipped:.2%} of the samples"
    if clipped > 0.001:
        found.problems.append("the audio clips; turn the microphone's gain down")
    _add_novelty(found, sounds, model)
    return found


def _add_novelty(found: Findings, sounds: list[Sound], model: NoveltyModel | None) -> None:
    if model is None:
        found.facts["model fit"] = "no model yet; the node will learn the site first"
        return
    detector = Detector(model)
    scores = np.concatenate([detector.update(sound).scores for sound in sounds])
    if len(scores):
        novel = scores["novel"].mean()
        found.facts["model fit"] = f"{novel:.0%} of the sound is novel to it ({model.summary()})"
        if novel > 0.5:
            found.problems.append("the model does not know this sound; train one on this site")
        elif abs(shift_db := float(detector.health()["background_shift_db"])) > _SHIFT_DB:
            found.problems.append(
                f"the background is {shift_db:+.0f} dB from the model's; check the gain or retrain"
            )
