"""`seq-nodes calibrate`: new thresholds for a novelty model, from more normal audio."""

import argparse
from pathlib import Path

from seq_nodes.cli.accept import save_changes
from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.inputs import add_inputs, recordings_with
from seq_nodes.cli.outputs import check_outputs, model_file
from seq_nodes.cli.terminal import terminal_feedback
from seq_nodes.evaluation.novelty.replay import heard_in
from seq_nodes.novelty import NoveltyModel, calibrate
from seq_nodes.sources.audio.decoder import AudioInput


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a novelty model")
    add_inputs(parser, "bags, audio files", "--audio-topic")
    parser.add_argument("--out", type=Path, help="the file to write (default: MODEL itself)")
    add_settings(parser, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    source = AudioInput.pick(vars(arguments))
    model = NoveltyModel.load(arguments.model)
    paths = recordings_with(["audio"], arguments.inputs)
    out = arguments.out or arguments.model
    check_outputs([(out, model_file("novelty"))], paths)
    with terminal_feedback() as feedback:
        recordings = (heard_in(path, source, arguments.topic, feedback) for path in paths)
        calibrated = calibrate(model, recordings)
    print(f"{out}: {save_changes(arguments.model, model, calibrated, out).summary()}")
