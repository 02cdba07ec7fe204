import pytest
from support.stored import add_detector, detection_results

import callmark
from callmark.comparing import compare
from callmark.inspecting.inspection import inspect


@pytest.fixture(scope="module", params=[1, 6, 60])
def stored(request, tmp_path_factory):
    results = tmp_path_factory.mktemp("reports") / "results"
    folder = detection_results(results, [(name, request.param) for name in "ABC"])
    for index in range(5):
        add_detector(folder, f"system{index}", 0.5 + index / 10, draw=index, with_scores=True)
    return results, f"5 systems, {3 * request.param} recordings"


def test_report(measure, stored):
    results, size = stored
    measure("report", size, lambda: callmark.report(results), slow=True)


def test_report_without_a_change(measure, stored):
    results, size = stored
    callmark.report(results)
    measure("report, nothing changed", size, lambda: callmark.report(results))


def test_compare(measure, stored):
    results, size = stored
    measure("compare", size, lambda: compare("system0", "system4", results))


def test_inspect(measure, stored):
    results, size = stored
    measure("inspect, no pictures", size, lambda: inspect("system0", results, pictures=0))
