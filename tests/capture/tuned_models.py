"""A model for the test that tunes. It runs in the capture environment."""

import torch
from torch import nn


class Outlier(nn.Module):
    """One input feature is a thousand times the others, and `second` ignores it. Scaled to 8 bits along with
    that one, the others are lost: only that layer has to stay in float."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(1000, 256)
        self.first = nn.Linear(256, 1024)
        self.second = nn.Linear(8, 16, bias=False)
        self.head = nn.Linear(1024, 16)
        self.second.weight.data[:, 0] = 0

    def forward(self, ids, features):
        assert features.dtype == torch.float32, "no halves here"
        x = self.words(ids)[:, None]
        x = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)[:, 0]
        return self.head(self.first(x).relu()) - self.second(features)


def outlier():
    return Outlier(), {"ids": torch.randint(1000, (1, 64)), "features": torch.randn(1, 64, 8)}
