"""Training a tracker on unlabelled recordings."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.process import one_torch_thread
from seq_nodes.streams import Positions, Skeletons
from seq_nodes.tracker.learning.actor_critic import HORIZON
from seq_nodes.tracker.learning.episodes import FRAMES, MIN_FRAMES, Episodes, cut, join
from seq_nodes.tracker.learning.finetune import finetuner_for
from seq_nodes.tracker.learning.paper_training import CYCLES, Agents, Videos
from seq_nodes.tracker.learning.targets import with_averaged_targets
from seq_nodes.tracker.model import Policy, TrackerModel
from seq_nodes.tracker.policies.paper import SCENE_UNITS, PaperPolicy, PaperScene, joints_named
from seq_nodes.tracker.settings import TrackerSettings, TrackerTraining
from seq_nodes.tracker.stream import StampError
from seq_nodes.tracker.tracker import Tracker
from seq_nodes.tracker.tracks import Sightings

Progress = Callable[[float, str], None]
Recordings = Iterable[Iterable[Skeletons | Positions]]

MAX_SKELETONS = 200_000
"""Training uses a random sample of this size from longer recordings."""
VIDEO_FRAMES = 500
"""The paper's longest video."""

_AT_ONCE = 128
"""Episodes that are labelled or tested together."""


@one_torch_thread()
def train_tracker(
    recordings: Recordings, settings: TrackerTraining, progress: Progress | None = None
) -> TrackerModel:
    """Train a model, reading each recording once.

    `progress` is called with the fraction done and a short text.
    """
    report = progress or (lambda fraction, text: None)
    if settings.preset == PaperPolicy.preset:
        return TrackerModel(_train_paper(recordings, settings, report))
    if settings.method == "online":
        return _learn_online(recordings, settings, report)
    episodes = _gather(recordings, FRAMES, np.random.default_rng(settings.seed), report)
    return TrackerModel(adapt(TrackerModel.load().policy, episodes, settings, report))


def adapt(start: Policy, episodes: Episodes, settings: TrackerTraining, report: Progress) -> Policy:
    """Fine-tune `start`. It is returned unchanged if it does better on a left-out fifth."""
    rng = np.random.default_rng(settings.seed)
    finetuner = finetuner_for(start, rng)
    parts = np.array_split(rng.permutation(episodes.size), math.ceil(episodes.size / _AT_ONCE))
    episodes = join([finetuner.label(episodes.pick(part)) for part in parts])
    if episodes.size < 2:
        raise InputError(
            f"the recordings hold too little to learn from; they need over {FRAMES} frames in "
            "which people can be followed, and do better with minutes"
        )
    held = min(math.ceil(episodes.size / 5), _AT_ONCE)
    test_set, training_set = episodes.pick(slice(held)), episodes.pick(slice(held, None))
    batches = math.ceil(settings.updates * HORIZON / FRAMES)
    for done in range(1, batches + 1):
        finetuner.train(training_set)
        if done < batches:
            report(done / batches, f"batch {done} of {batches}")
    before_m, after_m = (finetuner.error_m(one, test_set) for one in (start, finetuner.policy))
    verdict = "is better" if after_m < before_m else "is no better, and is discarded"
    report(1, f"the new policy {verdict}: {100 * after_m:.2f} cm, {100 * before_m:.2f} before")
    return finetuner.policy if after_m < before_m else start


def _learn_online(
    recordings: Recordings, settings: TrackerTraining, report: Progress
) -> TrackerModel:
    learning = TrackerSettings(online_learning=True)
    with Tracker(None, learning, lockstep=True, seed=settings.seed) as tracker:
        for frames, _ in enumerate(_follow(tracker, recordings)):
            if frames % FRAMES == 0:
                report(0, f"{frames} frames, {tracker.health()['improvements']} improvements")
        health = tracker.health()
        if not health["learning_rounds"]:
            raise InputError("the recordings show people too briefly to learn from; record minutes")
        report(1, f"{health['improvements']} improvements, {health['fallbacks']} fallbacks")
        return tracker.model


def _train_paper(recordings: Recordings, settings: TrackerTraining, report: Progress) -> Policy:
    rng = np.random.default_rng(settings.seed)
    joints = joints_named(settings.paper_joints)
    episodes = with_averaged_targets(_gather(recordings, VIDEO_FRAMES, rng, report))
    width_m = settings.scene_m or max(np.ptp(episodes.target, axis=(0, 2)).max(), 1)
    rate_hz = 1 / np.median(episodes.dt[episodes.weight > 0])
    scene = PaperScene(float(width_m) / SCENE_UNITS, float(rate_hz), joints)
    passes = CYCLES if settings.method == "online" else settings.updates
    videos = [
        Videos.of(episodes.pick([index]), joints, scene.metres_per_unit)
        for index in rng.permutation(episodes.size)[:passes]
    ]
    agents, series = Agents(2, len(joints), rng), islice(cycle(videos), passes)
    if settings.method == "online":
        for done, video in enumerate(series, 1):
            agents.train_online(video)
            report(done / passes, f"cycle {done}")
    else:
        for done, stopped in enumerate(agents.train_batch(series), 1):
            fraction = 1 if stopped == 2 else done / passes
            report(fraction, f"episode {done}, {stopped} of 2 axes done")
    return PaperPolicy(agents.weights, scene)


def _gather(
    recordings: Recordings, length: int, rng: np.random.Generator, report: Progress
) -> Episodes:
    """Return a uniform sample of the episodes in the recordings, in bounded memory."""
    frames = _follow(Tracker(), recordings)
    read = 0
    sample: list[tuple[float, Episodes]] = []
    while block := list(islice(frames, 2 * VIDEO_FRAMES)):
        if (found := cut(block, length)) is not None:
            sample += [(rng.random(), found.pick([index])) for index in range(found.size)]
            sample = sorted(sample, key=lambda entry: entry[0])[: MAX_SKELETONS // length]
        read += len(block)
        report(0, f"read {read} frames")
    if not sample:
        raise InputError(
            f"nobody in the recordings can be followed for {MIN_FRAMES} frames; "
            "check them with `seq-nodes doctor`, or record for longer"
        )
    return join([episode for _, episode in sample])


def _follow(tracker: Tracker, recordings: Recordings) -> Iterator[Sightings]:
    for recording in recordings:
        tracker.forget_people()
        for skeletons in recording:
            try:
                tracker.update(skeletons)
            except StampError:  # a live node drops such a frame too
                continue
            yield tracker.sightings
