"""The plan for whatever a user names as DATA."""

from pathlib import Path

from callmark.datasets.loading import load_dataset
from callmark.datasets.model import DetectionSet
from callmark.planning.classification import ClassificationPlan
from callmark.planning.detection import DetectionPlan
from callmark.planning.plan import Plan
from callmark.planning.setup import Setup


def plan_for(data: str | Path, setup: Setup, audio_required: bool = True) -> Plan:
    dataset = load_dataset(data, audio_required=audio_required)
    if isinstance(dataset, DetectionSet):
        return DetectionPlan(dataset, data, setup)
    return ClassificationPlan(dataset, data, setup)
