"""Settings as command-line flags."""

import argparse
import re
from collections.abc import Iterator
from typing import Any

from seq_nodes.settings import Settings, declarations_of

_MAX_JOBS = 256
_FLAG = re.compile(r"--[\w-]+")
_NEGATIVE_NUMBERS = re.compile(r"-[\d.]+,")
_switches: set[str] = set()


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings]) -> None:
    """Add one flag for each setting.

    Only the flags that the user gave appear in the result. Read them with `Group.pick`.
    """
    for name, declaration in declarations_of(*groups).items():
        options: dict[str, Any] = {
            "default": argparse.SUPPRESS,
            "help": declaration.help.replace("%", "%%"),
        }
        if isinstance(declaration.default, bool):
            _switches.add(flag_of(name))
            parser.add_argument(flag_of(name), action=argparse.BooleanOptionalAction, **options)
        else:
            parser.add_argument(flag_of(name), type=declaration.parse, metavar="VALUE", **options)


def for_argparse(words: list[str]) -> list[str]:
    """Rewrite the other ways to give a setting as flags that argparse understands.

    - `coast_s:=1`, as for `ros2 launch`, and `--coast_s 1` become `--coast-s 1`.
    - `--tracker false` becomes `--no-tracker`. In argparse, a flag with an optional value would
      take the name of a file that follows it.
    - `--mount-xyz-m -1,0,2` is joined with `=`, or argparse would take the value for a flag.
    """
    result: list[str] = []
    for word in _split_flags(words):
        previous = result[-1] if result else ""
        if previous in _switches and word.lower() in ("true", "false"):
            result[-1] = previous if word.lower() == "true" else f"--no-{previous[2:]}"
        elif _FLAG.fullmatch(previous) and _NEGATIVE_NUMBERS.match(word):
            result[-1] = f"{previous}={word}"
        else:
            result.append(word)
    return result


def _split_flags(words: list[str]) -> Iterator[str]:
    """Yield the words, with hyphens in each flag. The value of a switch becomes its own word."""
    for word in words:
        if launch_argument := re.fullmatch(r"(\w+):=(.*)", word):
            word = f"--{launch_argument[1]}={launch_argument[2]}"
        name, equals, value = word.partition("=")
        if not _FLAG.fullmatch(name):
            yield word
        elif value and flag_of(name[2:]) in _switches:
            yield from (flag_of(name[2:]), value)
        else:
            yield flag_of(name[2:]) + equals + value


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=_job_count,
        default=0,
        help="processes to work with (default: one for each core)",
    )


def _job_count(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_JOBS:
        raise argparse.ArgumentTypeError(f"give a whole number up to {_MAX_JOBS}, not {text!r}")
    return int(text)
