"""What a system's code is: the source files it can import, and the versions of the libraries they use."""

import ast
import dis
import hashlib
import io
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata, util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from callmark.files import digest_of, file_digest

# The rest of the harness decides when a system runs, never what it answers.
_HARNESS_MODULES_THAT_SHAPE_RESULTS = (
    "audio",
    "audio_files",
    "contract",
    "tasks",
    "running.actions",
    "running.outputs",
)
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skimage": "scikit-image"}


@dataclass
class Fingerprint:
    """Follows import statements, those inside functions too, without running any code."""

    search_first: Path | None = None
    own_packages: set[str] = field(default_factory=lambda: {"callmark"})
    files: dict[Path, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    objects: str = ""
    _seen: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for name in _HARNESS_MODULES_THAT_SHAPE_RESULTS:
            self.add_file(Path(__file__).parent.joinpath(*name.split(".")).with_suffix(".py"))

    @property
    def digest(self) -> str:
        return digest_of(
            sorted((path.name, digest) for path, digest in self.files.items()), self.libraries, self.objects
        )

    def add_file(self, path: Path, package: str = "") -> None:
        if path in self.files:
            return
        self.files[path] = file_digest(path)
        if path.suffix == ".py":
            for name in _imported_names(path, package):
                self.add_module(name)

    def add_module(self, name: str) -> None:
        top, _, inner = name.partition(".")
        if name in self._seen or top in sys.stdlib_module_names or top == "__main__":
            return
        self._seen.add(name)
        if top == "callmark" and not inner.startswith(("systems", "metrics")):
            return
        if inner:
            self.add_module(name.rpartition(".")[0])
        spec = None if top in self.libraries else self.find(name)
        if spec is None or not spec.has_location or spec.origin is None:
            return
        if top not in self.own_packages and _is_installed(Path(spec.origin)):
            self.libraries[top] = _version(top) or file_digest(Path(spec.origin))[:12]
        else:
            self.add_file(Path(spec.origin), spec.parent or "")

    def add_object(self, value: object) -> None:
        """Cover something that lives in memory, such as a class defined in a notebook."""
        written = io.BytesIO()
        pickler = _MeaningPickler(written)
        pickler.dump(value)
        self.objects = digest_of(self.objects, hashlib.sha256(written.getvalue()).hexdigest())
        for name in sorted(pickler.modules):
            self.add_module(name)

    def find(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if not parent:
            near = PathFinder.find_spec(name, [str(self.search_first)]) if self.search_first else None
            if near and near.has_location:
                return near
            finders = (finder.find_spec(name, None) for finder in sys.meta_path)
            return next(filter(None, finders), near)
        if parent == "callmark":
            return util.find_spec(name)
        above = self.find(parent)
        found = PathFinder.find_spec(last, list(above.submodule_search_locations or [])) if above else None
        if found:
            found.name = name
        return found


def _is_installed(path: Path) -> bool:
    in_site = any(part in ("site-packages", "dist-packages") for part in path.parts)
    return in_site or path.is_relative_to(sysconfig.get_path("stdlib"))


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    return ""


def _statements(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    # Imports are statements, and skipping expressions makes the walk several times faster.
    for node in nodes:
        yield node
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _statements(getattr(node, part, ()))


def _imported_names(path: Path, package: str) -> Iterator[str]:
    # A file in another interpreter's syntax, or with an import that can't resolve, still counts by its hash.
    with suppress(SyntaxError, ImportError):
        for node in _statements(ast.parse(path.read_bytes()).body):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)


class _MeaningPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes bytes to hash, never to load: without the ids and cell names that differ between processes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval)
            return tuple, ((value.co_code, value.co_consts, value.co_names),)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self.modules.add(value.__module__ or "__main__")
        if isinstance(value, type) and (value.__module__ == "__main__" or "<locals>" in value.__qualname__):
            hidden = ("_abc_impl", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__")
            members = [item for item in sorted(vars(value).items()) if item[0] not in hidden]
            return list, (), None, iter([value.__name__, value.__bases__, *members])
        return super().reducer_override(value)
