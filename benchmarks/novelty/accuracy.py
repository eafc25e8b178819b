"""The detector's accuracy beside its rivals, as Markdown tables.

    OMP_NUM_THREADS=1 python -m benchmarks.novelty.accuracy [--keep FOLDER] [TABLE...]

About 25 minutes of one core.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.stats import mannwhitneyu

from benchmarks.novelty.data import (
    DATA,
    RATE_HZ,
    SCENES,
    TIERS,
    bench,
    detect,
    frames_of,
    kept,
    means,
    scenes,
    spans_of,
    table,
    train,
)
from benchmarks.novelty.rivals import RIVALS, ablations, rival
from seq_nodes.novelty import Detector, DetectorSettings, sweep
from seq_nodes.recordings.inputs import read_sounds
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.streams import Sound

SEEDS = (0, 1, 2)
RATES = (0.1, 1, 3, 10, 30, 100)
SUMMARY = ["F1, loud", "F1, faint", "False events a file", "Found, loud, %", "Found, faint, %"]


class Run:
    """Seeds choose the mixes and the default's training. The others are trained once a scene."""

    def __init__(self, folder):
        self.folder = folder
        self.scenes = {seed: scenes(folder, seed) for seed in SEEDS}

    def audio(self, scene, name, seed=0):
        return bench.read(self.scenes[seed][scene] / f"{name}.flac")

    def labels(self, scene, tier, seed):
        return bench.read_spans(self.scenes[seed][scene] / f"{tier}.csv")

    def trained(self, scene, seed=0):
        path = self.folder / f"default-{scene}-{seed}.pickle"
        return kept(path, lambda: train(self.audio(scene, "train"), seed=seed))

    def results(self, scene, find):
        """A result for each tier and seed; `find` takes the seed and the audio."""
        results = []
        for seed in SEEDS:
            for tier in TIERS:
                labels = self.labels(scene, tier, seed)
                found = find(seed, self.audio(scene, tier, seed))
                extra = {"tier": tier, "delays": _delays(labels, found)}
                results.append(bench.score(labels, found.spans) | extra)
        return results

    def default(self, scene):
        return self.results(scene, lambda seed, x: detect(self.trained(scene, seed).model, x))

    def other(self, name, scene):
        def make():
            normal = self.audio(scene, "train")
            if name in RIVALS:
                find = rival(RIVALS[name], normal)
            else:
                find = partial(detect, train(normal, preset="paper").model)
            return self.results(scene, lambda _, audio: find(audio))

        return kept(self.folder / f"{name}-{scene}.pickle", make)


def _delays(labels, found):
    """From each sound's onset to its announcement, where an event overlaps it."""
    delays = []
    for onset, offset in labels:
        pairs = zip(*found, strict=True)
        delays += [at - onset for (start, end), at in pairs if start < offset and end > onset][:1]
    return delays


def _summary(results):
    loud, faint = ([result for result in results if result["tier"] == tier] for tier in TIERS)
    f1s, recalls = ([means(loud, key), means(faint, key)] for key in ("frame_f1", "event_recall"))
    return [*f1s, means(results, "false_events"), *recalls]


def _delay_ms(results, tier):
    delays = np.concatenate([result["delays"] for result in results if result["tier"] == tier])
    return "{:.0f}, {:.0f}".format(*1000 * np.quantile(delays, [0.5, 0.9]))


def rivals(run):
    def rows():
        for name in ("Default", "`paper` preset", *RIVALS):
            of = run.default if name == "Default" else partial(run.other, name)
            results = [result for scene in SCENES for result in of(scene)]
            yield name, *_summary(results), *(_delay_ms(results, tier) for tier in TIERS)

    delays = [f"Delay, {tier}, ms (median, 90%)" for tier in TIERS]
    table("Beside the rivals", ["Detector", *SUMMARY, *delays], rows())


def by_scene(run):
    def row(scene):
        trained = [run.trained(scene, seed) for seed in SEEDS]
        clean = [len(detect(each.model, run.audio(scene, "clean")).spans) for each in trained]
        cost = f"{trained[0].model.trained_s:.0f}, {np.mean([t.cpu_s for t in trained]):.0f}"
        return scene, *_summary(run.default(scene)), ", ".join(map(str, clean)), cost

    header = ["Scene", *SUMMARY, "Events in clean.flac, by seed", "Training: s of audio, of CPU"]
    table("The default, by scene", header, map(row, SCENES))


def ablation(run):
    results = {}
    for scene in SCENES:
        variants = ablations(run.trained(scene), run.audio(scene, "train"))
        for seed in SEEDS:
            for tier in TIERS:
                frames = frames_of(run.audio(scene, tier, seed))
                for name, find in variants.items():
                    result = bench.score(run.labels(scene, tier, seed), find(frames))
                    results.setdefault(name, []).append(result | {"tier": tier})
    table("Ablation", ["Variant", *SUMMARY], ([name, *_summary(r)] for name, r in results.items()))


def _swept(run, scene, seed, audio):
    settings = [DetectorSettings(false_events_per_hour=rate) for rate in RATES]
    return map(
        spans_of, sweep(run.trained(scene, seed).model, [Sound(audio, RATE_HZ, 0)], settings)
    )


def _scored(run, scene, tier, seed, snr_db=None):
    """The result at each of RATES. The noise is measured against the file, events included."""
    audio = run.audio(scene, tier, seed)
    if snr_db:
        noise = np.random.default_rng(seed).standard_normal(len(audio), np.float32)
        audio += noise * bench.rms(audio) * 10 ** (-snr_db / 20)
    labels = run.labels(scene, tier, seed)
    return [
        bench.score(labels, spans) | {"tier": tier} for spans in _swept(run, scene, seed, audio)
    ]


def noise(run):
    def row(snr_db):
        files = [_scored(run, scene, "loud", seed, snr_db) for scene in SCENES for seed in SEEDS]
        default = [results[RATES.index(10)] for results in files]
        best = np.mean([max(result["frame_f1"] for result in results) for results in files])
        return snr_db or "none", means(default, "frame_f1"), means(default, "false_events"), best

    header = ["SNR, dB", "F1, default", "False events a file", "F1, best threshold"]
    table("White noise added to the loud files", header, map(row, (None, 15, 10, 5)))


def sensitivity(run):
    cases = [(scene, seed) for scene in SCENES for seed in SEEDS]
    files = [_scored(run, scene, tier, seed) for scene, seed in cases for tier in TIERS]
    hourly = {scene: np.zeros(len(RATES)) for scene in SCENES}
    for scene, seed in cases:
        clean = run.audio(scene, "clean")
        counts = np.array([len(spans) for spans in _swept(run, scene, seed, clean)])
        hourly[scene] += counts * 3600 * RATE_HZ / len(clean) / len(SEEDS)
    rows = (
        [f"{rate:g}", *_summary(results)[:3], *(f"{hourly[scene][i]:.0f}" for scene in SCENES)]
        for i, (rate, *results) in enumerate(zip(RATES, *files, strict=True))
    )
    title = "Sensitivity, and the events an hour in each clean.flac"
    table(title, ["`false_events_per_hour`", *SUMMARY[:3], *SCENES], rows)


def formats(run):
    def agreement(scene, tier):
        model, audio = run.trained(scene).model, run.audio(scene, tier)
        path, wide = run.folder / "stereo.wav", soxr.resample(audio, RATE_HZ, 48_000).clip(-1, 1)
        soundfile.write(path, np.stack((wide, wide), axis=1), 48_000, "PCM_16")
        [events] = sweep(model, read_sounds(path, AudioInput()), [DetectorSettings()])
        return bench.score(detect(model, audio).spans, spans_of(events))["frame_f1"]

    rows = ([tier, *(agreement(scene, tier) for scene in SCENES)] for tier in TIERS)
    table("F1 between the events at 16 kHz mono and at 48 kHz stereo", ["File", *SCENES], rows)


def machines(run):
    def clips(pattern):
        return [bench.read(path) for path in sorted((DATA / "machines/gear").glob(pattern))]

    def row(seed):
        path = run.folder / f"default-gear-{seed}.pickle"
        trained = kept(path, lambda: train(np.concatenate(clips("train/*")), seed=seed))
        normal, faulty = (
            [Detector(trained.model).update(Sound(clip, RATE_HZ, 0)) for clip in clips(pattern)]
            for pattern in ("test/normal*", "test/anomaly*")
        )
        scores = [[each.scores["log_prob"] for each in kind] for kind in (normal, faulty)]
        wins = (mannwhitneyu(*(list(map(by, s)) for s in scores)) for by in (np.median, np.mean))
        aucs = [f"{each.statistic / len(normal) / len(faulty):.3f}" for each in wins]
        alarms = [
            f"{sum(bool(d.events) for d in kind)} of {len(kind)}" for kind in (faulty, normal)
        ]
        return seed, *aucs, *alarms, f"{trained.model.trained_s:.0f}, {trained.cpu_s:.0f}"

    header = ["Seed", "AUC, by median", "AUC, by mean", "Faulty clips with an event"]
    header += ["Normal clips with an event", "Training: s of audio, of CPU"]
    table("A faulty gear", header, map(row, SEEDS))


def drift(run):
    t = np.arange(bench.TEST_S * RATE_HZ) / RATE_HZ
    siren = 2 * np.sin(2 * np.pi * np.cumsum(900 + 300 * np.sin(2.5 * t)) / RATE_HZ)
    siren *= (t > 120) & (t < 180)
    rng = np.random.default_rng(0)
    hiss = rng.standard_normal(len(t)) * t / t[-1]

    def row(scene):
        model, plain = (
            run.trained(scene).model,
            bench.mix(run.audio(scene, "clean"), [], 0, rng)[0],
        )
        level = bench.rms(plain)
        changed = [plain * 10 ** (db / 20 * t / t[-1]) for db in (0, 6, -6)] + [
            plain + level * hiss
        ]
        counts = [len(detect(model, audio).spans) for audio in changed]
        sirens = [detect(model, plain + gain * level * siren).spans for gain in (4, 1)]
        return scene, *counts, *(bench.score([(120, 180)], s)["frame_recall"] for s in sirens)

    header = [
        "Scene",
        "Unchanged",
        "Gain up 6 dB",
        "Gain down 6 dB",
        "Hiss up to the scene's level",
    ]
    title = "Events in five minutes of drift; and a siren of one minute"
    table(title, [*header, "Loud siren covered, %", "Faint, %"], map(row, SCENES))


TABLES = {
    each.__name__: each
    for each in (rivals, by_scene, ablation, sensitivity, noise, formats, machines, drift)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; all by default")
    parser.add_argument("--keep", type=Path, help="keep scenes and models here, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(arguments.keep or Path(scratch))
        for name in arguments.tables or TABLES:
            TABLES[name](run)
