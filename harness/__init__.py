"""callmark: the benchmark harness for bioacoustic challenges.

Names load on first use, so that the command line starts without NumPy, pandas or JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callmark.audio import Audio as Audio
    from callmark.contract import Classifier as Classifier
    from callmark.contract import Detector as Detector
    from callmark.contract import System as System
    from callmark.errors import InputError as InputError
    from callmark.errors import NotRunError as NotRunError
    from callmark.files import cache_folder as cache_folder
    from callmark.files import digest_of as digest_of
    from callmark.files import file_digest as file_digest
    from callmark.files import whole_file as whole_file
    from callmark.tasks import Events as Events
    from callmark.tasks import LabelledRow as LabelledRow
    from callmark.tasks import Row as Row
    from callmark.tasks import Shots as Shots
    from callmark.tasks import Spans as Spans
    from callmark.tasks import TrainingRecording as TrainingRecording
    from callmark.tasks import Weights as Weights
    from callmark.tasks import spans_between as spans_between

_NAMES_BY_MODULE = {
    "audio": ["Audio"],
    "contract": ["Classifier", "Detector", "System"],
    "errors": ["InputError", "NotRunError"],
    "files": ["cache_folder", "digest_of", "file_digest", "whole_file"],
    "tasks": [
        "Events",
        "LabelledRow",
        "Row",
        "Shots",
        "Spans",
        "TrainingRecording",
        "Weights",
        "spans_between",
    ],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'callmark' has no attribute {name!r}")
        return getattr(import_module(f"callmark.{_MODULE_BY_NAME[name]}"), name)

    def __dir__():
        return __all__
