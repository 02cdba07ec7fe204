"""The peer of `freqcnn`: the same recipe with the network and its loop in plain PyTorch.

    callmark run DATA -s freqcnn -s tests/benchmarks/peers/torch_freqcnn.py

It shares the front end, each epoch's choice of windows, the settings and the decoding. It convolves every
window on its own, in channels-last batches, and shuffles single windows as a DataLoader would.
"""

import numpy as np
import torch
from torch import nn

from callmark.systems import freqcnn
from callmark.systems.freqcnn.sampling import BATCH_WINDOWS, STRIP_STRIDE
from callmark.systems.parts.shot_labels import UNLABELLED

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "linear": nn.Identity}
PREDICTION_BATCH = 32


def network_for(geometry, activation, dropout):
    layers, channels = [], 1
    for block in geometry.blocks:
        pool = nn.MaxPool2d((2, 2 if block.pools_frequency else 1))
        layers += [nn.Conv2d(channels, block.channels, 3), pool, nn.ReLU(inplace=True)]
        channels = block.channels
    hidden = ACTIVATIONS[activation]
    layers += [nn.Flatten(), nn.Dropout(dropout), nn.Linear(geometry.features, 10), hidden()]
    layers += [nn.Linear(10, 10), hidden(), nn.Linear(10, 1), nn.Flatten(0)]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class TorchModel:
    def __init__(self, geometry, activation, dropout, rng):
        torch.manual_seed(int(rng.integers(2**31)))
        self.window = geometry.window
        self.network = network_for(geometry, activation, dropout)
        self.optimiser = torch.optim.NAdam(self.network.parameters(), foreach=True)

    def windows(self, frames, stride):
        return torch.from_numpy(frames).unfold(0, self.window, stride).transpose(1, 2)

    def forward(self, windows):
        return self.network(windows.contiguous()[..., None].permute(0, 3, 1, 2))

    def epoch(self, strips, learning_rate):
        strips = list(strips)
        windows = [self.windows(strip.frames, STRIP_STRIDE) for strip in strips]
        labels = np.stack([strip.labels for strip in strips])
        used = np.argwhere(labels != UNLABELLED)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.network.train()
        total = 0.0
        for batch in torch.randperm(len(used)).split(BATCH_WINDOWS):
            picks = used[batch.numpy()]
            logits = self.forward(torch.stack([windows[strip][index] for strip, index in picks.tolist()]))
            targets = torch.from_numpy(labels[tuple(picks.T)]).float()
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            total += loss.item() * len(batch)
        return total / labels.size

    @torch.inference_mode()
    def logits(self, strip, stride):
        self.network.eval()
        batches = self.windows(strip, stride).split(PREDICTION_BATCH)
        return torch.cat([self.forward(batch) for batch in batches]).numpy()


class TorchFreqCNN(freqcnn.FreqCNN):
    """Hertkorn's CNN in plain PyTorch, window by window."""

    def new_model(self, geometry, rng):
        return TorchModel(geometry, self.activation, self.dropout, rng)
