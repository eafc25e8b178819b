from dataclasses import dataclass

import pytest

from seq_nodes.errors import InputError
from seq_nodes.settings import Settings, setting


@dataclass(frozen=True)
class Example(Settings):
    gain: float = setting(1.0, "", 0, 10)
    count: int = setting(2, "", 1)
    on: bool = setting(False, "")
    unit: str = setting("m", "", choices=("m", "mm"))
    place: tuple[float, ...] = setting((0.0, 0.0), "", -5, 5)


def test_values_take_the_declared_type():
    example = Example.pick({"gain": 2, "place": [1, 2], "another_groups": None})
    assert repr(example) == "Example(gain=2.0, count=2, on=False, unit='m', place=(1.0, 2.0))"


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("gain", 11, "a number from 0 up to 10"),
        ("gain", float("nan"), "a number from 0 up to 10"),
        ("gain", True, "a number from 0 up to 10"),
        ("count", 1.5, "a whole number from 1"),
        ("on", "maybe", "true or false"),
        ("unit", "ft", "one of m, mm"),
        ("place", (1.0,), "2 numbers from -5 up to 5"),
        ("place", (1.0, 6.0), "2 numbers from -5 up to 5"),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, value, allowed):
    with pytest.raises(InputError) as error:
        Example(**{name: value})
    assert str(error.value) == f"{name} must be {allowed}, not {value!r}"


def test_text_is_parsed_as_users_type_it():
    texts = {"gain": "3", "count": "4", "on": "True", "unit": "mm", "place": "[1, -2.5]"}
    declared = Example.declarations()
    parsed = {name: declared[name].parse(text) for name, text in texts.items()}
    assert Example(**parsed) == Example(3.0, 4, True, "mm", (1.0, -2.5))
    assert Example(**{name: d.parse(d.default_text) for name, d in declared.items()}) == Example()
