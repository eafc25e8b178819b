"""The files that a verb is given: which recordings to read, and whether it may write."""

import argparse
import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import kinds_in, recordings_in


def add_inputs(parser: argparse.ArgumentParser, kind: str) -> None:
    files = "audio files" if kind == "audio" else "skeleton files (.npz, .csv)"
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help=f"bags, {files} or folders of them"
    )
    parser.add_argument("--topic", default="", help="the topic, in a bag that has several")


def recordings_with(kind: str, paths: Sequence[Path]) -> list[Path]:
    """A folder may hold recordings of the other kind too; a named file is read or refused."""
    found = []
    for path in paths:
        inside = recordings_in([path])
        if inside != [path] and not (inside := [r for r in inside if kind in kinds_in(r)]):
            raise InputError(f"{path} holds no recording with {kind}; check the path")
        found += inside
    return found


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    written = [path.resolve() for path in outputs if path]
    if len(set(written)) < len(written):
        raise InputError("two outputs have the same path; give each its own")
    for output, source in itertools.product(written, [path.resolve() for path in inputs if path]):
        bag_file = output.parent == source and output.suffix in (".mcap", ".db3", ".yaml")
        if output == source or bag_file:
            raise InputError(f"{output} is an input and would be lost; write to another path")
    for output in written:
        nearest = next(path for path in (output, *output.parents) if path.exists())
        if output.is_dir():
            raise InputError(f"{output} is a folder; name a file to write")
        if not os.access(nearest, os.W_OK) or not (nearest == output or nearest.is_dir()):
            raise InputError(f"{output} cannot be written; choose another path")
