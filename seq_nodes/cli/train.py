"""`seq-nodes train`: a Lidar, tracker or novelty model from unlabelled recordings."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.inputs import add_inputs, recordings_with
from seq_nodes.cli.outputs import check_outputs, model_file, save_model
from seq_nodes.cli.people_flags import (
    PEOPLE_KINDS,
    PEOPLE_RECORDINGS,
    add_people_flags,
    people_input,
)
from seq_nodes.cli.terminal import terminal_feedback, warn
from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.replay import heard_in
from seq_nodes.lidar import LidarSettings
from seq_nodes.novelty import NoveltyModel, NoveltyTraining
from seq_nodes.recordings.inputs import read_scans
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.tracker import TrackerTraining


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True, metavar="MODEL_KIND")

    lidar = kinds.add_parser("lidar", help="from scans of a site, to learn its furniture")
    add_inputs(lidar, "bags of scans, folders of scan files", "--lidar-topic")
    lidar.add_argument("--out", type=Path, required=True, help="the model file to write")
    add_settings(lidar, SkeletonInput, LidarSettings)
    lidar.set_defaults(train=_train_lidar)

    tracker = kinds.add_parser("tracker", help="from recordings of people walking")
    add_inputs(tracker, PEOPLE_RECORDINGS)
    tracker.add_argument("--out", type=Path, required=True, help="the model file to write")
    add_settings(tracker, TrackerTraining)
    add_people_flags(tracker)
    tracker.set_defaults(train=_train_tracker)

    novelty = kinds.add_parser("novelty", help="from recordings of a site's normal sound")
    add_inputs(novelty, "bags, audio files", "--audio-topic")
    novelty.add_argument("--out", type=Path, required=True, help="the model file to write")
    add_settings(novelty, NoveltyTraining, AudioInput)
    novelty.set_defaults(train=_train_novelty)


def run(arguments: argparse.Namespace) -> None:
    arguments.train(arguments)


def _train_lidar(arguments: argparse.Namespace) -> None:
    source, settings = SkeletonInput.pick(vars(arguments)), LidarSettings.pick(vars(arguments))
    paths = recordings_with(["scans"], arguments.inputs)
    check_outputs([(arguments.out, model_file("lidar"))], paths)
    from seq_nodes.lidar.learning.site import train_lidar

    with terminal_feedback() as feedback:
        recordings = (read_scans(path, source, arguments.topic, feedback.warn) for path in paths)
        model = train_lidar(recordings, settings, feedback.progress)
    save_model(model.save, arguments.out)
    print(f"{arguments.out}: adapted to {len(paths)} recording(s); give it as lidar_model")


def _train_tracker(arguments: argparse.Namespace) -> None:
    settings = TrackerTraining.pick(vars(arguments))
    people = people_input(arguments)
    paths = recordings_with(PEOPLE_KINDS, arguments.inputs)
    check_outputs([(arguments.out, model_file("tracker"))], paths)
    from seq_nodes.tracker.learning.train import train_tracker

    with terminal_feedback() as feedback:
        recordings = (people.read(path, feedback) for path in paths)
        model = train_tracker(recordings, settings, feedback.progress)
    save_model(model.save, arguments.out)
    print(f"{arguments.out}: {model.preset} preset, from {len(paths)} recording(s)")


def _train_novelty(arguments: argparse.Namespace) -> None:
    settings = NoveltyTraining.pick(vars(arguments))
    source = AudioInput.pick(vars(arguments))
    train_site(arguments.inputs, arguments.out, settings, source, arguments.topic)


def train_site(
    inputs: Sequence[Path], out: Path, settings: NoveltyTraining, source: AudioInput, topic: str
) -> None:
    """Train a novelty model on recordings of normal sound, and save it."""
    paths = recordings_with(["audio"], inputs)
    check_outputs([(out, model_file("novelty"))], paths)
    from seq_nodes.novelty.learning.train import train_novelty

    with terminal_feedback() as feedback:
        recordings = (heard_in(path, source, topic, feedback) for path in paths)
        model = train_novelty(recordings, settings, feedback.progress)
    with suppress(InputError):  # there is no readable model at `out`
        if count := len(NoveltyModel.load(out).accepted):
            warn(f"the {count} sound(s) accepted in the previous {out} are not in the new model")
    save_model(model.save, out)
    print(f"{out}: {model.summary()}")
