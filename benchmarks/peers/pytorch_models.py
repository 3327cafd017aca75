"""The workloads' models. Every contender starts from the weights that these are given."""

from itertools import pairwise

import torch
from protocol import MLP_WIDTHS, SEQUENCE_LENGTH, VOCABULARY
from torch import Tensor, nn


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 128)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(128, 4, 512, dropout=0, batch_first=True) for _ in range(4)
        )
        self.head = nn.Linear(128, VOCABULARY)
        self.mask = nn.Transformer.generate_square_subsequent_mask(SEQUENCE_LENGTH)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.mask, is_causal=True)
        return self.head(x).flatten(0, 1)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 256)
        self.lstm = nn.LSTM(256, 256, batch_first=True)
        self.head = nn.Linear(256, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.lstm(self.embedding(tokens))[0]).flatten(0, 1)


def mlp(widths: list[int]) -> nn.Module:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(nn.Flatten(), *layers[:-1])


def make_model(workload: str) -> nn.Module:
    if workload in MLP_WIDTHS:
        return mlp(MLP_WIDTHS[workload])
    if workload != "cnn":
        return Transformer() if workload == "transformer" else Recurrent()
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 10)),
    ).to(memory_format=torch.channels_last)
