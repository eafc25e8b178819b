"""How many events get a name, and how many of those names are right.

python -m benchmarks novelty.names [--keep FOLDER] [--held-out] [TABLE...]
"""

from collections import defaultdict

import numpy as np

from benchmarks.data import data_path
from benchmarks.novelty.data import RATE_HZ, TIERS, main, overlaps, sounds, spans_of, table
from seq_nodes.novelty import Detector, DetectorSettings, sweep

TRUE_NAMES = {
    "alarm_clock": "alarm",
    "siren": "alarm",
    "glass_breaking": "glass",
    "scream": "scream",
    "baby_crying": "scream",
    "door_knock": "bang",
    "door_slam": "bang",
    "gunshot": "bang",
}


def settings(**others):
    return DetectorSettings(sound_names_model=str(data_path("yamnet.tflite")), **others)


def naming(scenes):
    """Each event that overlaps a true sound counts, with its name at its onset and at its end."""
    pairs = defaultdict(list)
    for scene in scenes.names:
        for tier in TIERS:
            detector = Detector(scenes.model(scene), settings())
            events = detector.update(*sounds(scenes.audio(scene, tier))).events
            events += detector.flush().events
            first_names = {e.event_id: e.name for e in events if e.phase == "onset"}
            labels = list(zip(scenes.labels(scene, tier), scenes.classes(scene, tier), strict=True))
            for event in events:
                for kind in [kind for span, kind in labels if overlaps(span, spans_of([event]))][
                    :1
                ]:
                    true = TRUE_NAMES[kind]
                    pairs[f"All {tier}"].append((event.name, true))
                    pairs[f"All {tier}, at the onset"].append((first_names[event.event_id], true))
                    pairs[f"{tier} {kind}"].append((event.name, true))

    def row(title):
        right = [name == true for name, true in pairs[title] if name]
        count = len(pairs[title])
        return title, count, 100 * len(right) / count, 100 * float(np.mean(right or [0]))

    table("Names", ["Sounds", "Events", "Named, %", "Of those, right, %"], map(row, sorted(pairs)))


def normal_speech(scenes):
    """What `normal_sound_names` set to speech hides: false events, and true sounds."""
    choices = [settings(), settings(normal_sound_names="speech")]
    false, found = np.zeros(2), np.zeros(2)
    for scene in scenes.names:
        for tier in TIERS:
            labels = scenes.labels(scene, tier)
            swept = sweep(scenes.model(scene), sounds(scenes.audio(scene, tier)), choices)
            for index, spans in enumerate(map(spans_of, swept)):
                false[index] += sum(not overlaps(span, labels) for span in spans)
                found[index] += sum(overlaps(label, spans) for label in labels)
    rows = zip(("None", "speech"), false.astype(int), found.astype(int), strict=True)
    table("A normal name", ["`normal_sound_names`", "False events", "True sounds found"], rows)


def first_events(scenes):
    """How long a detector with names and no model listens before it can give events."""

    def waited_s(scene):
        audio, detector = scenes.audio(scene, "train"), Detector(settings=settings())
        return detector.update(*sounds(audio)).scores["time"][:1].sum() or len(audio) / RATE_HZ

    table("The first model", ["Scene", "Seconds"], ((s, waited_s(s)) for s in scenes.names))


if __name__ == "__main__":
    main(__doc__, naming, normal_speech, first_events)
