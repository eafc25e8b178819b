"""Which recordings a verb reads."""

import argparse
from collections.abc import Collection, Sequence
from pathlib import Path

from seq_nodes.cli.terminal import warn
from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import kinds_in, recordings_in


def add_inputs(
    parser: argparse.ArgumentParser, what: str, *topic_aliases: str, count: str = "+"
) -> None:
    """Add the arguments that name recordings, which `what` describes, and their topic."""
    parser.add_argument(
        "inputs", nargs=count, type=Path, metavar="INPUT", help=f"{what}, or folders of them"
    )
    parser.add_argument(
        "--topic", *topic_aliases, default="", help="the topic, in a bag that has several"
    )


def recordings_with(kinds: Collection[str], paths: Sequence[Path]) -> list[Path]:
    """Return the named recordings, and those in the named folders that hold one of `kinds`."""
    wanted = " or ".join(kinds)
    found = []
    for path in paths:
        inside = recordings_in([path], warn)
        if inside == [path]:  # a named recording is read or refused, and never skipped
            found.append(path)
            continue
        others = [recording for recording in inside if kinds_in(recording).isdisjoint(kinds)]
        if others == inside:
            raise InputError(f"{path} holds no recording with {wanted}; check the path")
        if others:
            names = ", ".join(recording.name for recording in others[:5])
            warn(f"{path}: skipped {len(others)} recording(s) without {wanted}, such as {names}")
        found += [recording for recording in inside if recording not in others]
    return found
