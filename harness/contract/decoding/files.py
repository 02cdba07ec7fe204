"""One version of an audio file, read in spans of float32 samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from callmark.contract.change_times import change_time_ns
from callmark.contract.decoding import pcm, wav
from callmark.contract.decoding.layout import (
    MEAN_OF_CHANNELS,
    Layout,
    Samples,
    UnreadableError,
    require_within_limits,
)
from callmark.contract.digests import file_digest
from callmark.contract.errors import InputError

_KALEIDOSCOPE = "Convert it to WAV with Wildlife Acoustics' Kaleidoscope."
REMEDIES_FOR_UNREAD_FORMATS = {
    ".wac": f"WAC files can't be read. {_KALEIDOSCOPE}",
    ".w4v": f"W4V files can't be read. {_KALEIDOSCOPE}",
    ".zc": "a zero-crossing file holds no sound. Use the full-spectrum recording.",
    ".sud": "SUD files can't be read. Convert it to WAV with SoundTrap Host.",
    ".dtg": "DTG files can't be read. Convert it to WAV with the DTAG tools.",
}


class Stamp(NamedTuple):
    """A file's size in bytes and its times in nanoseconds. `changed` also moves when an edit is undone."""

    size: int
    modified: int
    changed: int


class AudioFile:
    """A file as it was when first used. Any use after it has changed raises `InputError`, as does a bad file.

    Args:
        path: The file.
        digest: The hash that its bytes must have, if that is known.
        stamp: Its `stamp` when it was hashed. Without this, `digest` is checked by hashing it again.
        layout: Its `layout` at that time, which then need not be found again.
    """

    def __init__(
        self, path: Path, digest: str | None = None, stamp: Stamp | None = None, layout: Layout | None = None
    ) -> None:
        self.path, self._digest, self._stamp, self._layout = path.absolute(), digest, stamp, layout

    @property
    def stamp(self) -> Stamp:
        """The file's size and times when it was first used."""
        if self._stamp is None:
            with self._naming_faults():
                stamp = self._current_stamp()
                if self._digest and file_digest(self.path) != self._digest:
                    raise _ChangedError
                self._stamp = stamp
        return self._stamp

    @property
    def digest(self) -> str:
        """The SHA-256 hash of the file's bytes."""
        if not self._digest:
            with self.unchanged():
                digest = file_digest(self.path)
            self._digest = digest
        return self._digest

    @property
    def layout(self) -> Layout:
        """The file's rate, channels and true length, and where its samples are."""
        if self._layout is None:
            with self.unchanged():
                layout = _find_layout(self.path, self.stamp)
            self._layout = layout
        return self._layout

    def read(self, channel: int, first: int, count: int) -> Samples:
        """`count` samples from sample `first` on, which must lie inside the file. `channel` counts from 0."""
        layout, samples, done = self.layout, np.empty(count, np.float32), 0
        with self.unchanged():
            for block in _blocks(self.path, layout, first, count):
                part = samples[done : done + block.shape[1]]
                _convert(block, channel, part)
                if block.dtype.kind == "f" and not np.isfinite(part).all():
                    seconds = (first + done + int(np.isfinite(part).argmin())) / layout.rate
                    raise UnreadableError(f"it holds NaN or infinite samples, from {seconds:.3f} s.")
                done += len(part)
            if done < count:
                raise UnreadableError("it could not be read to its end. Copy it again.")
        return samples

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a use of the file: raises `InputError` if the use fails or the file has changed."""
        stamp = self.stamp
        with self._naming_faults():
            try:
                yield
            finally:
                # A change also explains any other error, so it is reported in that one's place.
                if self._current_stamp() != stamp:
                    raise _ChangedError

    def _current_stamp(self) -> Stamp:
        status = self.path.stat()
        return Stamp(status.st_size, status.st_mtime_ns, change_time_ns(self.path, status))

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise InputError(f"{self.path.name}: {error}") from None
        except OSError as error:
            raise InputError(f"{self.path.name}: can't be read ({error.strerror}).") from None


class _ChangedError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("the file changed while it was in use. Run the command again.")


@lru_cache(maxsize=16)
def _find_layout(path: Path, stamp: Stamp) -> Layout:
    """The stamp is part of the cache's key, so that a replaced file is scanned again."""
    if not stamp.size:
        raise UnreadableError("the file is empty.")
    try:
        layout = _scan(path)
        if not layout.length:
            raise UnreadableError("it holds no samples. Repair or replace the file.")
    except UnreadableError:
        # Content counts before the suffix, since converted files sometimes keep their names.
        if remedy := REMEDIES_FOR_UNREAD_FORMATS.get(path.suffix.lower()):
            raise UnreadableError(remedy) from None
        raise
    require_within_limits(layout.rate, layout.length)
    return layout


def _scan(path: Path) -> Layout:
    with path.open("rb") as file:
        header = wav.read_header(file)
        if header and header.codec:
            sizes = header.data_offset, header.stated, header.held
            return pcm.layout_of(header.codec, header.rate, header.channels, *sizes)
        from callmark.contract.decoding import through_ffmpeg

        return through_ffmpeg.scan(path, file, header)


def _blocks(path: Path, layout: Layout, first: int, count: int) -> Iterator[NDArray[Any]]:
    if layout.reader == "pcm":
        return pcm.read(path, layout, first, count)
    from callmark.contract.decoding import through_ffmpeg

    return through_ffmpeg.read(path, layout, first, count)


def _convert(block: NDArray[Any], channel: int, samples: Samples) -> None:
    """Fill `samples` with one channel of `block`, scaling integers so that their range is -1 to 1."""
    if channel == MEAN_OF_CHANNELS:
        samples[:] = sum(row.astype(np.float64) for row in block) / len(block)
    else:
        samples[:] = block[channel]
    if block.dtype.kind == "u":
        samples -= 128
    if block.dtype.kind != "f":
        samples *= np.float32(2.0 ** (1 - 8 * block.dtype.itemsize))
