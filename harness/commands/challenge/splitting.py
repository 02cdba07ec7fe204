"""Deals whole groups of recordings to development and to the test set's two parts, and renames them."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from callmark.contract.digests import digest_of
from callmark.contract.errors import InputError
from callmark.data.recordings import Probed
from callmark.tracks.file_scores import some_of
from callmark.tracks.hosting import PARTS, PRIVATE, PUBLIC, Split
from callmark.tracks.shuffling import shuffled

_DEVELOPMENT = "development"
log = logging.getLogger("callmark")

Classes = Mapping[str, set[str]]


@dataclass(frozen=True, eq=False)
class _Group:
    """`size` counts those of the `recordings` that can be scored, which hold the `classes`."""

    recordings: list[str]
    size: int
    classes: set[str]
    learnable: set[str]


def split_recordings(
    probed: Mapping[str, Probed],
    groups: Mapping[str, str],
    classes: Classes,
    learnable: Classes,
    *,
    test_share: float,
    public_share: float,
    seed: int,
) -> Split:
    """Split the `probed` recordings so that each class is spread over the three sides.

    Args:
        probed: All recordings.
        groups: Each recording's group, which stays on one side. So do copies of one recording.
        classes: The classes in each recording that can be scored. No other recording is in the test set.
        learnable: The classes that can be learnt from each recording. Development gets all of them.
        test_share: The test set's share of the recordings.
        public_share: The public part's share of the test set.
        seed: Decides the split and the names.
    """
    every_group = [
        _Group(
            names,
            sum(name in classes for name in names),
            {one for name in names for one in classes.get(name, ())},
            {one for name in names for one in learnable.get(name, ())},
        )
        for names in shuffled(_joined(probed, groups), seed)
    ]
    shares = {_DEVELOPMENT: 1 - test_share, PRIVATE: test_share * (1 - public_share)}
    sides = _deal(every_group, shares | {PUBLIC: test_share * public_share})
    if not all(any(group.classes for group in side) for side in sides.values()):
        raise InputError(
            f"The calls lie in {sum(bool(group.classes) for group in every_group)} recording(s) or group(s), "
            "too few for development, a public and a private part. Label more, or make the groups smaller."
        )
    members = {side: {name for group in dealt for name in group.recordings} for side, dealt in sides.items()}
    parts = {part: members[part] & classes.keys() for part in PARTS}
    if left_out := sorted(probed.keys() - members[_DEVELOPMENT] - parts[PUBLIC] - parts[PRIVATE]):
        log.warning("Left out, being in a test group with nothing to score: %s.", some_of(left_out))
    names = _kit_names("dev", members[_DEVELOPMENT], probed, seed)
    names |= _kit_names("test", parts[PUBLIC] | parts[PRIVATE], probed, seed)
    numbers = {name: number for number, group in enumerate(every_group) for name in group.recordings}
    return Split(names, parts, numbers, probed)


def _joined(probed: Mapping[str, Probed], groups: Mapping[str, str]) -> list[list[str]]:
    """The groups, joined where they share audio: a copy in development would give its test labels away."""
    joined = DisjointSet(probed)
    first_with: dict[object, str] = {}
    for name, found in probed.items():
        sound = found.path if found.is_silent else found.samples_digest
        for key in (("group", groups.get(name, name)), ("sound", sound)):
            joined.merge(name, first_with.setdefault(key, name))
    return [sorted(names) for names in joined.subsets()]


def _deal(groups: list[_Group], shares: Mapping[str, float]) -> dict[str, list[_Group]]:
    """Class by class, rarest first, each group goes to the side that is furthest behind its share.

    A class that is in enough groups first goes to each side that lacks it.
    """
    sides: dict[str, list[_Group]] = {side: [] for side in shares}
    classes_on: dict[str, set[str]] = {side: set() for side in shares}
    sizes = dict.fromkeys(shares, 0)
    counts = Counter(name for group in groups for name in group.classes)

    def give(group: _Group, side: str) -> None:
        sides[side].append(group)
        classes_on[side] |= group.classes
        sizes[side] += group.size

    def rarest_class(group: _Group) -> tuple[int, str]:
        return min(((counts[name], name) for name in group.classes), default=(len(groups) + 1, ""))

    reserved = _covering(groups) | {group for group in groups if not group.size}
    for group in filter(reserved.__contains__, groups):
        give(group, _DEVELOPMENT)
    for group in sorted((group for group in groups if group not in reserved), key=rarest_class):
        count, name = rarest_class(group)
        lacking = [side for side in shares if name and count >= len(shares) and name not in classes_on[side]]
        unscored = [side for side in shares if name and not classes_on[side]]
        dealt = sum(sizes.values()) + group.size
        give(group, max(unscored or lacking or shares, key=lambda side: shares[side] * dealt - sizes[side]))
    return sides


def _covering(groups: list[_Group]) -> set[_Group]:
    """Few groups from which all classes can be learnt."""
    chosen, missing = set(), {name for group in groups for name in group.learnable}
    while missing:
        best = max(groups, key=lambda group: len(group.learnable & missing))
        chosen.add(best)
        missing -= best.learnable
    return chosen


def _kit_names(prefix: str, names: set[str], probed: Mapping[str, Probed], seed: int) -> dict[str, str]:
    """The order depends only on the audio, so it reveals nothing even to someone who knows the seed."""
    order = sorted(
        names, key=lambda name: (digest_of(seed, probed[name].samples_digest), digest_of(seed, name))
    )
    return {name: f"{prefix}{number:0{len(str(len(order)))}}" for number, name in enumerate(order, 1)}
