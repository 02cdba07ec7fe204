"""A system's settings: its typed class attributes, checked and converted by pydantic."""

import inspect
import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_origin, get_type_hints

from callmark.contract.errors import InputError, unknown_name

DECLARATIONS = frozenset({"ensemble", "outside_data", "presets", "slide_seconds"})

TEXT_SUFFIXES = ("", ".csv", ".jsonl", ".log", ".txt")

AnySystem = TypeVar("AnySystem")


@cache
def _setting_types(system: type) -> dict[str, Any]:
    types: dict[str, Any] = {}
    for owner in reversed(system.__mro__):
        for name, hint in inspect.get_annotations(owner).items():
            if name in vars(owner) and not name.startswith("_") and name not in DECLARATIONS:
                holder = type("Holder", (), {"__annotations__": {name: hint}, "__module__": owner.__module__})
                # A type that is imported only for type checkers, such as a network's, marks no setting.
                with suppress(NameError):
                    types |= get_type_hints(holder, include_extras=True)
    return {name: hint for name, hint in types.items() if ClassVar not in (hint, get_origin(hint))}


def setting_names(system: type) -> list[str]:
    """The names of a system class's settings, those of its bases first."""
    return list(_setting_types(system))


def unknown_setting(name: str, known: Collection[str], systems: Iterable[type]) -> InputError:
    """The error for a setting that none of the `systems` has, with the nearest `known` name."""
    if not known or any(hasattr(system, name) for system in systems):
        return InputError(
            f"There is no setting {name!r}. Declare one on the class, with a type: `{name}: float = 1.0`."
        )
    return unknown_name("setting", name, known)


def checked_settings(system: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values in their declared types."""
    types = _setting_types(system)
    if unknown := values.keys() - types.keys():
        raise unknown_setting(min(unknown), types, [system])
    return {name: _converted(name, value, types[name]) for name, value in values.items()}


def _converted(name: str, value: object, hint: Any) -> Any:
    from pydantic import (  # Slow to import, and `score` has no use for it.
        ConfigDict,
        TypeAdapter,
        ValidationError,
    )

    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    adapter: TypeAdapter[Any] = TypeAdapter(tuple[hint], config=config)
    if isinstance(value, str):
        # Text from the command line is a number, a boolean or None wherever the type has room for one.
        with suppress(ValueError):
            meant = None if value.lower() == "none" else json.loads(value)
            return adapter.validate_python((meant,), strict=True)[0]
    try:
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        remedy = " or ".join(problem["msg"].removeprefix("Input ") for problem in error.errors())
        brackets = ", written as [1,2]" if remedy.endswith(("tuple", "list")) else ""
        raise InputError(f"The setting {name} is {value!r}, but {remedy}{brackets}.") from None


def instantiate(system: type[AnySystem], settings: Mapping[str, Any]) -> AnySystem:
    """A system whose own `__init__`, whatever its arguments, already sees the settings."""
    instance = system.__new__(system)
    vars(instance).update(settings)
    initialise = system.__init__
    arguments = inspect.signature(initialise).parameters
    initialise(instance, **{name: value for name, value in settings.items() if name in arguments})
    vars(instance).update(settings)
    return instance


def as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as values that JSON can hold."""

    from pydantic_core import to_jsonable_python

    def plain(value: object) -> object:
        return value.tolist() if hasattr(value, "tolist") else repr(value)

    return dict(to_jsonable_python(settings, fallback=plain, inf_nan_mode="strings"))


def input_paths(system: Any, folder: Path) -> list[Path]:
    """The paths in a system's settings, as they are written there but with `~` expanded.

    A `Path` always counts. Text counts if it names a file, seen from `folder`. A text file is left to the
    worker, which can tell whether the system reads it or writes a log there.
    """
    paths = []
    for name, value in system.settings.items():
        with suppress(InputError):
            # A default is not converted, so a `Path` setting may hold text.
            value = checked_settings(type(system), {name: value})[name] if isinstance(value, str) else value
        paths += _paths_in(value, folder)
    return paths


def _paths_in(value: object, folder: Path) -> list[Path]:
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [path for item in items for path in _paths_in(item, folder)]
    if isinstance(value, str) and Path(value).suffix.lower() not in TEXT_SUFFIXES:
        path = Path(os.path.expanduser(value))  # noqa: PTH111 - takes any text
        return [path] if os.path.isfile(folder / path) else []  # noqa: PTH113
    return [Path(os.path.expanduser(value))] if isinstance(value, Path) else []  # noqa: PTH111
