"""Training a tracker on unlabelled recordings."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.process import one_torch_thread
from seq_nodes.streams import Skeletons
from seq_nodes.tracker.intake import StampError
from seq_nodes.tracker.learning import paper_training
from seq_nodes.tracker.learning.actor_critic import HORIZON
from seq_nodes.tracker.learning.episodes import FRAMES, Episodes, join
from seq_nodes.tracker.learning.experience import SHORTEST, Sightings, cut
from seq_nodes.tracker.learning.finetune import Student, mean_error_m
from seq_nodes.tracker.learning.paper_training import Agents, Videos
from seq_nodes.tracker.learning.targets import with_averaged_targets
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.policies.paper import SCENE_UNITS, PaperScene, joints_named
from seq_nodes.tracker.settings import TrackerSettings, TrackerTraining
from seq_nodes.tracker.tracker import Tracker

Progress = Callable[[float, str], None]

MOST_SIGHTINGS = 200_000
"""Of longer recordings, a random sample this large is learnt from."""
VIDEO_FRAMES = 500
"""The paper's longest video."""

_CHECKS = 10


@one_torch_thread()
def train_tracker(
    recordings: Iterable[Iterable[Skeletons]],
    settings: TrackerTraining,
    progress: Progress | None = None,
) -> TrackerModel:
    """Each recording is read once. `progress` is told the fraction done, and a short text."""
    report, rng = progress or (lambda fraction, text: None), np.random.default_rng(settings.seed)
    if settings.preset == "paper":
        joints = joints_named(settings.paper_joints)
        episodes = with_averaged_targets(_gather(recordings, VIDEO_FRAMES, rng, report))
        return _train_paper(episodes, joints, settings, rng, report)
    if settings.method == "online":
        return _learn_online(recordings, settings.seed, report)
    return adapt(TrackerModel.load(), _gather(recordings, FRAMES, rng, report), settings, report)


def adapt(
    start: TrackerModel, episodes: Episodes, settings: TrackerTraining, report: Progress
) -> TrackerModel:
    """Of `start` and the policies that it grows into, the best on a fifth of the episodes."""
    rng = np.random.default_rng(settings.seed)
    student = Student(start, rng)
    parts = np.array_split(rng.permutation(episodes.size), -(-episodes.size // 128))
    episodes = join([student.label(episodes.pick(part)) for part in parts])
    if episodes.size < 2:
        raise InputError(
            f"the recordings hold too little to learn from; they need over {FRAMES} frames in "
            "which people can be followed, and do better with minutes"
        )
    held = min(-(-episodes.size // 5), 128)
    tests, lessons = episodes.pick(slice(held)), episodes.pick(slice(held, None))
    best, count = start, -(-settings.updates * HORIZON // FRAMES)
    least = before = mean_error_m(start, tests)
    pace = student.pace_for(before, tests)
    for lesson in range(count):
        student.practise(lessons, pace * min(1, 2 * (1 - lesson / count)))
        if (count - 1 - lesson) % -(-count // _CHECKS) == 0:
            candidate = student.model
            if (error := mean_error_m(candidate, tests)) < least:
                best, least = candidate, error
        text = f"{100 * least:.2f} cm from the smoothed paths, {100 * before:.2f} before"
        report((lesson + 1) / count, text)
    return best


def _learn_online(
    recordings: Iterable[Iterable[Skeletons]], seed: int, report: Progress
) -> TrackerModel:
    with Tracker(None, TrackerSettings(online_learning=True), lockstep=True, seed=seed) as tracker:
        for frames, _ in enumerate(_follow(tracker, recordings)):
            if frames % FRAMES == 0:
                report(0, f"{frames} frames, {tracker.health()['improvements']} improvements")
        health = tracker.health()
        if not health.get("learning_rounds"):
            raise InputError("the recordings show people too briefly to learn from; record minutes")
        report(1, f"{health['improvements']} improvements, {health['fallbacks']} fallbacks")
        return tracker.model


def _train_paper(
    episodes: Episodes,
    joints: tuple[int, ...],
    settings: TrackerTraining,
    rng: np.random.Generator,
    report: Progress,
) -> TrackerModel:
    width_m = settings.scene_m or max(np.ptp(episodes.target, axis=(0, 2)).max(), 1)
    rate_hz = 1 / np.median(episodes.dt[episodes.weight > 0])
    scene = PaperScene(float(width_m) / SCENE_UNITS, float(rate_hz), joints)
    passes = settings.updates if settings.method == "batch" else paper_training.CYCLES
    videos = [
        Videos.of(episodes.pick([index]), joints, scene.metres_per_unit)
        for index in rng.permutation(episodes.size)[:passes]
    ]
    series = (videos[turn % len(videos)] for turn in range(passes))
    agents = Agents(2, len(joints), rng)
    if settings.method == "batch":
        for done, stopped in enumerate(agents.train_batch(series), 1):
            report(
                1 if stopped == 2 else done / passes, f"episode {done}, {stopped} of 2 axes done"
            )
    else:
        for done, video in enumerate(series, 1):
            agents.train_online(video)
            report(done / passes, f"cycle {done}")
    return TrackerModel(agents.weights, scene)


def _gather(
    recordings: Iterable[Iterable[Skeletons]],
    length: int,
    rng: np.random.Generator,
    report: Progress,
) -> Episodes:
    """A uniform sample of the episodes in the recordings, in bounded memory."""
    frames, read = _follow(Tracker(), recordings), 0
    sample: list[tuple[float, Episodes]] = []
    while block := list(islice(frames, 2 * VIDEO_FRAMES)):
        if (found := cut(block, length)) is not None:
            sample += [(rng.random(), found.pick([index])) for index in range(found.size)]
            sample = sorted(sample, key=lambda entry: entry[0])[: MOST_SIGHTINGS // length]
        report(0, f"read {(read := read + len(block))} frames")
    if not sample:
        raise InputError(
            f"nobody in the recordings can be followed for {SHORTEST} frames; "
            "check them with `seq-nodes doctor`, or record for longer"
        )
    return join([episode for _, episode in sample])


def _follow(tracker: Tracker, recordings: Iterable[Iterable[Skeletons]]) -> Iterator[Sightings]:
    for recording in recordings:
        tracker.forget_people()
        for skeletons in recording:
            try:
                tracker.update(skeletons)
            except StampError:  # a live node drops such a frame too
                continue
            yield tracker.sightings
