"""Opening models of format 1, which held one VRNN, its norms and its thresholds."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from seq_nodes.model_file import Migrations, ModelFile
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.listening.default import DefaultNormal
from seq_nodes.novelty.listening.paper import PaperNormal
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.novelty.scoring.drift import Floors, tolerance
from seq_nodes.novelty.scoring.evidence import LINEAR_NATS, SITE_VRNN, ScoreScale
from seq_nodes.novelty.scoring.profile import Profile
from seq_nodes.novelty.scoring.scorer import checked_vrnn
from seq_nodes.novelty.scoring.sensitivity import Peaks
from seq_nodes.novelty.scoring.vrnn import Vrnn
from seq_nodes.streams import Array

DRAWN_SEQUENCES, DRAWN_FRAMES = 200, 24
"""Format 1 has no profile, so one is made from frames that its VRNN draws."""
LEAST_POWER = 0.2
"""No drawn band has less than this share of its floor: the VRNN's mask hides what is under it."""


def _from_format_1(file: ModelFile) -> ModelFile:
    preset = file.header["preset"]
    arrays = {name: a.astype(np.float32, casting="equiv") for name, a in file.arrays.items()}
    convert = _paper_normal if preset == "paper" else _default_normal
    normal: Normal = convert(arrays, file.header["calibration"], float(file.header["trained_s"]))
    values, arrays = normal.stored()
    header = {"preset": preset, "contexts": [{"name": "", "values": values}], "accepted": []}
    return ModelFile(file.kind, header, {f"context0/{name}": a for name, a in arrays.items()})


def _paper_normal(
    arrays: dict[str, Array], calibration: dict[str, Any], trained_s: float
) -> PaperNormal:
    values = (calibration[name] for name in ("clip_s", "heard_s", "mean", "sigma"))
    return PaperNormal(arrays, float(arrays["loudness"][0]), trained_s, *values)


def _default_normal(
    arrays: dict[str, Array], calibration: dict[str, Any], trained_s: float
) -> DefaultNormal:
    vrnn = checked_vrnn(arrays, SPECTRUM, SITE_VRNN)
    floors = Floors(arrays["floor"][None], tolerance(max(trained_s, 1), float(arrays["wander"])))
    profile = Profile.of(_drawn_frames(vrnn, arrays["floor"]))
    profile = replace(profile, heard_s=np.array(trained_s, np.float32))
    scale = _score_scale(arrays, calibration)
    peaks = Peaks((), calibration["heard_s"])
    return DefaultNormal(profile, floors, float(arrays["loudness"][0]), vrnn, scale, peaks)


def _drawn_frames(vrnn: dict[str, Array], floor: Array) -> Array:
    random = np.random.RandomState(0)
    latent_noise, frame_noise = (
        random.standard_normal((DRAWN_FRAMES, DRAWN_SEQUENCES, size)).astype(np.float32)
        for size in (SITE_VRNN.latent, SITE_VRNN.frame)
    )
    state = SITE_VRNN.blank_state(DRAWN_SEQUENCES)
    inputs = Vrnn(vrnn, SITE_VRNN).sample(latent_noise, frame_noise, state)
    levels = inputs.swapaxes(0, 1).reshape(-1, SPECTRUM.size) + vrnn["centre"]
    return np.maximum(np.exp(np.minimum(levels, 0)) - vrnn["mask"], LEAST_POWER * floor)


def _score_scale(arrays: dict[str, Array], calibration: dict[str, Any]) -> ScoreScale:
    """Format 1 added a density of loudness to the ELBO, which was flat for normal frames."""
    low, high = np.log(arrays["loudness"] + 0.05 * arrays["mask"].sum())
    ceiling = calibration["ceiling"] + math.log(high - low + 2 + 0.15 * math.sqrt(2 * math.pi))
    evidence = np.clip(
        [calibration["median"], calibration["median"] + calibration["spread"]], 0, 50
    )
    return ScoreScale(ceiling, *(ceiling - LINEAR_NATS * np.expm1(evidence)).tolist())


MIGRATIONS: Migrations = {1: _from_format_1}
