"""The folder where a run's work is kept."""

import uuid
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from callmark.contract.digests import digest_of
from callmark.formats.files import work_folder, write_whole
from callmark.plugins.configured import ConfiguredSystem
from callmark.runner.store import UnitStore


@dataclass(frozen=True)
class Workspace:
    """The work behind the folder `results`, for one command. `reuse` is as for `UnitStore`."""

    results: Path
    reuse: bool = False

    @cached_property
    def store(self) -> UnitStore:
        """The finished units."""
        return UnitStore(work_folder(self.results) / "units", self.reuse)

    def _generation_file(self, configured: ConfiguredSystem) -> Path:
        return self.results / ".work" / "generations" / digest_of(Path(configured.source).name)[:32]

    def forget(self, configured: ConfiguredSystem) -> None:
        """Outdate all of a system's stored work, with any settings, on any seed and data."""
        work_folder(self.results)
        write_whole(self._generation_file(configured), uuid.uuid4().hex)

    def in_its_generation(self, configured: ConfiguredSystem, threads: int = 1) -> ConfiguredSystem:
        """A copy whose work is stored apart from all that was done before the last `forget`.

        Each number of `threads` has its own work too, since it can change a result's last bits.
        """
        file = self._generation_file(configured)
        generation = digest_of(file.exists() and file.read_text(encoding="ascii"), threads)
        loader = replace(configured.loader, cache_key=digest_of(configured.loader.cache_key, generation))
        return replace(configured, generation=generation, loader=loader)
