"""Settings as command-line flags."""

import argparse
from collections.abc import Iterable
from typing import Any

from seq_nodes.settings import Settings


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings]) -> None:
    """One flag a setting. Only those given appear in the result: read them with `Group.pick`."""
    for group in groups:
        for name, declaration in group.declarations().items():
            text = declaration.help.replace("%", "%%")
            options: Any = {"default": argparse.SUPPRESS, "help": text}
            flag = "--" + name.replace("_", "-")
            if isinstance(declaration.default, bool):
                parser.add_argument(flag, action=argparse.BooleanOptionalAction, **options)
            else:
                parser.add_argument(flag, type=declaration.parse, metavar="VALUE", **options)


def typed(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that the user gave, as text to give again."""
    given = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    return {
        name: ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in given.items()
    }
