"""Settings as command-line flags."""

import argparse
from typing import Any

from seq_nodes.settings import Settings, declarations_of

_MAX_JOBS = 256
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


def without_switch_values(words: list[str]) -> list[str]:
    """Rewrite `--tracker false` as `--no-tracker`, and `--tracker true` as `--tracker`.

    In argparse, a flag with an optional value would take the name of a file that follows it.
    """
    result: list[str] = []
    for word in words:
        flag, _, value = word.partition("=")
        for part in (flag, value) if value and flag in _switches else (word,):
            if not (result and result[-1] in _switches and part.lower() in ("true", "false")):
                result.append(part)
            elif part.lower() == "false":
                result[-1] = result[-1].replace("--", "--no-", 1)
    return result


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
