"""A small image classifier: the model behind `etstudio --demo`."""

import torch
from torch import nn


class Stem(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, width, 3, stride=2, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.norm(self.conv(image)))


class Block(nn.Module):
    """An inverted residual, as in MobileNetV2."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(width, 2 * width, 1)
        self.depthwise = nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width)
        self.project = nn.Conv2d(2 * width, width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        wide = torch.relu(self.expand(x))
        wide = torch.relu(self.depthwise(wide))
        return x + self.project(wide)


class Downsample(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # XNNPACK has no group norm, so this one runs on the CPU and splits the partition.
        # A batch norm after the convolution would be folded into it at no cost.
        self.norm = nn.GroupNorm(4, width)
        self.conv = nn.Conv2d(width, 2 * width, 2, stride=2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.norm(x)
        return self.conv(x)


class Head(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.classify = nn.Linear(width, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pooled = x.mean((2, 3), keepdim=True).flatten(1)
        return self.classify(self.norm(pooled)).softmax(-1)


class Classifier(nn.Module):
    def __init__(self, width: int = 16, classes: int = 10) -> None:
        super().__init__()
        self.stem = Stem(width)
        self.early = Block(width)
        self.downsample = Downsample(width)
        self.late = nn.Sequential(Block(2 * width), Block(2 * width))
        self.head = Head(2 * width, classes)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = self.early(self.stem(image))
        x = self.late(self.downsample(x))
        return self.head(x)


def build() -> tuple[nn.Module, tuple[torch.Tensor]]:
    return Classifier().eval(), (torch.randn(1, 3, 128, 128),)
