"""callmark: the benchmark harness for bioacoustic challenges.

Names load on first use, so that the command line starts without NumPy, pandas or JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callmark.annotations.reading import read_annotations as read_annotations
    from callmark.audio import Audio as Audio
    from callmark.authoring.checking import check as check
    from callmark.authoring.starting import new as new
    from callmark.benchmark import Benchmark as Benchmark
    from callmark.benchmark import run as run
    from callmark.comparing import compare as compare
    from callmark.contract import Classifier as Classifier
    from callmark.contract import Detector as Detector
    from callmark.contract import System as System
    from callmark.datasets.loading import load_dataset as load_dataset
    from callmark.demo import demo_folder as demo_folder
    from callmark.demo.dcase import generate_dcase as generate_dcase
    from callmark.demo.rendering import generate_audio as generate_audio
    from callmark.demo.rfcx import generate_rfcx as generate_rfcx
    from callmark.demo.sparse import generate_sparse as generate_sparse
    from callmark.detecting.search import detect as detect
    from callmark.downloads.fetching import fetch as fetch
    from callmark.downloads.manifest import verify as verify
    from callmark.errors import InputError as InputError
    from callmark.errors import NotRunError as NotRunError
    from callmark.files import cache_folder as cache_folder
    from callmark.files import digest_of as digest_of
    from callmark.files import file_digest as file_digest
    from callmark.files import whole_file as whole_file
    from callmark.inspecting.inspection import inspect as inspect
    from callmark.registry import list_systems as list_systems
    from callmark.reports.table import leaderboard as leaderboard
    from callmark.reports.writing import report as report
    from callmark.results.reading import open_results as open_results
    from callmark.scoring.files import score as score
    from callmark.submitting import add as add
    from callmark.tasks import Events as Events
    from callmark.tasks import LabelledRow as LabelledRow
    from callmark.tasks import Row as Row
    from callmark.tasks import Shots as Shots
    from callmark.tasks import Spans as Spans
    from callmark.tasks import TrainingRecording as TrainingRecording
    from callmark.tasks import Weights as Weights
    from callmark.tasks import spans_between as spans_between

_NAMES_BY_MODULE = {
    "annotations.reading": "read_annotations",
    "audio": "Audio",
    "authoring.checking": "check",
    "authoring.starting": "new",
    "benchmark": "Benchmark run",
    "comparing": "compare",
    "contract": "Classifier Detector System",
    "datasets.loading": "load_dataset",
    "demo": "demo_folder",
    "demo.dcase": "generate_dcase",
    "demo.rendering": "generate_audio",
    "demo.rfcx": "generate_rfcx",
    "demo.sparse": "generate_sparse",
    "detecting.search": "detect",
    "downloads.fetching": "fetch",
    "downloads.manifest": "verify",
    "errors": "InputError NotRunError",
    "files": "cache_folder digest_of file_digest whole_file",
    "inspecting.inspection": "inspect",
    "registry": "list_systems",
    "reports.table": "leaderboard",
    "reports.writing": "report",
    "results.reading": "open_results",
    "scoring.files": "score",
    "submitting": "add",
    "tasks": "Events LabelledRow Row Shots Spans TrainingRecording Weights spans_between",
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULE_BY_NAME)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'callmark' has no attribute {name!r}")
        return getattr(import_module(f"callmark.{_MODULE_BY_NAME[name]}"), name)

    def __dir__():
        return __all__
