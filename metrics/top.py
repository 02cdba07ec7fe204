"""Which rows of a leaderboard could be the best, and which of those to show as Top (docs/intervals.md)."""

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.paired_tests import PAIR_LEVEL
from callmark.metrics.spans import Flags, Floats

_LEAST_SHARE_OF_HIGHEST = 2 / 3


def could_be_best(p_values: Floats) -> Flags:
    """Rule out each row that trails by more than luck explains, allowing for the number of rows.

    The luckiest of many equal rows beats some of the others. So a row's p-values are corrected for the
    number of contenders, which are the rows that none beats. Clearly worse rows then change nothing.

    Args:
        p_values: Rows by rows: the one-sided p-value of the column's lead over the row.

    Returns:
        One boolean a row: False if it is ruled out.
    """
    smallest = p_values.min(axis=1)
    is_contender = smallest >= PAIR_LEVEL
    contenders = int(is_contender.sum())
    # Simes's test: one contender far ahead is enough, and so are all contenders just clearly ahead.
    simes = np.sort(p_values[:, is_contender], axis=1) * (contenders / np.arange(1, contenders + 1))
    # Beating is not transitive, so a row that is no contender may be the one with the clearest lead.
    bonferroni = smallest * contenders
    return np.asarray(np.minimum(simes.min(axis=1), bonferroni) >= PAIR_LEVEL)


def far_behind(headlines: ArrayLike) -> Flags:
    """Which rows score too low to be shown as Top, even if the data are too few to rule them out.

    Args:
        headlines: The headline of each row of a leaderboard, from 0 to 1.

    Returns:
        One boolean a row: True if its headline is under two thirds of the highest.

    Example:
        >>> far_behind([0.6, 0.5, 0.0]).tolist()
        [False, False, True]
    """
    scores = np.asarray(headlines, dtype=np.float64)
    return np.asarray(scores < _LEAST_SHARE_OF_HIGHEST * scores.max(initial=0.0))
