"""How a worker process gets its own copy of a system."""

import os
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callmark.contract import System
from callmark.errors import InputError
from callmark.files import content_digest
from callmark.registry import load_class

_loaded: dict[str, type[System]] = {}


@dataclass(frozen=True)
class Recipe:
    """`source` is a name or a path, or an instance in transit. `files` are a user's, with their hashes."""

    source: str | bytes
    settings: Mapping[str, Any]
    code_digest: str
    files: Mapping[Path, str]
    import_path: list[str]
    working_folder: Path

    def build(self) -> System:
        """A fresh system. Call it in a worker, which serves one system's code for all its life."""
        os.chdir(self.working_folder)
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        system: System = (
            pickle.loads(self.source) if isinstance(self.source, bytes) else self._class(self.source)()
        )
        vars(system).update(self.settings)
        return system

    def _class(self, source: str) -> type[System]:
        # Python code is read once, but an outside command is read anew each time it starts.
        if source not in _loaded or source.lower().endswith(".toml"):
            for path, digest in self.files.items():
                if content_digest(path) != digest:
                    raise InputError(f"{path.name} changed while the run was going. Run again.")
        if source not in _loaded:
            if source.lower().endswith(".py"):
                sys.path.insert(0, str(Path(source).parent))
                sys.dont_write_bytecode = True
            _loaded[source] = load_class(source)
        return _loaded[source]
