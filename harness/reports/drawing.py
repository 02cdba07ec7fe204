"""What all pictures share. Importing this module loads matplotlib."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from callmark.reports.markdown import one_line

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "osD^vPX"
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    """The same pictures whatever the user's matplotlibrc says, and names never read as formulas."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def short(text: str, length: int = 48) -> str:
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length // 2 - 1]}…{text[-(length // 2) :]}"


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure with `count` gridded panels, each of about `size` inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((max(size[0] * columns, 7.0), size[1] * rows + 0.6), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for one in axes:
        one.grid()
    return figure, axes


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Below the panels, which keep their size."""
    # The space keeps matplotlib from hiding a name that starts with an underscore.
    texts = [f" {short(label)}" for label in labels]
    inches_each = 0.6 + 0.068 * max(map(len, texts))
    columns = max(int(figure.get_figwidth() / inches_each), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(texts) // columns))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns)


def png(figure: Figure, title: str) -> bytes:
    figure.suptitle(short(title, int(13 * figure.get_figwidth())), fontsize=10)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()
