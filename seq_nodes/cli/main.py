"""Choosing the verb. Only that verb's module is imported."""

import argparse
import io
import logging
import signal
import sys
from importlib import import_module
from typing import NoReturn

from seq_nodes import __version__
from seq_nodes.cli.flags import for_argparse
from seq_nodes.process import one_line_errors, use_one_thread

VERBS = {
    "train": "train a Lidar, tracker or novelty model on your recordings",
    "calibrate": "set a novelty model's threshold from more normal audio",
    "accept": "make the sounds of a recording's events normal; list or undo that",
    "extract": "find the people in a bag of raw Lidar scans and write their skeletons",
    "track": "follow the people in scans, skeletons or detections, and write boxes and events",
    "detect": "find the novel sounds in recordings and write them",
    "report": "write one page of what happened: falls, zones, sounds and a plan of the site",
    "evaluate": "score the models on a recording and write a report",
    "doctor": "look at the live topics or a recording, and say how to launch",
    "run": "start the nodes without ros2 launch",
    "demo": "run the nodes on a simulated scene or your recordings, and write both pages",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def main(words: list[str] | None = None) -> None:
    words = sys.argv[1:] if words is None else words
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    logging.basicConfig(format="seq-nodes: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    use_one_thread()
    parser = Parser(prog="seq-nodes", description="Track people, and detect unusual sounds.")
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    try:
        with one_line_errors("seq-nodes"):
            for verb, summary in VERBS.items():
                verb_parser = verbs.add_parser(verb, help=summary, description=summary)
                if words[:1] == [verb]:
                    module = import_module(f"seq_nodes.cli.{verb}")
                    module.configure(verb_parser)
                    verb_parser.set_defaults(run=module.run)
            arguments, unknown = parser.parse_known_args(for_argparse(words))
            if unknown:
                verbs.choices.get(words[0], parser).error(f"unknown arguments: {' '.join(unknown)}")
            arguments.run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
