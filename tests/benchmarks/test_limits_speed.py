"""Input at and past the stated limits, with a gigabyte of memory."""

import pytest
from support.limits import AT_A_LIMIT, PAST_A_LIMIT, capped

CASES = [("At a limit", size, make, 0) for size, make in AT_A_LIMIT.items()]
CASES += [("Refused", size, make, 1) for size, (make, _) in PAST_A_LIMIT.items()]


@pytest.mark.parametrize(("verdict", "size", "make", "status"), CASES, ids=[case[1] for case in CASES])
def test_the_limits(measure, tmp_path, verdict, size, make, status):
    arguments = make(tmp_path)
    result = measure(f"{verdict}: {size}", "", lambda: capped(*arguments, cwd=tmp_path))
    assert result.returncode == status
