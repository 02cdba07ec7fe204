"""The one audio reader. A recording knows its rate and length, and is read in spans or blocks."""

import hashlib
import math
import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike, NDArray

from callmark.errors import InputError
from callmark.files import digest_of, file_digest

Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".w64", ".rf64"})
RATE_LIMITS_HZ = (1_000, 1_000_000)
LONGEST_RECORDING_HOURS = 100


def is_audio_file(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")


class Audio(ABC):
    """One channel of a recording, as float32 from -1 to 1. Nothing is read until it is asked for."""

    name: str

    @staticmethod
    def open(path: str | Path, channel: int = 0, digest: str | None = None) -> "Audio":
        """A file at its native rate. Channels count from 0; `digest` is the file's hash, if known."""
        return _FileAudio(Path(path), channel, digest)

    @staticmethod
    def from_array(samples: ArrayLike, rate: int, name: str = "array") -> "Audio":
        return _ArrayAudio(np.asarray(samples, dtype=np.float32), rate, name)

    @property
    @abstractmethod
    def rate(self) -> int:
        """Samples per second."""

    @property
    @abstractmethod
    def length(self) -> int:
        """The number of samples."""

    @property
    @abstractmethod
    def digest(self) -> str:
        """A hash of the content, to key cached features by."""

    @abstractmethod
    def _read_inside(self, first: int, count: int) -> Samples: ...

    @property
    def duration(self) -> float:
        return self.length / self.rate

    def samples(self, first: int, count: int) -> Samples:
        """Exactly `count` samples from sample `first` on, with zeros outside the recording."""
        low, high = max(first, 0), min(first + count, self.length)
        if high <= low:
            return np.zeros(max(count, 0), np.float32)
        inside = self._read_inside(low, high - low)
        return inside if len(inside) == count else np.pad(inside, (low - first, first + count - high))

    def read(self, start: float = 0.0, end: float | None = None) -> Samples:
        """The samples between two times in seconds; the whole signal by default."""
        first = round(start * self.rate)
        return self.samples(first, (self.length if end is None else round(end * self.rate)) - first)

    def blocks(self, seconds: float = 60.0, start: float = 0.0) -> Iterator[tuple[float, Samples]]:
        """Consecutive blocks, each with its start time. The last may be shorter."""
        size = max(round(seconds * self.rate), 1)
        for first in range(round(start * self.rate), self.length, size):
            yield first / self.rate, self.samples(first, min(size, self.length - first))

    def resampled(self, rate: int) -> "Audio":
        """The same recording at another rate, converted as it is read."""
        return self if rate == self.rate else _ResampledAudio(self, rate)


class _ArrayAudio(Audio):
    def __init__(self, samples: Samples, rate: int, name: str) -> None:
        if samples.ndim != 1 or not len(samples) or not np.isfinite(samples).all():
            raise InputError(f"{name}: audio must be one channel of finite samples.")
        self.name, self._samples, self._rate = name, samples, rate

    @property
    def rate(self) -> int:
        return self._rate

    @property
    def length(self) -> int:
        return len(self._samples)

    @cached_property
    def digest(self) -> str:
        return digest_of(hashlib.sha256(self._samples.tobytes()).hexdigest(), self._rate)

    def _read_inside(self, first: int, count: int) -> Samples:
        return self._samples[first : first + count].copy()


class _ResampledAudio(Audio):
    _FILTER_REACH = 512

    def __init__(self, source: Audio, rate: int) -> None:
        self.name, self._source, self._rate = source.name, source, rate

    @property
    def rate(self) -> int:
        return self._rate

    @property
    def length(self) -> int:
        return max(self._source.length * self._rate // self._source.rate, 1)

    @cached_property
    def digest(self) -> str:
        return digest_of(self._source.digest, self._rate)

    def _read_inside(self, first: int, count: int) -> Samples:
        # Starting where both sample grids meet makes every span agree with the whole signal.
        shared = math.gcd(self._rate, self._source.rate)
        ours, theirs = self._rate // shared, self._source.rate // shared
        reach = self._FILTER_REACH * math.ceil(ours / theirs)
        period = (first - reach) // ours
        skip = first - period * ours
        source = self._source.samples(period * theirs, (skip + count + reach) * theirs // ours + 1)
        converted: Samples = soxr.resample(source, self._source.rate, self._rate)
        return converted[skip : skip + count]


_handle_lock = threading.Lock()


@lru_cache(maxsize=8)
def _handle(path: Path, _version: tuple[int, ...]) -> soundfile.SoundFile:
    # Compressed files are slow to open and seek in, yet a fold can name more files than may stay open.
    return soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)


def _promises_more_than_it_holds(log: str) -> bool:
    """libsndfile reads a cut file without complaint, and only notes the mismatch in its log."""
    stream_of_unknown_size = 0x7FFF_0000
    sizes = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    if sizes:
        return int(sizes[2]) + 1 < int(sizes[1]) < stream_of_unknown_size
    frames = re.search(r"Calculated frame count (\d+) does not match value from 'ds64' chunk of (\d+)", log)
    return frames is not None and int(frames[1]) < int(frames[2])


class _FileAudio(Audio):
    def __init__(self, path: Path, channel: int, digest: str | None) -> None:
        self.name, self._path, self._channel, self._file_digest = path.name, path, channel, digest

    def _refuse(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}")

    def _open(self) -> soundfile.SoundFile:
        try:
            status = self._path.stat()
            return _handle(self._path, (os.getpid(), status.st_ino, status.st_size, status.st_ctime_ns))
        except OSError as error:
            raise self._refuse(f"can't be read ({error.strerror}).") from None
        except soundfile.LibsndfileError as error:
            cause = f"is not readable audio ({error.error_string})" if status.st_size else "is empty."
            raise self._refuse(f"the file {cause}") from None

    @cached_property
    def _header(self) -> tuple[int, int]:
        file = self._open()
        if not file.frames:
            raise self._refuse("its header says that it holds no samples. Repair or replace the file.")
        if _promises_more_than_it_holds(file.extra_info):
            raise self._refuse("the file is cut short of what its header says. Copy it again.")
        if not 0 <= self._channel < file.channels:
            raise self._refuse(f"it has {file.channels} channel(s), so no channel {self._channel + 1}.")
        if not RATE_LIMITS_HZ[0] <= file.samplerate <= RATE_LIMITS_HZ[1]:
            raise self._refuse(f"its rate of {file.samplerate} Hz is outside the limits, 1 kHz to 1 MHz.")
        if file.frames > LONGEST_RECORDING_HOURS * 3600 * file.samplerate:
            raise self._refuse(f"its length is unknown or over {LONGEST_RECORDING_HOURS} hours. Split it.")
        return file.samplerate, file.frames

    @property
    def rate(self) -> int:
        return self._header[0]

    @property
    def length(self) -> int:
        return self._header[1]

    @cached_property
    def digest(self) -> str:
        return digest_of(self._file_digest or file_digest(self._path), self._channel)

    def _read_inside(self, first: int, count: int) -> Samples:
        with _handle_lock:
            file = self._open()
            # libsndfile's own conversion from 16 bits is several times slower than NumPy's.
            is_16_bit = file.subtype == "PCM_16"
            try:
                if file.tell() != first:
                    file.seek(first)
                frames = file.read(count, dtype="int16" if is_16_bit else "float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                _handle.cache_clear()
                raise self._refuse(f"the file is damaged or cut short ({error.error_string})") from None
        channel = frames[:, self._channel]
        if len(channel) < count:
            # An MP3 without a length tag only has an estimate of its length.
            if file.format != "MP3" or first + len(channel) < 0.9 * self.length < first + count - self.rate:
                raise self._refuse("the file is cut short of what its header says. Copy it again.")
            channel = np.pad(channel, (0, count - len(channel)))
        if is_16_bit:
            scaled: Samples = np.multiply(channel, np.float32(2**-15), dtype=np.float32)
            return scaled
        if not np.isfinite(channel).all():
            seconds = (first + int(np.isfinite(channel).argmin())) / self.rate
            raise self._refuse(f"it holds NaN or infinite samples, from {seconds:.3f} s.")
        return np.ascontiguousarray(channel)
