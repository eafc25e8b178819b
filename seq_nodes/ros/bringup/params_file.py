"""Reading a ROS parameter file.

rcl reads it only in a running node, but the launch needs the values before it starts any.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from seq_nodes.errors import InputError

_MARK = "ros__parameters"
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}
_Section = tuple[str, dict[str, Any]]
"""A pattern of node names, and the values for those nodes."""


class ParamsFile:
    """The sections of a parameter file. An empty path gives no sections."""

    def __init__(self, path: str) -> None:
        self.sections = _load(path) if path else []
        if path and not self.sections:
            raise InputError(f"{path} has no {_MARK}; start from config/perception.yaml")

    def values_for(self, full_name: str) -> dict[str, Any]:
        """Return one node's values. `/**` has the lowest priority; then a later section wins."""
        values: dict[str, Any] = {}
        for pattern, section in sorted(self.sections, key=lambda each: each[0] != "/**"):
            if _matches(pattern, full_name):
                values |= section
        return values

    def misses(self, full_name: str) -> list[str]:
        """Return the patterns that name this node in another namespace, unless one matches it."""
        ending = "/" + full_name.rpartition("/")[2]
        named = [pattern for pattern, _ in self.sections if pattern.endswith(ending)]
        return [] if any(_matches(pattern, full_name) for pattern in named) else named


def _load(path: str) -> list[_Section]:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"there is no params_file at {path}")
    try:
        tree = yaml.compose(file.read_bytes(), yaml.SafeLoader)  # it keeps a repeated section
        return list(_sections(tree, "")) if isinstance(tree, yaml.MappingNode) else []
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not text; save it as UTF-8") from error


def _sections(tree: yaml.Node, pattern: str) -> Iterator[_Section]:
    """Yield the sections below a node's name. A value outside any section is refused."""
    if not isinstance(tree, yaml.MappingNode):
        if tree.value:
            problem = f"expected `name: value` under a node's `{_MARK}:`; check the indentation"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=tree.start_mark)
        return
    constructor = yaml.constructor.SafeConstructor()
    constructor.flatten_mapping(tree)
    for key, below in tree.value:
        if key.value == _MARK and isinstance(below, yaml.MappingNode):
            yield pattern, dict(_flattened(constructor.construct_document(below), ""))
        else:
            yield from _sections(below, f"{pattern}/{str(key.value).strip('/')}")


def _flattened(values: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _matches(pattern: str, full_name: str) -> bool:
    parts = [_WILDCARDS.get(part, "/" + re.escape(part)) for part in pattern.split("/") if part]
    return bool(re.fullmatch("".join(parts), full_name))
