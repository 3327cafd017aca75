"""PyTorch's results for tests/nn/porting_table.cpp."""

from functools import partial

import torch
from op_table import Table
from sequence_table import attention, bools, causal_mask, perturbed, run
from torch import Tensor, nn


def add_simple_layers(table: Table) -> None:
    spread = torch.tensor([-7.0, -2.5, -0.3, 0.4, 2.2, 3.5, 6.5])
    for kind in nn.ReLU6, nn.Hardswish, nn.Mish:
        table.layer(kind.__name__, kind(), spread)
    # PyTorch's own gradient uses an f32 sixth, also in f64.
    table.layer("Hardsigmoid", nn.ReLU6(), spread, call=lambda m, x: m(x + 3) / 6)
    table.layer("PReLU", nn.PReLU(), (5,))
    table.layer("PReLU channels", perturbed(nn.PReLU(3)), (2, 3, 2))
    table.layer("InstanceNorm1d", nn.InstanceNorm1d(2, eps=0.1), (2, 4))
    table.layer("InstanceNorm2d", perturbed(nn.InstanceNorm2d(3, affine=True)), (2, 3, 2, 2))
    table.layer(
        "functions in a Sequential",
        nn.Sequential(nn.Linear(2, 3), nn.SiLU(), nn.Softmax(1), nn.Linear(3, 2)),
        (2, 2),
    )


def add_rnn(table: Table) -> None:
    table.layer("RNN", nn.RNN(2, 3), (4, 2, 2), call=run)
    table.layer("RNN relu", nn.RNN(2, 3, nonlinearity="relu", bias=False), (3, 2), call=run)
    table.layer(
        "RNN deep",
        nn.RNN(1, 2, 2, batch_first=True, bidirectional=True),
        *(torch.tensor([2, 3, 1]), (3, 4, 1), (4, 3, 2)),
        call=lambda m, lengths, *inputs: run(m, *inputs, lengths=lengths),
    )


def rotary(x: Tensor, positions: Tensor, frequencies: Tensor, interleaved: bool = False) -> Tensor:
    """Each pair of features as a complex number, times a unit one."""
    angles = positions[..., None] * frequencies
    real, imaginary = (x[..., 0::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    rotated = torch.view_as_real(torch.complex(real, imaginary) * torch.exp(1j * angles))
    return (rotated if interleaved else rotated.transpose(-1, -2)).flatten(-2)


def add_attention_ops(table: Table) -> None:
    powers = 10000 ** -(torch.arange(0, 6, 2).double() / 6)
    table.op("rotary", partial(rotary, frequencies=powers), (2, 3, 6), torch.tensor([0, 1, 5000]))
    positions = torch.tensor([[[0, 1]], [[4, 5]]])
    table.op("rotary interleaved", partial(rotary, interleaved=True), (2, 2, 2, 4), positions, (2,))

    grouped = partial(attention, enable_gqa=True)
    qkv = (2, 4, 3, 2), (2, 2, 3, 2), (2, 2, 3, 1)
    table.op("grouped causal", partial(grouped, is_causal=True), *qkv)
    table.op("grouped mask for each head", grouped, *qkv, (4, 3, 3))
    table.op("grouped mask for each sample", grouped, *qkv, (2, 1, 1, 3))
    identity = torch.eye(3).double().expand(2, 2, 3, 3)
    table.op("grouped weights", lambda q, k: grouped(q, k, identity), *qkv[:2])
    table.op(
        "cache",
        lambda q, k, v, mask: grouped(q, k, v, mask.masked_fill(causal_mask(5), -torch.inf)),
        *((2, 5, 2), (1, 5, 2), (1, 5, 2), (5, 5)),
    )


def add_transformers(table: Table) -> None:
    padding = bools("001", "000")
    table.layer(
        "TransformerDecoderLayer",
        perturbed(nn.TransformerDecoderLayer(4, 2, 3, dropout=0)),
        *((2, 2, 4), (3, 2, 4), padding),
        call=lambda m, x, y, mask: m(x, y, causal_mask(2), memory_key_padding_mask=mask),
    )
    block = nn.TransformerEncoderLayer(4, 2, 2, dropout=0, batch_first=True)
    table.layer(
        "TransformerEncoder with caches",
        perturbed(nn.TransformerEncoder(block, 2)),
        *((1, 5, 4), bools("01000")),
        call=lambda m, x, mask: m(x, causal_mask(5), mask),
    )
    decoder = nn.TransformerDecoderLayer(4, 1, 2, dropout=0, norm_first=True, bias=False)
    table.layer(
        "TransformerDecoder with caches",
        perturbed(nn.TransformerDecoder(decoder, 2, nn.LayerNorm(4))),
        *((5, 4), (2, 4)),
        call=lambda m, x, y: m(x, y, causal_mask(5)),
    )
    table.layer(
        "Transformer",
        perturbed(nn.Transformer(4, 2, 1, 1, 2, dropout=0, batch_first=True)),
        *((2, 3, 4), (2, 2, 4), padding),
        call=lambda m, x, y, mask: m(
            x, y, tgt_mask=causal_mask(2), src_key_padding_mask=mask, memory_key_padding_mask=mask
        ),
    )


def main() -> None:
    table = Table("porting_table")
    add_simple_layers(table)
    add_rnn(table)
    add_attention_ops(table)
    add_transformers(table)
    table.save()


if __name__ == "__main__":
    main()
