"""Tables with a header: Raven, DCASE, BirdNET, warbleR, Kaleidoscope and any other CSV of times."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from callmark.formats.annotations import dcase, rfcx
from callmark.formats.annotations.label_columns import choose_label_column
from callmark.formats.annotations.raven import (
    BEGIN,
    CHANNEL,
    END,
    FILE,
    HIGH,
    LOW,
    OFFSET,
    PATH,
    SELECTION,
    VERDICT,
)
from callmark.formats.annotations.sounds import (
    Annotations,
    Sounds,
    concatenate,
    sound_table,
    spans_of_durations,
)
from callmark.formats.annotations.verdicts import NO, UNSURE, verdicts_in
from callmark.formats.audio_files import AUDIO_SUFFIXES
from callmark.formats.tables.reading import MissingColumnsError, read_table
from callmark.formats.tables.table import Table, column_key


def _in_seconds(*words: str) -> list[str]:
    units = ("", "s", "sec", "secs", "seconds")
    return [f"{word} {time} {unit}" for word in words for time in ("time", "") for unit in units]


_DURATION = "Duration"
_STARTS = [*_in_seconds("start", "begin", "onset"), rfcx.START, "t_start", "min_t", "xmin"]
_ENDS = [*_in_seconds("end", "stop", "offset"), rfcx.END, "t_end", "max_t", "xmax"]
_ALIASES_BY_COLUMNS = {
    (BEGIN, END): {BEGIN: _STARTS, END: _ENDS},
    # Beside a duration, as in Kaleidoscope, an offset is a start.
    (BEGIN, _DURATION): {BEGIN: [*_STARTS, "offset", "time"], _DURATION: _in_seconds("duration", "delta")},
}
_BAND_NAMES = {
    LOW: ["low freq", "low frequency", "freq min", "low f", "min f", rfcx.LOW, "low", "extent start"],
    HIGH: ["high freq", "high frequency", "freq max", "high f", "max f", rfcx.HIGH, "high", "extent end"],
}
_HERTZ_BY_UNIT = {"Hz": 1, "kHz": 1000, "": 1}
_WARBLER_KILOHERTZ = {LOW: "bottom.freq", HIGH: "top.freq"}
_HERTZ_BY_TITLE = {
    side: {f"{name} {unit}": hertz for name in names for unit, hertz in _HERTZ_BY_UNIT.items()}
    | {_WARBLER_KILOHERTZ[side]: 1000}
    for side, names in _BAND_NAMES.items()
}
_KALEIDOSCOPE_FILE, _WARBLER_FILE = "IN FILE", "sound.files"
_FILE_TITLES = [
    *(PATH, "file path", "audio path", FILE, _KALEIDOSCOPE_FILE, _WARBLER_FILE, dcase.NAME),
    *(
        "file",
        "file name",
        "audio file",
        "sound file",
        "wav file",
        "recording",
        "recording name",
        rfcx.RECORDING,
    ),
]
_FOLDER_TITLES = ["INDIR", "Directory", "Folder"]
_SITE = "Site"
_NEVER_RECORDINGS = ["End File", "End Path", "OUT FILE", "OUT FILE FS", "OUT FILE ZC"]
_NEVER_LABELS = [
    SELECTION,
    "View",
    CHANNEL,
    VERDICT,
    _SITE,
    *_FILE_TITLES,
    *_FOLDER_TITLES,
    *_NEVER_RECORDINGS,
]
_TOTAL_WORDS = {"total", "totals", "grandtotal", "sum"}
_FORMATS = {SELECTION: "Raven", _KALEIDOSCOPE_FILE: "Kaleidoscope", _WARBLER_FILE: "warbleR"}


def read_headed(path: Path, text: str, label_column: str | None) -> Annotations:
    """The sounds in `text`, which came from `path`, with labels from `label_column` or the usual column."""
    table = _without_total(_read(path, text))
    if SELECTION not in table and END in table and dcase.is_dcase(table):
        return _from_dcase(table)
    file_title, verdicts = _file_title(table), np.array(verdicts_in(table), str)
    title, doubt = choose_label_column(table, label_column, [*_NEVER_LABELS, file_title])
    sounds = sound_table(
        table.spans(BEGIN, END) if END in table else spans_of_durations(table, BEGIN, _DURATION),
        table.row_numbers,
        low=_frequencies(table, LOW),
        high=_frequencies(table, HIGH),
        label=table.text(title) if title else "",
        certain=verdicts != UNSURE,
        channel=_channels(table),
        file=_files(table, file_title) if file_title else "",
    )
    sounds = _times_in_own_file(sounds, table)
    is_sound = _is_first_view(sounds, table) if SELECTION in table else np.ones(len(sounds), bool)
    if "Species Code" in table:
        # BirdNET writes this row where it found nothing.
        is_sound &= np.array(table.text("Species Code"), str) != "nocall"
    name = next((name for mark, name in _FORMATS.items() if mark in table), "CSV")
    is_rejected = is_sound & (verdicts == NO)
    negatives = sounds.select(is_rejected) if is_rejected.any() else None
    return Annotations(sounds.select(is_sound & ~is_rejected), name, title, doubt, negatives)


def _read(path: Path, text: str) -> Table:
    for columns, aliases in _ALIASES_BY_COLUMNS.items():
        try:
            return read_table(path, columns, aliases, text=text)
        except MissingColumnsError:
            continue
    raise MissingColumnsError(
        f"{path}, row 1: no header with a start and an end in seconds. Give a CSV with start,end,label, "
        "or a file from Raven, Audacity, DCASE, BirdNET, warbleR, Kaleidoscope, Sonic Visualiser, "
        "Praat or AviaNZ."
    )


def _without_total(table: Table) -> Table:
    """The table without a spreadsheet's last row of sums. The word alone could be a label or a recording."""
    if len(table) < 3 or not any(column_key(cells[-1]) in _TOTAL_WORDS for cells in table.cells):
        return table
    starts = table.numbers(BEGIN, required=False)
    is_sum = np.isclose(starts[-1], np.nansum(starts[:-1]), rtol=1e-3)
    return table.select(range(len(table) - 1)) if is_sum else table


def _from_dcase(table: Table) -> Annotations:
    sounds = sound_table(table.spans(BEGIN, END), table.row_numbers)
    # The column's names are unreliable, and matter only where they tell recordings apart.
    if dcase.NAME in table and len(set(table.text(dcase.NAME))) > 1:
        sounds = sounds.assign(file=table.text(dcase.NAME))
    classes, negatives = list[Sounds](), list[Sounds]()
    for title in dcase.class_titles(table):
        marks = np.array(dcase.class_marks(table, title), dtype="U3")
        labelled = sounds.assign(label="" if title == dcase.TARGET else title, certain=marks == "POS")
        classes.append(labelled.select(marks != "NEG"))
        negatives.append(labelled.select(marks == "NEG"))
    calls = concatenate(classes)
    in_order = calls.select(np.argsort(calls["row"], kind="stable"))
    return Annotations(in_order, "DCASE", negatives=concatenate(negatives))


def _file_title(table: Table) -> str:
    """The column that names each row's recording: one with a usual title, or else one of audio files."""
    never = set(map(column_key, _NEVER_RECORDINGS))
    usual = [title for title in _FILE_TITLES if title in table and any(table.optional_text(title))]
    of_audio = [
        title
        for title, cells in zip(table.titles, table.cells, strict=True)
        if title and column_key(title) not in never
        if cells and all(cell.strip().lower().endswith(tuple(AUDIO_SUFFIXES)) for cell in cells)
    ]
    # Of a path and a bare name, the path tells more recordings apart.
    return max(usual + of_audio, key=lambda title: len(set(table.text(title))), default="")


def _files(table: Table, title: str) -> list[str]:
    names = table.text(title, required=True)
    folders = [each for each in _FOLDER_TITLES if each in table]
    if (
        _SITE in table
        and not folders
        and len(set(zip(names, table.text(_SITE), strict=True))) > len(set(names))
    ):
        folders = [_SITE]
    paths = zip(*map(table.optional_text, folders), names, strict=True)
    return ["/".join(filter(None, parts)) for parts in paths]


def _frequencies(table: Table, side: str) -> NDArray[np.float64] | float:
    # Kaleidoscope's Fmin and Fmax are measurements, in kHz for bats and in Hz otherwise.
    if _KALEIDOSCOPE_FILE not in table:
        for title, hertz in _HERTZ_BY_TITLE[side].items():
            if title in table:
                return table.numbers(title, required=False) * hertz
    return np.nan


def _channels(table: Table) -> NDArray[np.int64] | int:
    if CHANNEL not in table:
        return 0
    numbers = table.numbers(CHANNEL, required=False)
    counts_from_zero = _KALEIDOSCOPE_FILE in table or (SELECTION not in table and 0 in numbers)
    first = 0 if counts_from_zero else 1
    channels = np.nan_to_num(numbers - first)
    if (wrong := (channels < 0) | (channels % 1 != 0) | (channels >= 2**16)).any():
        raise table.error(wrong.argmax(), f"{CHANNEL} must be a whole number from {first}.")
    return channels.astype(np.int64)


def _times_in_own_file(sounds: Sounds, table: Table) -> Sounds:
    """Raven's Begin Time runs on through a sequence of files, while File Offset starts again in each."""
    if OFFSET in table:
        offsets = table.numbers(OFFSET, required=False)
        if (offsets < 0).any():
            raise table.error((offsets < 0).argmax(), f"{OFFSET} is negative.")
        # Begin Time has more digits where the two agree.
        shift = sounds["start"] - offsets
        differs = np.abs(shift) > 1e-4
        sounds = sounds.assign(
            start=np.where(differs, offsets, sounds["start"]), end=sounds["end"] - np.where(differs, shift, 0)
        )
        if not np.isnan(offsets).any():
            return sounds
    if (FILE in table or PATH in table) and _may_run_on(sounds):
        later = (sounds["file"] != sounds["file"][0]).argmax()
        raise table.error(later, f"its times run on from another file. Add the measure {OFFSET} in Raven.")
    return sounds


def _may_run_on(sounds: Sounds) -> bool:
    """Whether the files follow one another in time, in the order of the table or of their names."""
    if len(set(sounds["file"])) < 2:
        return False
    starts = sounds.frame().groupby("file", sort=False)["start"].agg(["min", "max"])
    orders = (starts, starts.sort_index())
    return any((np.diff(order.to_numpy().ravel())[1::2] > 0).all() for order in orders)


def _is_first_view(sounds: Sounds, table: Table) -> NDArray[np.bool_]:
    """True for one row of each selection: the one with the lowest upper frequency, which is the box's."""
    selections = table.text(SELECTION)
    if len(set(selections)) == len(selections):
        return np.ones(len(sounds), bool)
    # Tables that were pasted together repeat selection numbers, so those alone don't tell views apart.
    others = (sounds[title].tolist() for title in ("file", "channel", "start", "end", "label"))
    keys = list(zip(selections, *others, strict=True))
    first_rows: dict[tuple[object, ...], int] = {}
    for row in np.argsort(sounds["high"], kind="stable").tolist():
        first_rows.setdefault(keys[row], row)
    return np.isin(np.arange(len(sounds)), list(first_rows.values()))
