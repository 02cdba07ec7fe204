"""The prototypical network (Snell et al. 2017). JAX loads only when a unit of work starts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from callmark import (
    Audio,
    Classifier,
    Detector,
    Events,
    LabelledRow,
    NotRunError,
    Row,
    Shots,
    TrainingRecording,
    Weights,
)

if TYPE_CHECKING:
    from callmark.systems.protonet.episodes import Material
    from callmark.systems.protonet.patches import Encode


class ProtoNet(Detector, Classifier):
    """A prototypical network on PCEN mel patches, trained in episodes (the organisers' second baseline).

    design: "scaled" fits the front end to each call; "2022" is the organisers' front end and encoder.
    epochs: 0 leaves the encoder untrained, and needs no training set.
    episodes, row_episodes: the length of an epoch, on a training set and on a classification fold.
    ways: the classes in an episode.
    examples: the support strips of each class in an episode; there are as many query strips.
    learning_rate, halve_every: Adam's rate, and the epochs after which it halves.
    held_out: the share of each class that picks the best epoch. With 0, the last is kept.

    Detection only:
    negative_prototypes: clusters of the gaps ("scaled"), or rounds of random patches ("2022").
    threshold: the probability over which a patch is part of a call.
    shortest_event: shorter events are dropped; a share of the shortest shot.
    weakest_event: the peak that an event needs ("scaled"); a share of the weakest shot's, in log-odds.
    """

    presets = {  # noqa: RUF012
        "baseline-2022": {
            "design": "2022",
            "epochs": 50,
            "episodes": 500,
            "row_episodes": 500,
            "ways": 5,
            "examples": 5,
            "learning_rate": 1e-4,
            "halve_every": 10,
            "held_out": 0.25,
            "negative_prototypes": 10,
            "threshold": 0.45,
            "shortest_event": 0.6,
        },
        "untrained": {"epochs": 0},
    }

    design: Literal["scaled", "2022"] = "scaled"
    epochs: Annotated[int, Field(ge=0, le=10_000)] = 4
    episodes: Annotated[int, Field(gt=0, le=1_000_000)] = 300
    row_episodes: Annotated[int, Field(gt=0, le=1_000_000)] = 75
    ways: Annotated[int, Field(gt=0, le=64)] = 4
    examples: Annotated[int, Field(gt=0, le=64)] = 2
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    halve_every: Annotated[int, Field(gt=0)] = 1
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.0

    negative_prototypes: Annotated[int, Field(gt=0, le=256)] = 8
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    shortest_event: Annotated[float, Field(ge=0)] = 0.5
    weakest_event: Annotated[float, Field(ge=0, le=1)] = 0.5

    def trained_on(self, material: "Material", episodes: int, rng: np.random.Generator) -> Weights:
        """With `encoder`, all that touches the network: override both to try another on both tracks."""
        from callmark.systems.protonet.learning import trained_weights

        return trained_weights(self, material, episodes, rng)

    def encoder(self, weights: Weights) -> "Encode":
        from callmark.systems.parts.inference import Compiled
        from callmark.systems.protonet.encoders import encoder_with

        return Compiled(encoder_with(self.design, weights))

    def train(self, recordings: Sequence[TrainingRecording], seed: int) -> Weights:
        if self.epochs and not any(len(calls) for one in recordings for calls in one.calls.values()):
            raise NotRunError(
                "It needs a training set with labelled calls, and this data has none. "
                "Name one with --train FOLDER, or run protonet:untrained."
            )
        from callmark.systems.protonet import baseline, scaled

        design, rng = scaled if self.design == "scaled" else baseline, np.random.default_rng(seed)
        material = design.training_material(recordings if self.epochs else [], rng)
        return self.trained_on(material, self.episodes, rng)

    def learn(self, shots: Shots, seed: int) -> None:
        from callmark.systems.protonet import baseline, scaled

        model = scaled.CallModel if self.design == "scaled" else baseline.CallModel
        self._call = model(self, self.encoder(self.weights), shots, np.random.default_rng(seed))

    def detect(self, audio: Audio, start: float) -> Events:
        events = self._call.detect(audio, start)
        return replace(events, times=events.times.clip(0, audio.duration))

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        from callmark.systems.protonet.classification import SpeciesModels

        self._species = SpeciesModels(self, rows, seed)

    def score(self, rows: Sequence[Row]) -> ArrayLike:
        return self._species.score(rows)

    def score_recording(self, audio: Audio, species: Sequence[str]) -> ArrayLike:
        return self._species.score_recording(audio, species)
