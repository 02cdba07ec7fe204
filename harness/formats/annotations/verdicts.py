"""The verdicts that people type into a table of detections."""

from callmark.formats.annotations.raven import VERDICT
from callmark.formats.tables.table import Table

YES, NO, UNSURE = VERDICTS = ("yes", "no", "unsure")
_OTHER_WORDS = {
    YES: ("y", "1", "true", "t", "tp", "pos", "correct"),
    NO: ("n", "0", "false", "f", "fp", "neg", "wrong"),
    UNSURE: ("u", "?", "maybe", "unk", "unknown"),
}
_VERDICT_BY_WORD = {word: verdict for verdict, words in _OTHER_WORDS.items() for word in (verdict, *words)}


def verdicts_in(table: Table) -> list[str]:
    """Each row's verdict as one of `VERDICTS`, or blank if it has none or the word is not understood."""
    if VERDICT not in table:
        return [""] * len(table)
    return [_VERDICT_BY_WORD.get(cell.casefold(), "") for cell in table.text(VERDICT)]
