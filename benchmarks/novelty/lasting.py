"""Sounds and faults that last, and changes that are harmless.

python -m benchmarks novelty.lasting [--keep FOLDER] [TABLE...]
"""

import numpy as np

from benchmarks.data import data_path
from benchmarks.novelty.data import (
    RATE_HZ,
    bench,
    detect,
    main,
    overlaps,
    sounds,
    table,
    train,
)

SECONDS = 120
DRONE_THIRDS = {
    **{f"every third flight from {n + 1}": range(n, 39, 3) for n in range(3)},
    **{f"flights {n + 1} to {n + 13}": range(n, n + 13) for n in range(0, 39, 13)},
}
"""Flights 1 to 13 are figures of eight, and the others are squares."""


def share(spans, start_s, stop_s):
    """The percentage of that time that lies in an event."""
    times = np.arange(start_s, stop_s, 0.01)
    covered = sum((onset <= times) & (times < offset) for onset, offset in [(0, 0), *spans])
    return 100 * float(np.mean(covered > 0))


def changes(scenes):
    """Each begins 20 s into two minutes of a scene's looped clean audio."""
    t = np.arange(SECONDS * RATE_HZ) / RATE_HZ
    after, ramp = t > 20, np.clip((t - 20) / 70, 0, 1)
    hiss = np.random.default_rng(0).standard_normal(len(t))
    alarm = 2**0.5 * np.sin(2 * np.pi * 3100 * t) * after
    cry = 2**0.5 * np.sin(2 * np.pi * 700 * t + 40 * np.sin(9 * t)) * (t > 100) * (t < 101)
    harmless = {
        "Nothing": lambda x, _: x,
        "Gain rises 6 dB": lambda x, _: x * 2**ramp,
        "Gain falls 6 dB": lambda x, _: x / 2**ramp,
        "Gain is 6 dB higher from the start": lambda x, _: 2 * x,
        "Gain jumps 6 dB": lambda x, _: x * 2.0**after,
    }
    faults = {
        "An alarm 20 dB over the site": lambda x, rms: x + 10 * rms * alarm,
        "An alarm 3 dB over it": lambda x, rms: x + 1.4 * rms * alarm,
        "A leak grows to 20 dB over it": lambda x, rms: (
            x + rms * 10 ** (2 * ramp - 1) * hiss * after
        ),
        "A leak 10 dB over it from the start": lambda x, rms: x + 3.2 * rms * hiss,
        "The site falls 20 dB quieter": lambda x, _: x / 10.0**after,
    }
    found = {name: [] for name in (*harmless, *faults)}
    on_top = dict.fromkeys(faults, 0)
    for scene in scenes.names:
        plain = bench.mix(scenes.audio(scene, "clean"), [], 0, np.random.default_rng(0))[0][
            : len(t)
        ]
        for name, change in (harmless | faults).items():
            audio = change(plain, bench.rms(plain))
            if name in faults:
                audio = audio + 2 * max(bench.rms(audio[-RATE_HZ * 20 :]), bench.rms(plain)) * cry
            spans = detect(scenes.model(scene), audio).spans
            found[name].append(spans)
            if name in faults:
                on_top[name] += overlaps((100, 101), [span for span in spans if span[0] > 99.5])
    rows = (
        (name, sum(map(len, found[name])), np.mean([share(s, 0, SECONDS) for s in found[name]]))
        for name in harmless
    )
    table("Harmless changes, in all scenes", ["Change", "Events", "Time in events, %"], rows)
    rows = (
        (name, sum(share(s, 90, SECONDS - 1) > 95 for s in found[name]), on_top[name])
        for name in faults
    )
    header = ["Fault", "Scenes that report its last 30 s", "Scenes that report a sound on top"]
    table(f"Lasting faults, in {len(scenes.names)} scenes", header, rows)


def machines(scenes):
    def clips(folder, pattern):
        return [bench.read(path) for path in sorted(folder.glob(pattern))]

    def row(name, model, recordings):
        spans = [detect(model, audio).spans for audio in recordings]
        seconds = [len(audio) / RATE_HZ for audio in recordings]
        shares = [share(each, 0, length) for each, length in zip(spans, seconds, strict=True)]
        reported = f"{sum(map(bool, spans))} of {len(spans)}"
        return name, reported, float(np.average(shares, weights=seconds))

    def rows():
        gear = data_path("audio/machines/gear")
        model = scenes.kept("gear", lambda: train(sounds(np.concatenate(clips(gear, "train/*")))))
        for name, pattern in ("normal", "test/normal*"), ("faulty", "test/anomaly*"):
            yield row(f"Gear, {name} run", model, [np.concatenate(clips(gear, pattern))])
            yield row(f"Gear, {name} clips of 10 s", model, clips(gear, pattern))
        flights, broken = (
            clips(data_path("drone"), f"{kind}/*") for kind in ("normal", "1_broken")
        )
        for third, numbers in DRONE_THIRDS.items():
            learnt = [sounds(flights[number]) for number in numbers]
            model = scenes.kept(f"drone {third}", lambda learnt=learnt: train(*learnt))
            others = [flight for number, flight in enumerate(flights) if number not in numbers]
            yield row(f"Drone trained on {third}: other normal flights", model, others)
            yield row(f"Drone trained on {third}: a broken propeller", model, broken)

    table("Machines", ["Recordings", "With an event", "Time in events, %"], rows())


if __name__ == "__main__":
    main(__doc__, changes, machines)
