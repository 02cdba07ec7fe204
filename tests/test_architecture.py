"""The import rules of docs/architecture.md."""

import ast
import subprocess
import sys

import pytest
from support.runs import REPOSITORY, detection_set

import callmark

HEAVY = {"jax", "librosa", "matplotlib", "sklearn", "torch"}
# Each part of the harness may import only those before it.
FLOW = [
    "errors files tables",
    "audio audio_files tasks settings contract",
    "downloads datasets annotations demo",
    "results",
    "registry outside fingerprint",
    "running",
    "entrants sweeps",
    "planning",
    "scoring reports comparing inspecting",
    "benchmark tally submitting detecting authoring",
    "cli __init__ __main__",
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
    def is_allowed(file, name):
        public = {f"callmark.{one}" for one in callmark.__all__}
        shared = ("callmark.metrics", "callmark.systems.parts", f"callmark.systems.{file.parts[1]}")
        return not name.startswith("callmark.") or name in public or name.startswith(shared)

    assert [(file, name) for file, name in imports("systems") if not is_allowed(file, name)] == []


def test_the_harness_flows_one_way_and_names_no_system():
    rank = {part: index for index, parts in enumerate(FLOW) for part in parts.split()} | {"metrics": -1}
    backwards = [
        (str(file), name)
        for file, name in imports("harness")
        if name.startswith("callmark.")
        and rank.get(name.split(".")[1], len(FLOW)) > rank[file.parts[1].removesuffix(".py")]
    ]
    assert backwards == []


def modules_loaded_by(*arguments):
    code = "import sys, callmark.cli as c; c.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return set(output.splitlines()[-1].split())


@pytest.mark.parametrize(("command", "banned"), [("--help", HEAVY | {"numpy"}), ("systems", HEAVY)])
def test_light_commands_load_nothing_heavy(command, banned):
    assert not modules_loaded_by(command) & banned


def test_scoring_and_a_repeated_run_load_nothing_heavy(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    (run,) = callmark.run(data, "template", out=tmp_path).runs
    assert not modules_loaded_by("score", run.folder / "predictions.csv", data) & HEAVY
    assert not modules_loaded_by("run", data, "-s", "template", "--out", tmp_path) & HEAVY
