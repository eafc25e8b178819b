"""The training sounds and the detector's test recordings, all at 16 kHz in mono."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.data.repositories import Repository, Row, Sources, listed
from benchmarks.data.writing import with_folder
from seq_nodes.streams import Array

RATE_HZ = 16_000
AMBIENCES = {
    "busy_street": "urban/busy-street",
    "cafe": "places/cafe",
    "construction_site": "places/construction-site",
    "jungle": "nature/jungle",
    "open_office": "places/office",
    "sailboat": "transport/sailboat",
    "slide_projector": "things/slide-projector",
    "subway_station": "places/subway-station",
}
HELD_OUT = (
    "birds", "coffee_shop", "morning_in_a_village", "moving_train", "night", "seaside",
    "wind_in_palm_trees",
)  # fmt: skip
"""Backgrounds that are used for no decision about the detector."""
_SILENT = 2.5 / 32768
_SOUND_SILENT, _SOUND_MAX_S, _OPUS_GAIN, _OPUS_COMPRESSION = 1e-4, 8, 0.9, 0.9
_CREDIT_COLUMNS = "file", "recording", "licence", "credit", "origin"


def sounds(sources: Sources, out: Path) -> None:
    """Write Opus, because the shipped networks were trained on clips with its losses."""
    rows = listed("sounds")
    for row, paths in sources.files(rows, _pieces):
        samples = _joined(paths)[: _SOUND_MAX_S * RATE_HZ]
        audible = np.flatnonzero(abs(samples) > _SOUND_SILENT)
        soundfile.write(
            with_folder(out / "sounds" / row["file"]),
            _OPUS_GAIN * samples[audible[0] : audible[-1]],
            RATE_HZ,
            "OPUS",
            compression_level=_OPUS_COMPRESSION,
        )
    table = [_CREDIT_COLUMNS, *([row[name] for name in _CREDIT_COLUMNS] for row in rows)]
    (out / "sounds/sources.tsv").write_text("".join("\t".join(r) + "\n" for r in table), "utf-8")


def corpus(sources: Sources, out: Path) -> None:
    for row, paths in sources.files(listed("audio"), _pieces):
        samples = _joined(paths)
        if row["file"].startswith("events/"):
            audible = np.flatnonzero(abs(samples) > _SILENT)
            samples = samples[audible[0] : audible[-1] + 1]
        _write_flac(out / "audio" / row["file"], samples)


def ambiences(sources: Sources, out: Path) -> None:
    paths = {scene: f"public/sounds/{name}.mp3" for scene, name in AMBIENCES.items()}
    _write_backgrounds(sources.open("moodist"), paths, out)


def held_out_ambiences(sources: Sources, out: Path) -> None:
    paths = {scene: f"app/src/main/assets/{scene}.mp3" for scene in HELD_OUT}
    _write_backgrounds(sources.open("noice"), paths, out)


def drone(sources: Sources, out: Path) -> None:
    """Write the first channel of the clockwise flights with no broken propeller, or with one."""
    repository = sources.open("drone")
    wanted = re.compile(r"Dataset/(normal|1_broken)/(.*/)?cw_.*ch1\.wav")
    paths = list(filter(wanted.fullmatch, repository.paths("Dataset/")))
    folder = repository.extract(paths)
    for path in paths:
        _, kind, *flight, _ = Path(path).parts
        _write_flac(out / "drone" / kind / f"{'_'.join(flight)}.flac", _joined([folder / path]))


def yamnet(sources: Sources, out: Path) -> None:
    name = "yamnet_audio_classifier_with_metadata.tflite"
    path = f"tensorflow_lite_support/cc/test/testdata/task/audio/{name}"
    (sources.open("yamnet").extract([path]) / path).rename(out / "yamnet.tflite")


def _write_backgrounds(repository: Repository, paths: dict[str, str], out: Path) -> None:
    folder = repository.extract(paths.values())
    for scene, path in paths.items():
        _write_flac(out / f"audio/background/{scene}/0.flac", _joined([folder / path]))


def _pieces(row: Row) -> list[str]:
    """Return the paths that a row names, where `a{3..5}.wav` stands for three files."""
    if not (match := re.fullmatch(r"(.*)\{(\d+)\.\.(\d+)\}(.*)", row["path"])):
        return [row["path"]]
    return [f"{match[1]}{number}{match[4]}" for number in range(int(match[2]), int(match[3]) + 1)]


def _joined(paths: Iterable[Path]) -> Array:
    pieces, rates = zip(*(soundfile.read(path, always_2d=True) for path in paths), strict=True)
    samples = np.concatenate(pieces).mean(axis=1)
    return samples if rates[0] == RATE_HZ else soxr.resample(samples, rates[0], RATE_HZ)


def _write_flac(path: Path, samples: Array) -> None:
    soundfile.write(with_folder(path), samples.clip(-1, 1), RATE_HZ)
