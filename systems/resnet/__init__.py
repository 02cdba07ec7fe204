"""Baptista and Antunes' transfer learning from ImageNet. JAX loads only when a unit of work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from numpy.typing import ArrayLike
from pydantic import Field

from callmark import Audio, Classifier, Detector, Events, LabelledRow, Row, Shots


class ResNet(Detector, Classifier):
    """A frozen ImageNet ResNet on mel images, with a small head for each call (Baptista and Antunes).

    backbone: "resnet50" or "resnet18".
    checkpoint: a local safetensors file in timm's layout, in place of the Hugging Face hub's.
    augmentation: copies added to the training set: "wave" (noise, shift, gain), "spec" (SpecAugment), both.
    hidden_units, dropout: the head's dense layer, and the share of it that is dropped in training.
    epochs, batch_size, learning_rate: Adam's run. An epoch is every positive, and as many negatives.

    Classification only:
    window: seconds in an image, or "species" for each species' mean call plus a second.
    band: the mel range covers the boxes of "all" species, or those of each "species".
    pooling: how the feature map becomes a vector.
    trainable_stages: how many of the backbone's last stages train with each head.
    negatives: "fresh" ones in each epoch, or one "fixed" draw.
    augment_negatives: false augments only the positives.
    song_types: train on "all", or only on each species' "main" (commonest) one.
    slide: the hop over a whole recording, as a share of the window.

    Detection only:
    detection_stage: the stage whose feature map is read, a column for each window.
    columns_per_shot: how many columns the median shot spans.
    threshold: the probability over which a column is part of a call.
    event_threshold: the mean probability that an event needs. Weaker ones remain as candidates.
    """

    outside_data = "ImageNet"
    presets = {  # noqa: RUF012
        "paper": {
            "augmentation": "spec",
            "augment_negatives": False,
            "negatives": "fixed",
            "song_types": "main",
        }
    }

    backbone: Literal["resnet50", "resnet18"] = "resnet50"
    checkpoint: Path | None = None
    augmentation: Literal["none", "wave", "spec", "both"] = "none"
    hidden_units: Annotated[int, Field(gt=0, le=8192)] = 512
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    epochs: Annotated[int, Field(gt=0, le=10_000)] = 30
    batch_size: Annotated[int, Field(ge=2, le=4096, multiple_of=2)] = 32
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-4

    window: Annotated[float, Field(ge=0.01, le=60)] | Literal["species"] = 5.0
    band: Literal["all", "species"] = "all"
    pooling: Literal["average", "max"] = "average"
    trainable_stages: Annotated[int, Field(ge=0, le=4)] = 0
    negatives: Literal["fresh", "fixed"] = "fresh"
    augment_negatives: bool = True
    song_types: Literal["all", "main"] = "all"
    slide: Annotated[float, Field(ge=0.125, le=1)] = 0.5

    detection_stage: Annotated[int, Field(ge=1, le=4)] = 2
    columns_per_shot: Annotated[float, Field(ge=1, le=32)] = 5.0
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    event_threshold: Annotated[float, Field(ge=0, lt=1)] = 0.75

    def prepare(self) -> None:
        from callmark.systems.resnet.checkpoint import checkpoint_path

        checkpoint_path(self.backbone, self.checkpoint)

    def learn(self, shots: Shots, seed: int) -> None:
        from callmark.systems.resnet.detection import CallModel

        self._call = CallModel(self, shots, seed)

    def detect(self, audio: Audio, start: float) -> Events:
        return self._call.detect(audio, start)

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        from callmark.systems.resnet.classification import SpeciesModels

        self._species = SpeciesModels(self, rows, seed)

    def score(self, rows: Sequence[Row]) -> ArrayLike:
        return self._species.score(rows)

    def score_recording(self, audio: Audio, species: Sequence[str]) -> ArrayLike:
        return self._species.score_recording(audio, species)
