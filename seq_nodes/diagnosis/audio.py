"""Checking a source of audio: its rate, its level, and whether the model knows its sound."""

from collections.abc import Sequence

import numpy as np

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.novelty import Detector, NoveltyModel
from seq_nodes.novelty.clips import same_format
from seq_nodes.novelty.frontend.framing import CLIPPING
from seq_nodes.recordings.bags.reader import Recording
from seq_nodes.recordings.inputs import segments_through
from seq_nodes.sources.audio.channel_check import ChannelCheck
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput
from seq_nodes.streams import NS, Array, Sound

_MAX_SECONDS = 30
_MIN_TIMED_S = 2
_RATE_TOLERANCE = 0.1
_MAX_NOVEL_SHARE = 0.5
_MAX_SHIFT_DB = 10


def check_audio(
    checkup: Checkup, recording: Recording, given: AudioInput, model: NoveltyModel | None
) -> None:
    """Run the node's checks and its detector on the first seconds."""
    drops = checkup.drops(recording)
    sounds, heard_s = [], 0.0
    for sound, *_ in segments_through(AudioDecoder(given), recording, checkup.topic, drops):
        sounds.append(sound)
        heard_s += len(sound.samples) / sound.rate_hz
        if heard_s >= _MAX_SECONDS:
            break
    drops.report(bool(sounds), "its audio holds no samples; record it again")
    _check_rate(checkup, sounds)
    _describe_level(checkup, sounds)

    detector, channels = Detector(model), ChannelCheck()
    scores, fault, channel_warning = [], "", ""
    for sound in sounds:
        scores.append(detector.update(sound).scores)
        fault = fault or next(iter(detector.health().errors), "")
        channel_warning = channel_warning or channels.hear(sound.samples, sound.rate_hz)
    checkup.problems += filter(None, [fault, channel_warning])
    _check_model(checkup, detector, np.concatenate(scores))


def _describe_level(checkup: Checkup, sounds: Sequence[Sound]) -> None:
    samples = np.concatenate([sound.samples for sound in sounds if same_format(sound, sounds[-1])])
    if deviation := np.sqrt(samples.var(axis=0, dtype=float).mean()):
        level_db, peak_db = 20 * np.log10([deviation, np.abs(samples).max()])
        checkup.facts["level"] = f"{level_db:.0f} dBFS, with peaks of {peak_db:.0f} dBFS"
        checkup.facts["clipping"] = f"{np.mean(np.abs(samples) >= CLIPPING):.2%} of the samples"


def _check_rate(checkup: Checkup, sounds: Sequence[Sound]) -> None:
    """Count the samples. The detector does so too, but only after ten seconds."""
    last = sounds[-1]
    checkup.facts["sample rate"] = f"{last.rate_hz} Hz, {'with' if last.stamped else 'no'} stamps"
    span_s = (last.stamp_ns - sounds[0].stamp_ns) / NS
    heard_s = sum(len(sound.samples) / sound.rate_hz for sound in sounds[:-1])
    if span_s > _MIN_TIMED_S and abs(heard_s / span_s - 1) > _RATE_TOLERANCE:
        checkup.problems.append(
            f"{heard_s / span_s * last.rate_hz:.0f} samples arrive a second, not {last.rate_hz};"
            " look for lost messages or a second microphone, or set sample_rate_hz and channels"
        )


def _check_model(checkup: Checkup, detector: Detector, scores: Array) -> None:
    model = detector.model
    if not model.contexts:
        checkup.facts["model fit"] = "no model yet; the node gives events after 30 s of listening"
        return
    if "" not in model.contexts:  # the audio may be from any of the contexts
        checkup.facts["model fit"] = f"not judged without a context ({model.summary()})"
        return
    if not len(scores):
        return
    novel = scores["novel"].mean()
    shift_db = float(detector.health()["background_shift_db"])
    checkup.facts["model fit"] = f"{novel:.0%} of the sound is novel to it ({model.summary()})"
    if novel > _MAX_NOVEL_SHARE:
        checkup.problems.append("the model does not know this sound; train one on this site")
    elif abs(shift_db) > _MAX_SHIFT_DB:
        checkup.problems.append(
            f"the background is {shift_db:+.0f} dB from the model's; check the gain or retrain"
        )
