"""From what a user names to entrants: a system with one set of settings, and a leaderboard row."""

import copy
import itertools
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
from pydantic_core import to_jsonable_python

from callmark.contract import System
from callmark.errors import InputError, unknown_name
from callmark.files import content_digest, digest_of
from callmark.fingerprint import Fingerprint
from callmark.registry import checked_class, imports_beside, is_file_name, list_systems, load_class
from callmark.running.recipe import Recipe
from callmark.settings import checked_settings

SystemLike = str | Path | type[System] | System
"""`name`, `name:preset`, `file.py`, `file.toml`, a class or an instance."""

MOST_SWEEP_POINTS = 1_000

log = logging.getLogger("callmark")


@dataclass(frozen=True)
class Entrant:
    """`spec` is what `-s` takes. `system` is only looked at: workers build their own from `recipe`."""

    name: str
    spec: str
    system: System
    recipe: Recipe
    libraries: Mapping[str, str]
    overrides: Mapping[str, Any]

    @property
    def label(self) -> str:
        return " ".join(
            [self.name, *(f"{key}={_brief(value)}" for key, value in sorted(self.overrides.items()))]
        )

    @cached_property
    def digest(self) -> str:
        """Covers the code and the settings, with the content of each file or folder that a setting names."""
        paths = {key: value for key, value in self.system.settings.items() if isinstance(value, Path)}
        contents = {key: content_digest(path) for key, path in paths.items()}
        return digest_of(self.recipe.code_digest, as_json(self.system.settings), contents)

    def with_settings(self, values: Mapping[str, Any]) -> "Entrant":
        checked = checked_settings(type(self.system), values)
        system = copy.copy(self.system)
        vars(system).update(checked)
        recipe = replace(self.recipe, settings={**self.recipe.settings, **checked})
        return replace(self, system=system, recipe=recipe, overrides={**self.overrides, **checked})


def as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(to_jsonable_python(settings, fallback=repr, inf_nan_mode="strings"))


def _brief(value: object) -> object:
    if isinstance(value, Path):
        return value.name
    return int(value) if isinstance(value, float) and value.is_integer() else value


def entrant_of(system: SystemLike, settings: Mapping[str, Any] | None = None) -> Entrant:
    entrant = _named(str(system)) if isinstance(system, str | Path) else _in_memory(system)
    return entrant.with_settings(settings or {})


def _named(spec: str) -> Entrant:
    source, preset = (spec, "") if is_file_name(spec) or ":" not in spec else spec.rsplit(":", 1)
    with imports_beside(source):
        kind = load_class(source)
        if preset and preset not in kind.presets:
            raise unknown_name(f"{source} preset", preset, kind.presets)
        settings = checked_settings(kind, kind.presets[preset] if preset else {})
        system = _instance(kind, settings)
    name, suffix = source, f":{preset}" if preset else ""
    if is_file_name(source):
        path = Path(source).resolve()
        name, spec, source = Path(source).stem, os.path.relpath(path) + suffix, str(path)
        code = Fingerprint(search_first=path.parent)
        code.add_file(path)
        if path.suffix.lower() == ".toml":
            from callmark.outside.description import add_command_files

            add_command_files(code, path)
    else:
        code = Fingerprint(own_packages={"callmark", kind.__module__.partition(".")[0]})
        for owner in kind.__mro__:
            code.add_module(owner.__module__)
    own_files = {
        path: digest for path, digest in code.files.items() if is_file_name(source) and not _is_ours(path)
    }
    recipe = Recipe(source, settings, code.digest, own_files, list(sys.path), Path.cwd())
    return Entrant(name + suffix, spec, system, recipe, code.libraries, {})


def _is_ours(path: Path) -> bool:
    return any(
        path.is_relative_to(sys.modules[name].__path__[0]) for name in _OUR_PACKAGES if name in sys.modules
    )


_OUR_PACKAGES = ("callmark", "callmark.systems", "callmark.metrics")


def _instance(kind: type[System], settings: Mapping[str, Any]) -> System:
    try:
        system = kind()
    except TypeError as error:
        raise InputError(
            f"{kind.__name__} must be made without arguments, or passed as an instance: {error}"
        ) from error
    vars(system).update(settings)
    return system


def _in_memory(given: type[System] | System) -> Entrant:
    kind = checked_class(given if isinstance(given, type) else type(given), repr(given))
    system = _instance(kind, {}) if isinstance(given, type) else given
    code = Fingerprint(own_packages={"callmark", kind.__module__.partition(".")[0]})
    module = sys.modules.get(kind.__module__)
    if module and kind.__module__ != "__main__" and not code.find(kind.__module__):
        # It was loaded from a path, so a worker couldn't import it by name.
        cloudpickle.register_pickle_by_value(module)
    try:
        code.add_object(system)
        pickled = cloudpickle.dumps(system)
    except Exception as error:
        raise InputError(
            f"{kind.__name__} can't be sent to a worker ({error}). Open files in `learn` or `fit`."
        ) from error
    changed = {
        key: value
        for key, value in system.settings.items()
        if as_json({key: value}) != as_json({key: getattr(kind, key)})
    }
    recipe = Recipe(pickled, {}, code.digest, {}, list(sys.path), Path.cwd())
    return Entrant(kind.__name__, kind.__name__, system, recipe, code.libraries, changed)


def choose_entrants(systems: Sequence[SystemLike], sweep: Mapping[str, Sequence[Any]]) -> list[Entrant]:
    """Each system, or every installed one, at each combination of the swept settings that it has.

    A key `system.setting` applies to that system alone.
    """
    if not systems:
        installed = list_systems()
        for broken in (entry for entry in installed if entry.problem):
            log.warning("%s", broken.problem)
        systems = [entry.name for entry in installed if not entry.problem]
    entrants: list[Entrant] = []
    known_keys: set[str] = set()
    for base in map(entrant_of, systems):
        # Bare keys come first, so that one addressed to this system wins.
        owners = ["", *(f"{name}." for name in (base.name.partition(":")[0], base.name, base.spec))]
        keys = {owner + setting: setting for owner in owners for setting in base.system.settings}
        known_keys |= set(keys)
        axes = {setting: sweep[key] for key, setting in keys.items() if key in sweep}
        points = list(itertools.islice(itertools.product(*axes.values()), MOST_SWEEP_POINTS + 1))
        if not 0 < len(points) <= MOST_SWEEP_POINTS:
            raise InputError(f"A sweep must have from 1 to {MOST_SWEEP_POINTS} points for each system.")
        entrants += [base.with_settings(dict(zip(axes, point, strict=True))) for point in points]
    for key in sorted(set(sweep) - known_keys):
        raise unknown_name("setting", key, (name for name in known_keys if ("." in name) == ("." in key)))
    return entrants
