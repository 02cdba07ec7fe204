"""Turns what a user names into a system with one set of settings."""

import copy
import os
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from callmark.contract.digests import digest_of, files_in, stamp_of
from callmark.contract.errors import InputError, unknown_name
from callmark.contract.settings import as_json, checked_settings, instantiate
from callmark.contract.system import System
from callmark.plugins import declarations
from callmark.plugins.inputs import CALLMARK, CLASS, DIGEST_LENGTH, CurrentInputs, Places, matching_paths
from callmark.plugins.libraries import callmark_folders, is_installed, is_library
from callmark.plugins.loader import SystemLoader
from callmark.plugins.objects import object_digest
from callmark.plugins.registry import (
    checked_class,
    entry_point_target,
    import_roots,
    imports_beside,
    is_file_name,
    load_class,
    mistake_in,
)

SystemLike = str | Path | type[System] | System
"""`name`, `name:preset`, `file.py`, `file.toml`, a class or an instance."""

_LONGEST_VALUE_IN_A_NAME = 20


@dataclass(frozen=True)
class ConfiguredSystem:
    """A system with one set of settings. `system` is only looked at: workers build their own from `loader`.

    `source` is a file's absolute path, an installed system's name or a class's name. `name` is the short
    form that people see. `generation` sets apart the work that was done since `--fresh`.
    """

    name: str
    preset: str
    source: str
    system: System
    loader: SystemLoader
    overrides: Mapping[str, Any]
    generation: str = ""

    @property
    def spec(self) -> str:
        """What `-s` takes."""
        return _with_preset(self.source, self.preset)

    @property
    def variant(self) -> str:
        """The part of the label that follows the name: the preset and the overrides."""
        overrides = "".join(f" {key}={_brief(value)}" for key, value in sorted(self.overrides.items()))
        return _with_preset("", self.preset) + overrides

    @property
    def label(self) -> str:
        """The leaderboard row's name."""
        return self.name + self.variant

    @cached_property
    def digest(self) -> str:
        """Covers the settings, and the inputs that are known before the system runs."""
        state = self.loader.code_key if self.loader.is_instance else ""
        return digest_of(as_json(self.system.settings), dict(self.loader.inputs), state)

    @cached_property
    def key(self) -> str:
        """What its work is stored under. A copy elsewhere has other files beside it, and so another key."""
        return digest_of(self.digest, self.loader.code_key, str(self.loader.places.folder), self.generation)

    def with_settings(self, values: Mapping[str, Any]) -> "ConfiguredSystem":
        """A copy with these settings changed. Raises `InputError` for an unknown name or a wrong type."""
        checked = checked_settings(type(self.system), values)
        if checked and self.loader.is_instance and type(self.system).__init__ is not System.__init__:
            raise InputError(f"{self.name} was made before its settings were set. Pass its class instead.")
        system = copy.copy(self.system)
        vars(system).update(checked)
        loader = replace(self.loader, settings={**self.loader.settings, **checked})
        return replace(self, system=system, loader=loader, overrides={**self.overrides, **checked})

    def with_inputs(self) -> "ConfiguredSystem":
        """A copy whose loader also has the digests of the files that its final settings name."""
        names = declarations.setting_file_names(self.system, self.loader.places)
        if self.loader.is_command:
            names += declarations.command_input_names(self.system, self.loader.places)
        return replace(self, loader=_with_inputs(self.loader, names))


def _with_preset(name: str, preset: str) -> str:
    return f"{name}:{preset}" if preset else name


def _with_inputs(loader: SystemLoader, names: list[str]) -> SystemLoader:
    places, stamps = loader.places, dict(loader.stamps)
    for name in names:
        if name.startswith(("file:", "pattern:")):
            files = [file for path in matching_paths(places.path(name)) for file in files_in(path)]
            is_one_file = name.startswith("file:") and files == [places.path(name)]
            stamps |= {name if is_one_file else places.name("file", file): stamp_of(file) for file in files}
    current = CurrentInputs(places, {})
    inputs = {**loader.inputs, **{name: current.digest(name) for name in names}}
    return replace(loader, inputs=inputs, stamps=stamps)


def _brief(value: object) -> object:
    if isinstance(value, Path):
        return Path(*value.parts[-2:]).as_posix().lstrip("/")
    if isinstance(value, list | tuple):
        return f"[{','.join(str(_brief(item)) for item in value)}]"
    return int(value) if isinstance(value, float) and value.is_integer() else value


def configure(system: SystemLike, settings: Mapping[str, Any] | None = None) -> ConfiguredSystem:
    """The system that `system` names or is, with these `settings` on top of its own or its preset's."""
    return found_system(system).with_settings(settings or {}).with_inputs()


def found_system(system: SystemLike) -> ConfiguredSystem:
    """The first step of `configure`, for callers that go on to try several settings."""
    return _named(str(system)) if isinstance(system, str | Path) else _in_memory(system)


def _named(spec: str) -> ConfiguredSystem:
    # The colon of a Windows drive starts no preset.
    has_preset = ":" in os.path.splitdrive(spec)[1] and not is_file_name(spec)
    source, preset = spec.rsplit(":", 1) if has_preset else (spec, "")
    source = str(Path(source).expanduser()) if source.startswith("~") else source
    with imports_beside(source):
        kind = load_class(source)
        if preset and preset not in kind.presets:
            raise unknown_name(f"{source} preset", preset, kind.presets)
        settings = checked_settings(kind, kind.presets[preset] if preset else {})
        system = _instance(kind, settings, source)
    if not is_file_name(source):
        target = entry_point_target(source)
        loader = _loader(kind, target, target, Places(_folder_of(kind), Path.cwd(), list(sys.path)), settings)
        return ConfiguredSystem(source, preset, source, system, loader, {})
    file = Path(source).resolve()
    # An outside command starts in its TOML file's folder.
    working_folder = file.parent if file.suffix.lower() == ".toml" else Path.cwd()
    places = Places(file.parent, working_folder, [*map(str, import_roots(file)), *sys.path])
    loader = _with_inputs(_loader(kind, str(file), "", places, settings), [places.name("file", file)])
    return ConfiguredSystem(Path(source).stem, preset, str(file), system, loader, {})


def _loader(
    kind: type[System], source: str | bytes, class_key: str, places: Places, settings: Mapping[str, Any]
) -> SystemLoader:
    loader = SystemLoader(
        source,
        code_key=digest_of(class_key or source),
        package=kind.__module__.partition(".")[0],
        places=places,
        shares_process=declarations.shares_process(kind),
        declares_inputs=declarations.dependencies(kind) is not None,
        settings=settings,
        inputs={CLASS: digest_of(class_key)[:DIGEST_LENGTH]},
    )
    loader = _with_inputs(loader, [CALLMARK, *declarations.dependency_names(kind, places)])
    if loader.package != "callmark" or not isinstance(source, str) or not loader.declares_inputs:
        # What other code imports and opens is known only once it has run, too late to name a cache by.
        return replace(loader, cache_key=uuid.uuid4().hex)
    installed = [stamp_of(entry) for entry in sys.path if is_library(entry + os.sep)]
    return replace(loader, cache_key=digest_of(dict(loader.inputs), installed))


def _folder_of(kind: type[System]) -> Path | None:
    """Where a class's module lies: None if it is installed, and the working folder for a notebook."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None:
        return Path.cwd()
    return None if is_installed(file) or file.startswith(callmark_folders()) else Path(file).resolve().parent


def _instance(kind: type[System], settings: Mapping[str, Any], source: str) -> System:
    try:
        return instantiate(kind, settings)
    except Exception as error:
        raise mistake_in(source, error) from error


def _in_memory(given: type[System] | System) -> ConfiguredSystem:
    kind = checked_class(given if isinstance(given, type) else type(given), repr(given))
    system = _instance(kind, {}, kind.__name__) if isinstance(given, type) else given
    module = sys.modules.get(kind.__module__)
    if module and kind.__module__ != "__main__" and not _is_importable(kind.__module__):
        # It was loaded from a path, so a worker couldn't import it by name.
        cloudpickle.register_pickle_by_value(module)
    try:
        class_key, code_key, pickled = object_digest(kind), object_digest(given), cloudpickle.dumps(given)
    except Exception as error:
        raise InputError(
            f"{kind.__name__} can't be sent to a worker ({error}). Open files in `learn` or `fit`."
        ) from error
    settings, defaults = system.settings, as_json({key: getattr(kind, key) for key in system.settings})
    changed = {key: settings[key] for key, value in as_json(settings).items() if value != defaults[key]}
    loader = _loader(kind, pickled, class_key, Places(_folder_of(kind), Path.cwd(), list(sys.path)), settings)
    loader = replace(loader, code_key=code_key, is_instance=given is system)
    name = _instance_name(system) if given is system else kind.__name__
    return ConfiguredSystem(name, "", kind.__name__, system, loader, changed)


def _is_importable(module: str) -> bool:
    top = module.partition(".")[0]
    return any(finder.find_spec(top, None) for finder in sys.meta_path)


def _instance_name(system: System) -> str:
    """The class's name, with the plain attributes that its own `__init__` set."""
    shown = [
        f"{key}={value}"
        for key, value in vars(system).items()
        if isinstance(value, int | float | str)
        and len(str(value)) <= _LONGEST_VALUE_IN_A_NAME
        and key not in system.settings
        and not key.startswith("_")
    ]
    return type(system).__name__ + (f"({', '.join(shown)})" if shown else "")
