"""`seq-nodes calibrate`: new thresholds for a novelty model, from more normal audio."""

import argparse
from pathlib import Path

from seq_nodes.cli.files import add_inputs, check_outputs, recordings_with
from seq_nodes.cli.flags import add_settings
from seq_nodes.novelty import NoveltyModel, calibrate
from seq_nodes.recordings.inputs import read_sounds
from seq_nodes.sources.audio.decoder import AudioInput


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a novelty model")
    add_inputs(parser, "audio")
    parser.add_argument("--out", type=Path, help="the file to write (default: MODEL itself)")
    add_settings(parser, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    source, out = AudioInput.pick(vars(arguments)), arguments.out or arguments.model
    model, paths = NoveltyModel.load(arguments.model), recordings_with("audio", arguments.inputs)
    check_outputs([out], paths)
    model = calibrate(model, (read_sounds(path, source, arguments.topic) for path in paths))
    model.save(out)
    print(f"{out}: {model.summary()}")
