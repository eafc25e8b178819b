"""Message types by name: the installed class, and the definition that a bag embeds."""

import sys
from importlib import import_module
from typing import Any

from rosidl_parser.definition import (
    AbstractGenericString,
    Array,
    BasicType,
    BoundedSequence,
    NamespacedType,
)

from seq_nodes.errors import InputError

_MSG_NAMES = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}


def installed_class(type_name: str) -> Any:
    """Return the class of `package/msg/Name`, or None if it is not installed."""
    package, _, name = type_name.rpartition("/")
    try:
        return getattr(import_module(package.replace("/", ".")), name)
    except (ImportError, AttributeError, ValueError):
        return None


def message_class(type_name: str) -> Any:
    """Return the class of `package/msg/Name`. Raises InputError if it is not installed."""
    if kind := installed_class(type_name):
        return kind
    remedy = "source the workspace that has it"
    if type_name.startswith("tf2_msgs/"):
        remedy += f", or on rclpy's wheels run `{sys.executable} -m seq_nodes.ros.missing_types`"
    raise InputError(f"{type_name} is not installed; {remedy}")


def definition_of(type_name: str) -> str:
    """Return the text that defines `type_name`, and then each type that it contains."""
    names = [type_name]
    sections: list[str] = []
    for name in names:  # the list grows as nested types are found
        message = message_class(name)
        fields = zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=True)
        heading = f"{'=' * 80}\nMSG: {name.replace('/msg/', '/')}\n" if sections else ""
        sections.append(heading + "".join(f"{_spell(t, names)} {field}\n" for field, t in fields))
    return "".join(sections)


def _spell(kind: Any, names: list[str]) -> str:
    """Return a field's type as a .msg file writes it. Add a nested type to `names`."""
    if isinstance(kind, BasicType):
        return str(_MSG_NAMES.get(kind.typename, kind.typename))
    if isinstance(kind, AbstractGenericString):
        word = "wstring" if "WString" in type(kind).__name__ else "string"
        return word + (f"<={kind.maximum_size}" if kind.has_maximum_size() else "")
    if isinstance(kind, NamespacedType):
        if (name := "/".join(kind.namespaced_name())) not in names:
            names.append(name)
        return name.replace("/msg/", "/")
    element = _spell(kind.value_type, names)
    if isinstance(kind, Array):
        return f"{element}[{kind.size}]"
    return (
        f"{element}[<={kind.maximum_size}]" if isinstance(kind, BoundedSequence) else f"{element}[]"
    )
