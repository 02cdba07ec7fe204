"""Rows that are presets or sweep points of one system, and the settings in which they differ."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from callmark.reports.cells import NOTHING, setting
from callmark.reports.entries import Entry, without_folders


def setting_of(entry: Entry, key: str) -> str:
    settings = entry.record.settings
    return without_folders(setting(settings[key])) if key in settings else NOTHING


def natural_order(value: str) -> tuple[float, str]:
    """Numbers by size, with "none" before them and other words after."""
    try:
        return float(value), ""
    except ValueError:
        return float("-inf" if value.casefold() == "none" else "inf"), value


@dataclass(frozen=True)
class Variants:
    """`entries` keep the order that they came in. `keys` are the settings that differ among them."""

    name: str
    entries: list[Entry]
    keys: list[str]

    def values(self, key: str) -> list[str]:
        return sorted({setting_of(entry, key) for entry in self.entries}, key=natural_order)

    @property
    def main_key(self) -> str:
        """The setting for a plot's axis: the one with the most numbers among its values."""
        return max(self.keys, key=lambda key: sum(not natural_order(value)[1] for value in self.values(key)))


def _variants(entries: Iterable[Entry], name_of: Callable[[Entry], str]) -> list[Variants]:
    groups = defaultdict(list)
    # What an outdated row shows is no effect of its settings.
    for entry in (entry for entry in entries if not entry.is_outdated):
        groups[name_of(entry)].append(entry)
    found = []
    for name, group in sorted(groups.items()):
        keys = dict.fromkeys(key for entry in group for key in entry.record.settings)
        if differing := [key for key in keys if len({setting_of(entry, key) for entry in group}) > 1]:
            found.append(Variants(name, group, differing))
    return found


def families(entries: Iterable[Entry]) -> list[Variants]:
    """All presets and settings of each system."""
    return _variants(entries, lambda entry: entry.family)


def sweeps(entries: Iterable[Entry]) -> list[Variants]:
    """The points that `--set` made of each system or preset."""
    return _variants(entries, lambda entry: entry.name)
