"""Models for tests that export. They run in the capture environment."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.norm = nn.GroupNorm(2, 8)
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        return self.head(self.norm(self.stem(x).relu()).mean((2, 3)))


class Awkward(nn.Module):
    """Takes every kind of input, and loops, so that it logs far more than its instructions suggest."""

    def forward(self, image, count, factor, flag, half, rows, single):
        looped = torch.ops.higher_order.map_impl(lambda row: [(row.repeat(64) * 2).sum()], [rows], [])[0]
        return image + image, half.float(), looped * count + factor, single * 2


class Positioned(nn.Linear):
    """Works out its indices, as transformers' masks do."""

    def forward(self, x):
        return super().forward(x[torch.arange(2) * 2 + 1])


def build():
    return Net(), (torch.randn(1, 3, 16, 16),)


def awkward():
    image = torch.arange(24.0).reshape(1, 2, 3, 4).to(memory_format=torch.channels_last)
    half = torch.tensor([1.5, -3.0]).bfloat16()
    return Awkward(), (image, 3, 0.5, True, half, torch.ones(40, 16), torch.tensor(2.0))


def dynamic():
    return nn.Linear(8, 4), {"input": torch.randn(5, 8)}, {"input": {0: torch.export.Dim("rows", max=32)}}


def positioned():
    return Positioned(8, 4), (torch.randn(5, 8),)
