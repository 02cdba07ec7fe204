"""The import rules of docs/architecture.md."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.metadata import entry_points

import pytest
from support.runs import REPOSITORY, detection_set

import callmark

HEAVY = {"jax", "librosa", "matplotlib", "sklearn", "torch"}
# Each room of the harness may import only those before it.
ROOMS = [
    "contract",
    "formats",
    "data",
    "plugins",
    "runner",
    "results",
    "tracks",
    "reports",
    "commands",
    "cli",
]


def imports(folder):
    """Each file, with every dotted name that it imports."""
    files = sorted((REPOSITORY / folder).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.relative_to(REPOSITORY), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file.relative_to(REPOSITORY), f"{node.module}.{one.name}") for one in node.names)


def test_metrics_use_only_arrays():
    allowed = (
        "callmark.metrics",
        "numpy",
        "scipy",
        "collections",
        "dataclasses",
        "functools",
        "itertools",
        "math",
        "typing",
        "statistics",
    )
    assert [(file, name) for file, name in imports("metrics") if not name.startswith(allowed)] == []


def test_built_in_systems_use_only_what_an_outsiders_can():
    public = {f"callmark.{one}" for one in callmark.__all__}
    public |= {point.value.replace(":", ".") for point in entry_points(group="callmark.systems")}

    def is_allowed(file, name):
        shared = ("callmark.metrics", "callmark.systems.parts", f"callmark.systems.{file.parts[1]}")
        return not name.startswith("callmark.") or name in public or name.startswith(shared)

    assert [(file, name) for file, name in imports("systems") if not is_allowed(file, name)] == []


def test_the_harness_is_ten_rooms():
    names = {
        path.name for path in (REPOSITORY / "harness").iterdir() if not path.name.startswith(("_", "py."))
    }
    assert names == set(ROOMS)


def test_a_room_imports_only_those_above_it_and_no_system():
    rank = {room: index for index, room in enumerate(["metrics", *ROOMS])}
    backwards = [
        (str(file), name)
        for file, name in imports("harness")
        if name.startswith("callmark.")
        and rank.get(name.split(".")[1], len(rank)) > rank.get(file.parts[1], len(rank))
    ]
    assert backwards == []


def module_of(file):
    parts = [part for part in file.with_suffix("").parts if part not in ("harness", "__init__")]
    return ".".join(["callmark", *parts])


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for type checkers count too."""
    folders = ("harness", "metrics", "systems")
    modules = {
        module_of(file.relative_to(REPOSITORY))
        for top in folders
        for file in (REPOSITORY / top).rglob("*.py")
    }
    graph = defaultdict(set)
    for file, name in (pair for top in folders for pair in imports(top)):
        imported = name if name in modules else name.rpartition(".")[0]
        if imported in modules - {module_of(file)}:
            graph[module_of(file)].add(imported)
    assert len(list(TopologicalSorter(graph).static_order())) > 100


def modules_loaded_by(*arguments):
    code = "import sys, callmark.cli as c; c.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return set(output.splitlines()[-1].split())


@pytest.mark.parametrize(("command", "banned"), [("--help", HEAVY | {"numpy"}), ("systems", HEAVY | {"av"})])
def test_light_commands_load_nothing_heavy(command, banned):
    assert not modules_loaded_by(command) & banned


def test_scoring_and_a_repeated_run_load_nothing_heavy(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    (run,) = callmark.run(data, "template", out=tmp_path).runs
    assert not modules_loaded_by("score", run.folder / "predictions.csv", data) & HEAVY
    assert not modules_loaded_by("run", data, "-s", "template", "--out", tmp_path) & HEAVY
