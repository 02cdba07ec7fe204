"""A system's settings: its typed class attributes, checked and converted by pydantic."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from callmark.errors import InputError, unknown_name

DECLARATIONS = frozenset({"ensemble", "outside_data", "presets", "slide_seconds", "weights"})


@cache
def _setting_types(system: type) -> dict[str, Any]:
    # Only annotations with a default are evaluated: the others may name types that load lazily.
    types: dict[str, Any] = {}
    for owner in reversed(system.__mro__):
        with_default = {
            name: hint
            for name, hint in inspect.get_annotations(owner).items()
            if name in vars(owner) and not name.startswith("_") and name not in DECLARATIONS
        }
        holder = type("Settings", (), {"__annotations__": with_default, "__module__": owner.__module__})
        types |= get_type_hints(holder, include_extras=True)
    return {name: hint for name, hint in types.items() if ClassVar not in (hint, get_origin(hint))}


def setting_names(system: type) -> list[str]:
    return list(_setting_types(system))


def checked_settings(system: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values in their declared types. Text from the command line is converted, "none" to None."""
    types = _setting_types(system)
    checked = {}
    for name, value in values.items():
        if name not in types:
            raise unknown_name("setting", name, types)
        adapter: TypeAdapter[Any] = TypeAdapter(types[name], config=ConfigDict(allow_inf_nan=False))
        try:
            checked[name] = adapter.validate_python(value)
        except ValidationError as error:
            if not (str(value).lower() == "none" and adapter.validator.isinstance_python(None)):
                remedy = " or ".join(problem["msg"].removeprefix("Input ") for problem in error.errors())
                raise InputError(f"The setting {name} is {value!r}, but {remedy}.") from None
            checked[name] = None
    return checked
