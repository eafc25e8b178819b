"""`seq-nodes train`: a tracker or novelty model from unlabelled recordings."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from seq_nodes.cli.files import add_inputs, check_outputs, recordings_with
from seq_nodes.cli.flags import add_settings
from seq_nodes.novelty import NoveltyTraining
from seq_nodes.recordings.inputs import read_skeletons, read_sounds
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.tracker import TrackerTraining


def configure(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(required=True, metavar="MODEL_KIND")
    for name, kind, train, groups, summary in (
        ("tracker", "skeletons", _tracker, (TrackerTraining, SkeletonInput), "people walking"),
        ("novelty", "audio", _novelty, (NoveltyTraining, AudioInput), "a site's normal sound"),
    ):
        one = models.add_parser(name, help=f"from recordings of {summary}")
        add_inputs(one, kind)
        one.add_argument("--out", type=Path, required=True, help="the model file to write")
        add_settings(one, *groups)
        one.set_defaults(kind=kind, train=train)


def run(arguments: argparse.Namespace) -> None:
    recordings = recordings_with(arguments.kind, arguments.inputs)
    check_outputs([arguments.out], recordings)
    arguments.train(recordings, arguments)


def _tracker(paths: list[Path], arguments: argparse.Namespace) -> None:
    settings, source = TrackerTraining.pick(vars(arguments)), SkeletonInput.pick(vars(arguments))
    from seq_nodes.tracker.learning.train import train_tracker

    recordings = (read_skeletons(path, source, arguments.topic) for path in paths)
    with _progress() as progress:
        model = train_tracker(recordings, settings, progress)
    model.save(arguments.out)
    print(f"{arguments.out}: {model.preset} preset, from {len(paths)} recording(s)")


def _novelty(paths: list[Path], arguments: argparse.Namespace) -> None:
    settings, source = NoveltyTraining.pick(vars(arguments)), AudioInput.pick(vars(arguments))
    from seq_nodes.novelty.learning.train import train_novelty

    recordings = (read_sounds(path, source, arguments.topic) for path in paths)
    with _progress() as progress:
        model = train_novelty(recordings, settings, progress)
    model.save(arguments.out)
    print(f"{arguments.out}: {model.summary()}")


@contextmanager
def _progress() -> Iterator[Callable[[float, str], None]]:
    """A bar that appears with the first step, so that a refused input gets one line alone."""
    layout = "{percentage:3.0f}%|{bar}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, delay=1.0, mininterval=0.5, miniters=0) as bar:

        def show(fraction: float, text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
