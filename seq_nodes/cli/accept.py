"""`seq-nodes accept`: make the sounds of some events normal, list them, or undo that."""

import argparse
from pathlib import Path

from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.inputs import add_inputs, recordings_with
from seq_nodes.cli.outputs import check_outputs, model_file, save_model
from seq_nodes.cli.terminal import terminal_feedback
from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.replay import heard_in
from seq_nodes.novelty import DetectorSettings, NoveltyModel, accept
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.user_text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    many: dict = {"nargs": "+", "action": "extend", "default": []}
    add("model", type=Path, metavar="MODEL", help="a novelty model")
    add_inputs(parser, "bags, audio files", "--audio-topic", count="*")
    add("--kind", type=int, metavar="N", help="only the events of these kinds", **many)
    add("--at", type=float, metavar="SECONDS", help="only the events at these times", **many)
    add("--list", action="store_true", help="show the sounds that the model accepts")
    add("--undo", type=int, metavar="N", help="report these listed sounds again", **many)
    add("--out", type=Path, help="the file to write (default: MODEL itself)")
    add_settings(parser, DetectorSettings, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    _check_action(arguments)
    model = NoveltyModel.load(arguments.model)
    if arguments.list:
        for sound in model.accepted:
            print(printable(sound.summary()))
        if not model.accepted:
            print(f"{arguments.model} accepts no sounds")
        return
    out = arguments.out or arguments.model
    paths = recordings_with(["audio"], arguments.inputs)
    check_outputs([(out, model_file("novelty"))], paths)
    changed = _accepted(model, paths, arguments) if paths else model
    for number in dict.fromkeys(arguments.undo):
        changed = changed.without_accepted(number)
    saved = save_changes(arguments.model, model, changed, out)
    for sound in saved.accepted:
        if changed.find(sound) and not model.find(sound):
            print(printable(f"Accepted {sound.summary()}"))
    for sound in model.accepted:
        if not changed.find(sound):
            print(printable(f"Undid {sound.summary()}"))
    print(printable(f"{out}: {saved.summary()}"))


def save_changes(
    source: Path, read: NoveltyModel, changed: NoveltyModel, out: Path
) -> NoveltyModel:
    """Save and return `changed`, merged with what others wrote to `source` since it was `read`."""
    saved = changed

    def save(path: Path) -> None:
        nonlocal saved
        if source.resolve() == path.resolve():
            stored = NoveltyModel.load(source)
            if changed.changed_contexts(read) & stored.changed_contexts(read):
                raise InputError(f"{source} was trained or calibrated meanwhile; run this again")
            saved = changed.merged(read, stored)
        saved.save(path)

    save_model(save, out)
    return saved


def _check_action(arguments: argparse.Namespace) -> None:
    if [bool(arguments.inputs), bool(arguments.undo), arguments.list].count(True) != 1:
        raise InputError("give one of these: recordings whose events are normal, --list, or --undo")
    if (arguments.kind or arguments.at) and not arguments.inputs:
        raise InputError("--kind and --at choose among a recording's events; name the recording")


def _accepted(
    model: NoveltyModel, paths: list[Path], arguments: argparse.Namespace
) -> NoveltyModel:
    if len(paths) > 1 and (arguments.kind or arguments.at):
        raise InputError("kinds and times are counted within one recording; name only that one")
    settings = DetectorSettings.pick(vars(arguments))
    source = AudioInput.pick(vars(arguments))
    with terminal_feedback() as feedback:
        recordings = (heard_in(path, source, arguments.topic, feedback) for path in paths)
        return accept(model, recordings, settings, arguments.kind, arguments.at)
