"""ResNet-18 and ResNet-50 (v1.5) in plain PyTorch: the reference for `resnet`'s backbone, and its peer."""

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


class Backbone:
    """From grey images in 0..1 to pooled features. It is channels-last, with batch norm folded in."""

    def __init__(self, checkpoint):
        self.tensors, self.folded = load_file(checkpoint), {}

    def convolve(self, maps, convolution, norm, stride=1):
        if convolution not in self.folded:
            parts = [
                self.tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            ]
            kernel, bias = nn.utils.fuse_conv_bn_weights(
                self.tensors[f"{convolution}.weight"], None, *parts[:2], 1e-5, *parts[2:]
            )
            self.folded[convolution] = kernel.contiguous(memory_format=torch.channels_last), bias
        kernel, bias = self.folded[convolution]
        return functional.conv2d(maps, kernel, bias, stride, kernel.shape[-1] // 2)

    def block(self, maps, name, stride):
        if f"{name}.conv3.weight" in self.tensors:
            change = self.convolve(maps, f"{name}.conv1", f"{name}.bn1").relu_()
            change = self.convolve(change, f"{name}.conv2", f"{name}.bn2", stride).relu_()
            change = self.convolve(change, f"{name}.conv3", f"{name}.bn3")
        else:
            change = self.convolve(maps, f"{name}.conv1", f"{name}.bn1", stride).relu_()
            change = self.convolve(change, f"{name}.conv2", f"{name}.bn2")
        if f"{name}.downsample.0.weight" in self.tensors:
            maps = self.convolve(maps, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return change.add_(maps).relu_()

    @torch.no_grad()
    def __call__(self, images):
        colours = ((torch.tensor(images)[:, None] - MEAN) / DEVIATION).contiguous(
            memory_format=torch.channels_last
        )
        maps = functional.max_pool2d(self.convolve(colours, "conv1", "bn1", 2).relu_(), 3, 2, 1)
        for stage in range(1, 5):
            for index in range(6):
                if f"layer{stage}.{index}.conv1.weight" in self.tensors:
                    maps = self.block(maps, f"layer{stage}.{index}", 2 if stage > 1 and not index else 1)
        return maps.mean(dim=(2, 3))


def train_as_the_paper_does(backbone, images, present, epochs, batch_size=32):
    """One species' model. Every image goes through the frozen backbone again in every epoch."""
    head = nn.Sequential(
        nn.Linear(2048, 512), nn.ReLU(), nn.BatchNorm1d(512), nn.Dropout(0.5), nn.Linear(512, 1)
    )
    optimiser = torch.optim.Adam(head.parameters(), 1e-4, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(batch_size):
            # A few images at a time stay in the processor's cache.
            features = torch.cat([backbone(images[part.numpy()]) for part in batch.split(4)])
            labels = torch.tensor(present[batch.numpy()], dtype=torch.float32)
            optimiser.zero_grad()
            functional.binary_cross_entropy_with_logits(head(features)[:, 0], labels).backward()
            optimiser.step()
    return head
