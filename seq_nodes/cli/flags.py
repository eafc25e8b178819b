"""Settings as command-line flags."""

import argparse
from typing import Any

from seq_nodes.settings import Settings


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings]) -> None:
    """One flag a setting. Only those given appear in the result: read them with `Group.pick`."""
    for group in groups:
        for name, declaration in group.declarations().items():
            switch = isinstance(declaration.default, bool)
            allowed = "" if switch or declaration.allowed == "text" else f"{declaration.allowed}; "
            text = (
                f"{declaration.description} ({allowed}default {declaration.default_text or 'none'})"
            )
            options: Any = {"default": argparse.SUPPRESS, "help": text.replace("%", "%%")}
            flag = "--" + name.replace("_", "-")
            if switch:
                parser.add_argument(flag, action=argparse.BooleanOptionalAction, **options)
            else:
                parser.add_argument(flag, type=declaration.parse, metavar="VALUE", **options)
