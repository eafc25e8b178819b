"""The detector's accuracy beside its rivals, as Markdown tables.

    python -m benchmarks novelty.accuracy [--keep FOLDER] [--held-out] [TABLE...]

About 20 minutes of one core, half of it to train the paper preset.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.novelty.data import (
    RATE_HZ,
    TIERS,
    Found,
    bench,
    detect,
    main,
    sounds,
    spans_of,
    table,
    train,
)
from benchmarks.novelty.rivals import RIVALS, bridged, rival
from seq_nodes.novelty import Detector, DetectorSettings, NoveltyModel, sweep
from seq_nodes.novelty.frontend.features import SPECTRUM

RATES = (1, 5, 10, 20, 100)
HEADER = [
    "F1, loud",
    "F1, faint",
    "False events a file",
    "Events an hour, clean",
    "Found, loud, %",
    "Found, faint, %",
    "Median delay, loud, ms",
]


def measure(scenes, scene, find):
    """`find` gives what a detector finds in some audio."""
    clean = scenes.audio(scene, "clean")
    result = {"clean_events": len(find(clean).spans), "clean_h": len(clean) / RATE_HZ / 3600}
    for tier in TIERS:
        labels, found = scenes.labels(scene, tier), find(scenes.audio(scene, tier))
        result[tier] = bench.score(labels, found.spans) | {"delays": _delays(labels, found)}
    return result


def _delays(labels, found):
    """From each sound's onset to the first announcement, if one came within a second of its end."""
    announced = np.array(found.announced_s)
    within = (
        announced[(announced > onset) & (announced < end + 1)] - onset for onset, end in labels
    )
    return [delays[0] for delays in within if len(delays)]


def summary(results):
    def mean(tier, key):
        return np.mean([result[tier][key] for result in results])

    delays = [delay for result in results for delay in result["loud"]["delays"]]
    return [
        *(mean(tier, "frame_f1") for tier in TIERS),
        f"{np.mean([mean(tier, 'false_events') for tier in TIERS]):.2f}",
        round(sum(r["clean_events"] for r in results) / sum(r["clean_h"] for r in results)),
        *(mean(tier, "event_recall") for tier in TIERS),
        round(1000 * np.median(delays)) if delays else "",
    ]


def row(scenes, name, finder):
    """`finder` gives a scene's `find`."""
    return name, *summary([measure(scenes, scene, finder(scene)) for scene in scenes.names])


def by_scene(scenes):
    results = {s: measure(scenes, s, partial(detect, scenes.model(s))) for s in scenes.names}
    rows = [[scene, *summary([result])] for scene, result in results.items()]
    table("By scene", ["Scene", *HEADER], [*rows, ["All", *summary(results.values())]])


def mixes(scenes):
    results = [
        [measure(mix, s, partial(detect, mix.model(s))) for s in mix.names]
        for mix in map(scenes.remixed, range(3))
    ]
    rows = [[seed, *summary(each)] for seed, each in enumerate(results)]
    mean = summary([result for each in results for result in each])
    table("Three mixes", ["Seed", *HEADER], [*rows, ["Mean", *mean]])


def rivals(scenes):
    def finder(fit, scene):
        return rival(fit, scenes.audio(scene, "train"))

    rows = (row(scenes, name, partial(finder, fit)) for name, fit in RIVALS.items())
    table("The rivals", ["Detector", *HEADER], rows)


def paper(scenes):
    def finder(scene):
        normal = sounds(scenes.audio(scene, "train"))
        return partial(detect, scenes.kept(f"paper-{scene}", lambda: train(normal, preset="paper")))

    table("The paper preset", ["Detector", *HEADER], [row(scenes, "`paper` preset", finder)])


def ablation(scenes):
    def changed(scene, **changes):
        model = scenes.model(scene)
        return partial(detect, model.with_context("", replace(model.contexts[""], **changes)))

    def vrnn_alone(scene):
        def smoothed(audio):
            scores = Detector(scenes.model(scene)).update(*sounds(audio)).scores
            return scores["time"], np.convolve(scores["log_prob"], np.ones(5) / 5, "same")

        usual = smoothed(scenes.audio(scene, "train"))[1]

        def find(audio):
            times, scores = smoothed(audio)
            spans = bridged(times[scores < usual.mean() - 3 * usual.std()], SPECTRUM.frame_s)
            return Found(spans, [onset + 0.07 for onset, _ in spans])

        return find

    def after_30_s(scene):
        detector = Detector()
        detector.update(*sounds(scenes.audio(scene, "train")[: 31 * RATE_HZ]))
        return partial(detect, NoveltyModel(contexts={"": detector.learners[""].untrained}))

    variants = {
        "After 30 s of listening": after_30_s,
        "No VRNN": partial(changed, vrnn={}),
        "The VRNN alone, cut at three deviations": vrnn_alone,
    }
    table("Ablation", ["Variant", *HEADER], (row(scenes, *each) for each in variants.items()))


def sensitivity(scenes):
    settings = [DetectorSettings(false_events_per_hour=rate) for rate in RATES]
    results = [[] for _ in RATES]
    for scene in scenes.names:
        model, swept = scenes.model(scene), {}

        def find(index, audio, model=model, swept=swept):
            if (key := hash(audio.tobytes())) not in swept:
                swept[key] = sweep(model, sounds(audio), settings)
            return Found(spans_of(swept[key][index]), [])

        for index, each in enumerate(results):
            each.append(measure(scenes, scene, partial(find, index)))
    rows = ([f"{rate:g}", *summary(each)[:-1]] for rate, each in zip(RATES, results, strict=True))
    table("Sensitivity", ["`false_events_per_hour`", *HEADER[:-1]], rows)


if __name__ == "__main__":
    main(__doc__, by_scene, mixes, ablation, sensitivity, rivals, paper)
