"""Features that outlive a unit, since the folds that a worker does in turn share most of their recordings."""

from collections.abc import Hashable

from callmark.systems.parts.spectrogram import Frames


class KeptArrays:
    """Once full it takes no more: folds go round the same rows, so making room would lose each in turn."""

    def __init__(self, most_bytes: int) -> None:
        self._arrays: dict[Hashable, Frames] = {}
        self._room = most_bytes

    def get(self, key: Hashable) -> Frames | None:
        return self._arrays.get(key)

    def keep(self, key: Hashable, array: Frames) -> Frames:
        """The key must cover all that the array depends on, but for code."""
        if array.nbytes <= self._room:
            array.flags.writeable = False
            self._arrays[key], self._room = array, self._room - array.nbytes
        return array
