"""Every file but a plain WAV. Importing it loads FFmpeg, which would slow the start of each command."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
from numpy.typing import NDArray

from callmark.contract.decoding import containers, ffmpeg, flac, frames, mp3, pcm, wav
from callmark.contract.decoding.layout import Layout, UnreadableError

_FRAME_SCANNERS = {"flac": flac.scan, "mp3": mp3.scan}
_READERS = {"frames": frames.read, "containers": containers.read}


def scan(path: Path, file: BinaryIO, header: wav.Header | None) -> Layout:
    """The layout of the open `file` at `path`. `header` is its WAV header, if it has one."""
    is_longer_than_stated = bool(header and header.held > header.stated)
    with _as_unreadable(), ffmpeg.opened(path, is_longer_than_stated) as (container, stream):
        codec, name = stream.codec_context, container.format.name
        if name in _FRAME_SCANNERS and codec.rate:
            file.seek(0)
            return _FRAME_SCANNERS[name](file, container, stream)
        packets = ffmpeg.packets(container, stream)
        opening = list(islice(packets, 1))
        start = (opening[0].pos or 0) if opening and codec.name in pcm.CODECS else 0
        if start and (stated_and_held := wav.sizes_in_other_format(file, name, start)):
            return pcm.layout_of(codec.name, codec.rate, codec.layout.nb_channels, start, *stated_and_held)
        return containers.scan(name, stream, chain(opening, packets), header)


def read(path: Path, layout: Layout, first: int, count: int) -> Iterator[NDArray[Any]]:
    """Blocks of shape (channels, samples) that hold `count` samples from sample `first` on."""
    with _as_unreadable():
        yield from _READERS[layout.reader](path, layout, first, count)


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise UnreadableError(
            f"the file is not readable audio ({error.strerror}). Copy it again, or convert it to WAV or FLAC."
        ) from None
