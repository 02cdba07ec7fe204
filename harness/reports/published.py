"""Figures that others have published for the real editions. They are shown apart, and never ranked."""

import csv
from importlib.resources import files

from callmark.reports import markdown

# 2023 kept the validation set of 2022, and 2024 the evaluation set of 2023.
_DCASE_YEARS = {
    "dcase2021": ("2021",),
    "dcase2022": ("2022", "2023"),
    "dcase2023": ("2022", "2023"),
    "dcase2022-eval": ("2022",),
    "dcase2023-eval": ("2023",),
    "dcase2024-eval": ("2023",),
}
_PAPER = "Baptista and Antunes"
_FASD13 = (
    "Hoffman et al. 2025 (arXiv:2503.00296) give the plain mean of the subsets' F, on the average of each "
    "recording's channels. They take the five shots by end time, where this board takes them by start time."
)
_RFCX = [
    ["System", "Figures", "Source"],
    ["ResNet-50, 5 s windows, SpecAugment", "mean AP 63, accuracy 91, P 77, R 78", _PAPER],
    ["ResNet-50, a window for each species", "mean AP 52", _PAPER],
    ["The contest's top five", "lwlrap 98.1, 97.8, 97.6, 97.1, 96.8", "Kaggle's private leaderboard"],
    ["ResNet-50 starter notebooks", "lwlrap 79 to 82", "Kaggle's public leaderboard"],
]


def published_section(edition: str) -> list[str]:
    """The markdown blocks on published figures for a real `edition`; none for any other data set."""
    if edition == "fasd13":
        return ["## Published figures", _FASD13]
    if edition == "rfcx":
        caveat = (
            "None is measured as this board is: the paper doesn't describe its split, "
            "and Kaggle scored test recordings whose labels are not public."
        )
        return ["## Published figures", caveat, markdown.table(_RFCX, range(3))]
    if edition not in _DCASE_YEARS:
        return []
    titles, *rows = csv.reader(files(__package__).joinpath("published.csv").read_text("utf-8").splitlines())
    caveat = (
        "These are official F in percent, as their authors give them: see the Official F column above. "
        "Some rows chose their threshold on the validation labels."
    )
    chosen = [row for row in rows if row[0] in _DCASE_YEARS[edition]]
    return ["## Published figures", caveat, markdown.table([titles, *chosen], (0, 1, 4))]
