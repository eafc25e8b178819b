"""Training a model: for each context a VRNN is fitted, and the whole is calibrated."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM, WAVEFORM
from seq_nodes.novelty.frontend.stream import Heard
from seq_nodes.novelty.learning.dataset import Examples, gather
from seq_nodes.novelty.learning.fitting import ContrastedFit, Fit, PaperFit
from seq_nodes.novelty.listening.default import DefaultNormal
from seq_nodes.novelty.listening.paper import PaperNormal
from seq_nodes.novelty.listening.protocols import QUIET, Normal
from seq_nodes.novelty.model import NoveltyModel
from seq_nodes.novelty.presets import PRESETS
from seq_nodes.novelty.scoring.evidence import SITE_VRNN, ScoreScale
from seq_nodes.novelty.scoring.profile import Profile
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.novelty.scoring.sensitivity import Peaks
from seq_nodes.novelty.settings import NoveltyTraining
from seq_nodes.streams import Array

MIN_S = 5
FOLDS = 3
REPORT_EVERY = 10

Progress = Callable[[float, str], None]
Training = Generator[tuple[float, str] | Normal, None, None]
"""Yields the fraction done and what is going on, and at last the result."""


def train_novelty(
    recordings: Iterable[Iterable[Heard]],
    settings: NoveltyTraining,
    progress: Progress | None = None,
) -> NoveltyModel:
    """A calibrated model of each context in the recordings, which are read once."""
    model = NoveltyModel(PRESETS[settings.preset])
    gathered = gather(model.preset.features, recordings, MIN_S)
    for index, (context, examples) in enumerate(gathered.items()):
        for news in TRAININGS[settings.preset](examples, settings):
            if not isinstance(news, tuple):
                model = model.with_context(context, news)
            elif progress:
                fraction, text = news
                progress((index + fraction) / len(gathered), f"{context} {text}".strip())
    return model


def site_job(requests: Iterator[tuple[Examples, NoveltyTraining]]) -> Iterator[float | Normal]:
    """For a Worker: examples and settings in; fractions done, then the result, out."""
    examples, settings = next(requests)
    for news in TRAININGS[settings.preset](examples, settings):
        yield news[0] if isinstance(news, tuple) else news


def _train_default(examples: Examples, settings: NoveltyTraining) -> Training:
    frames = examples.frames()
    fit = ContrastedFit(frames, np.random.default_rng(settings.seed))
    yield from _reports(fit, settings)
    normal = with_vrnn(DefaultNormal.of(frames, examples.means()), fit.arrays(), frames)
    yield cross_calibrated(normal, frames, len(examples.consecutive_frames()))


def with_vrnn(normal: DefaultNormal, vrnn: dict[str, Array], frames: Array) -> DefaultNormal:
    scale = ScoreScale.of(Scorer(vrnn, SPECTRUM, SITE_VRNN).log_probs(frames))
    return replace(normal, vrnn=vrnn, scale=scale)


def cross_calibrated(normal: DefaultNormal, frames: Array, consecutive: int) -> DefaultNormal:
    """Each third of the last `consecutive` frames is heard with a profile of all the others."""
    if consecutive < SPECTRUM.count(MIN_S):
        return normal
    edges = np.linspace(len(frames) - consecutive, len(frames), FOLDS + 1).astype(int)
    log_odds = []
    for part in map(slice, edges, edges[1:]):
        others = replace(normal, profile=Profile.of(np.delete(frames, part, axis=0)))
        log_odds.append(others.survey(frames[part])[0])
    return replace(normal, peaks=Peaks.of(np.concatenate(log_odds)))


def _train_paper(examples: Examples, settings: NoveltyTraining) -> Training:
    """The last fifth is held out to calibrate."""
    frames = examples.frames()
    heard, held_out = np.split(frames, [len(frames) * 4 // 5])
    fit = PaperFit(heard, np.random.default_rng(settings.seed))
    yield from _reports(fit, settings)
    quiet_power = float(np.quantile(WAVEFORM.power(heard), QUIET))
    normal = PaperNormal(fit.arrays(), quiet_power, len(heard) * WAVEFORM.frame_s, settings.clip_s)
    yield normal.with_scores(normal.usual_scores(held_out))


def _reports(fit: Fit, settings: NoveltyTraining) -> Iterator[tuple[float, str]]:
    for step, (fraction, elbo) in enumerate(fit.run(settings.max_steps), 1):
        if not step % REPORT_EVERY or fraction == 1:
            yield fraction, f"ELBO {elbo:.1f}"


TRAININGS = {"default": _train_default, "paper": _train_paper}
