"""Whether settings chosen on five scenes carry over to the sixth, and to other kinds of sound.

    OMP_NUM_THREADS=1 python -m benchmarks.novelty.tuning

The mixes are those on which settings are chosen: the first 65% of each train.flac trains, and the
rest is the background for synthesized sounds, or those of other scenes. No test file or event clip
is read.
"""

import itertools
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.novelty.data import (
    SCENES,
    bench,
    decide,
    detect,
    frames_of,
    scenes,
    table,
    train,
    train_on_elbo_alone,
)
from benchmarks.novelty.sounds import borrowed_sounds, development_sounds
from seq_nodes.novelty.presets import DEFAULT, RATE_HZ
from seq_nodes.novelty.scoring import calibration, events
from seq_nodes.novelty.scoring.scorer import Scorer


def _spans(patience, tail, margin):
    """The shipped ones, scaled."""
    return tuple(
        calibration.Span(
            tuple(patience * each for each in span.patience_s),
            tuple(tail * each for each in span.tail),
            margin * span.margin,
        )
        for span in calibration.SPANS
    )


CHOICES = {
    (calibration, "SPANS"): [_spans(*by) for by in itertools.product((0.6, 1, 1.5), repeat=3)],
    (events, "OWN_SHARE"): (0.45, 0.65),
}


def _bursts(clips):
    bursts = ((name, bench.main_burst(clip)) for name, clip in clips)
    return [(name, burst) for name, burst in bursts if len(burst) >= RATE_HZ // 5]


def outcomes(trained, rest, sounds, rng):
    """For each combination of CHOICES: F1 on loud, F1 on faint, and false events a file."""
    files = []
    for level_db in bench.TIERS_DB.values():
        mixed, labels = bench.mix(rest, sounds, level_db, rng)
        scores = Scorer(DEFAULT, trained.model.arrays).score(frames_of(mixed))
        files.append(([label[:2] for label in labels], scores))
    for values in itertools.product(*CHOICES.values()):
        for (module, name), value in zip(CHOICES, values, strict=True):
            patch.object(module, name, value).start()
        fitted = calibration.RateCalibration.fit(trained.held_out_scores, DEFAULT.frame_s)
        loud, faint = (bench.score(labels, decide(fitted, scores)) for labels, scores in files)
        patch.stopall()
        yield (
            loud["frame_f1"],
            faint["frame_f1"],
            (loud["false_events"] + faint["false_events"]) / 2,
        )


def leave_out(trained, parts, rng):
    sounds = _bursts(development_sounds(180, rng))
    results = np.array([list(outcomes(trained[s], parts[s][1], sounds, rng)) for s in SCENES])
    combinations = list(itertools.product(*CHOICES.values()))
    shipped = combinations.index(tuple(getattr(*constant) for constant in CHOICES))
    merit = results @ [1.5, 1, -1]
    chosen = (merit.sum(axis=0) - merit).argmax(axis=1)
    picks = [chosen, np.full(len(SCENES), shipped), merit.argmax(axis=1)]
    figures = np.stack([results[range(len(SCENES)), pick] for pick in picks], axis=1)
    rows = (
        [name, *("{:.1f}, {:.1f}, {:.1f}".format(*cell) for cell in cells)]
        for name, cells in zip([*SCENES, "Mean"], [*figures, figures.mean(axis=0)], strict=True)
    )
    header = ["Scene", "Chosen on the other five", "Shipped", "Chosen on the scene itself"]
    table("Leaving a scene out: F1 loud, F1 faint, false events a file", header, rows)


def borrowed(trained, parts, rng):
    def row(scene):
        normal, rest = parts[scene]
        lenders = {name: parts[name][0] for name in ("meeting", "kitchen") if name != scene}
        sounds = _bursts(borrowed_sounds(lenders, 80, rng))
        mixed, labels = bench.mix(rest, sounds, bench.TIERS_DB["faint"], rng)
        plain = train_on_elbo_alone(normal)
        found = (detect(each.model, mixed).spans for each in (trained[scene], plain))
        return [bench.score([label[:2] for label in labels], spans)["frame_f1"] for spans in found]

    default, plain = np.transpose([row(scene) for scene in SCENES])
    rows = (["Default", *default, default.mean()], ["The ELBO alone", *plain, plain.mean()])
    table("F1 on faint speech and clatter from other scenes", ["Training", *SCENES, "Mean"], rows)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = scenes(Path(scratch), 0)
        audio = {scene: bench.read(folders[scene] / "train.flac") for scene in SCENES}
    parts = {scene: np.split(each, [len(each) * 65 // 100]) for scene, each in audio.items()}
    trained = {scene: train(normal) for scene, (normal, _) in parts.items()}
    for measure in (leave_out, borrowed):
        measure(trained, parts, np.random.default_rng(0))


if __name__ == "__main__":
    main()
