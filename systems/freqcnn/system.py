"""The `freqcnn` system: its settings, and one recipe that serves both tracks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from callmark import Audio, Classifier, Detector, Events, LabelledRow, Row, Shots

if TYPE_CHECKING:
    from callmark.systems.freqcnn.classifier import SpeciesNetworks
    from callmark.systems.freqcnn.detector import CallFinder
    from callmark.systems.freqcnn.geometry import Geometry
    from callmark.systems.freqcnn.model import Model


class FreqCNN(Detector, Classifier):
    """Hertkorn's small CNN, which keeps frequency position and learns from the shots alone.

    n_fft: samples in the FFT window, at the native rate.
    fft_seconds: the FFT window in seconds instead, if set.
    hop_share: the hop, as a share of the FFT window.
    scaling: how magnitudes in units of the noise floor reach the network.
    shot_frames: STFT frames are averaged so that the median shot spans about this many; none for never.
    row_frames: the same for a species' median confirmed box.
    shortest_window: the fewest frames in a window, which has 10, 22, 46, 94, ... to suit the shortest shot.
    longest_window: the most frames in a window. It wins where the two limits conflict.
    windows_per_stretch: the most training windows that an epoch takes from one shot, gap or box.
    call_share: strips that hold a call are repeated until they are this share of an epoch.
    always_pool_frequency: pool 2x2 in the added blocks too.
    activation: that of the two hidden dense layers.
    dropout: the share of features dropped before the dense layers.
    learning_rate: Nadam's.
    settling_share: the share of a round's epochs, at its end, that run at a fifth of that rate.
    epochs: the epochs in a round of training.
    loss_limit: another round follows while the last epoch's loss is above this.
    most_rounds: the cap on rounds.
    stride: frames between the windows of a prediction.
    threshold: the probability above which a window is part of an event.
    stitch_share: events at most this share of the mean shot apart are joined.
    shortest_share: events under this share of the mean shot are dropped.
    """

    n_fft: Annotated[int, Field(ge=32, le=65_536)] = 256
    fft_seconds: Annotated[float, Field(gt=0, le=0.25)] | None = None
    hop_share: Annotated[float, Field(ge=1 / 32, le=1)] = 0.5
    scaling: Literal["asinh", "linear"] = "asinh"
    shot_frames: Annotated[int, Field(ge=10)] | None = 100
    row_frames: Annotated[int, Field(ge=10)] | None = 12
    shortest_window: Annotated[int, Field(ge=10)] = 10
    longest_window: Annotated[int, Field(ge=10, le=1000)] = 50
    windows_per_stretch: Annotated[int, Field(ge=128)] = 1000
    call_share: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    always_pool_frequency: bool = False
    activation: Literal["elu", "relu", "linear"] = "elu"
    dropout: Annotated[float, Field(ge=0, le=0.95)] = 0.5
    learning_rate: Annotated[float, Field(gt=0, le=0.1)] = 0.001
    settling_share: Annotated[float, Field(ge=0, le=1)] = 0.2
    epochs: Annotated[int, Field(gt=0)] = 10
    loss_limit: Annotated[float, Field(ge=0)] = 0.1
    most_rounds: Annotated[int, Field(gt=0)] = 3
    stride: Annotated[int, Field(ge=1, le=2)] = 2
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    stitch_share: Annotated[float, Field(ge=0)] = 0.15
    shortest_share: Annotated[float, Field(ge=0)] = 0.25

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "1": {},
        "2": {"n_fft": 512},
        "3": {"shortest_share": 0.5},
        "4": {"n_fft": 512, "epochs": 5, "shortest_share": 0.5},
        "long-fft": {"fft_seconds": 0.1, "stride": 1},
        "pool-2x2": {"always_pool_frequency": True},
    }

    _finder: "CallFinder"
    _networks: "SpeciesNetworks"

    def new_model(self, geometry: "Geometry", rng: np.random.Generator) -> "Model":
        """An untrained network. Override this to put another one through the same recipe."""
        from callmark.systems.freqcnn.model import Model

        return Model(geometry, self.activation, self.dropout, rng)

    def learn(self, shots: Shots, seed: int) -> None:
        from callmark.systems.freqcnn.detector import CallFinder

        self._finder = CallFinder(self, shots, seed)

    def detect(self, audio: Audio, start: float) -> Events:
        return self._finder.events(audio, start)

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        from callmark.systems.freqcnn.classifier import SpeciesNetworks

        self._networks = SpeciesNetworks(self, rows, seed)

    def score(self, rows: Sequence[Row]) -> NDArray[np.float64]:
        return np.array([self._networks.row_score(row) for row in rows])

    def score_recording(self, audio: Audio, species: Sequence[str]) -> NDArray[np.float64]:
        return np.array(self._networks.recording_scores(audio, species))
