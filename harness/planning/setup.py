"""The choices that shape a run's tasks, and the folder where its work is kept."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from callmark.entrants import Entrant
from callmark.files import write_whole
from callmark.running.store import UnitStore
from callmark.running.survey import Surveyed, survey

Anchor = Literal["midpoint", "paper"]


@dataclass(frozen=True)
class Setup:
    """`channel` counts from 0."""

    results: Path
    channel: int = 0
    anchor: Anchor = "midpoint"
    train: Path | None = None

    @property
    def _work(self) -> Path:
        return self.results / ".work"

    @property
    def store(self) -> UnitStore:
        return UnitStore(self._work / "units")

    def survey(self, paths: Mapping[Any, Path]) -> dict[Any, Surveyed]:
        found = survey(set(paths.values()), self.channel, self._work / "recordings.json")
        return {name: found[path] for name, path in paths.items()}

    def in_its_generation(self, entrant: Entrant, fresh: bool) -> Entrant:
        """`fresh` says that a system changed unseen. That outdates all its work, on any seed and data."""
        mark = self._work / "generations" / entrant.digest[:32]
        if fresh:
            write_whole(mark, uuid.uuid4().hex)
        return replace(entrant, generation=mark.read_text()) if mark.exists() else entrant
