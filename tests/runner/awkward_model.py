"""Takes scalars, integers and a channels-last picture at less than its largest size."""

import torch


class Awkward(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.table = torch.nn.Conv2d(3, 4, 3), torch.nn.Embedding(9, 4)

    def forward(self, picture, ids, scale, shift, negates):
        rows = self.table(ids) * scale + shift
        return self.conv(picture), -rows if negates else rows, ids + 1


def build():
    picture = torch.randn(1, 3, 6, 5).to(memory_format=torch.channels_last)
    shapes = (None, {0: torch.export.Dim("ids", max=8)}, None, None, None)
    return Awkward(), (picture, torch.tensor([3, 1, 8]), 0.5, 2, True), shapes
