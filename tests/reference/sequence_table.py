"""PyTorch's results for tests/nn/sequence_table.cpp."""

from functools import partial
from typing import TypeVar

import torch
from op_table import Table
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

M = TypeVar("M", bound=nn.Module)

attention = functional.scaled_dot_product_attention


def perturbed(module: M) -> M:
    """Moves the parameters that start as zeros or ones, so that each has an effect to check."""
    with torch.no_grad():
        for x in module.parameters():
            x += 0.3 * torch.randn_like(x)
    return module


def bools(*rows: str) -> Tensor:
    return torch.tensor([[digit == "1" for digit in row] for row in rows])


def causal_mask(length: int) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool).triu(1)


def joined(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def add_norms_and_embeddings(table: Table) -> None:
    table.op("layer_norm", lambda x: functional.layer_norm(x, (19,)), (2, 19))
    table.op("rms_norm", lambda x: functional.rms_norm(x, (3,)), (4, 3))
    table.layer("LayerNorm", perturbed(nn.LayerNorm(5)), (2, 3, 5))
    table.layer("LayerNorm 2d", perturbed(nn.LayerNorm([2, 3], eps=0.1, bias=False)), (2, 2, 3))
    table.layer("LayerNorm empty", nn.LayerNorm(3), (0, 3))
    table.layer("RMSNorm", perturbed(nn.RMSNorm(5, eps=0.01)), (2, 2, 5))
    indices = torch.tensor([[0, 3, 3], [4, 0, 1]])
    table.op("embedding", functional.embedding, indices, (5, 2))
    # The gradient of the padding row is zero by decree, which finite differences cannot know.
    table.layer("Embedding", nn.Embedding(5, 3, padding_idx=-2), indices, smooth=False)


def add_attention_ops(table: Table) -> None:
    qkv = (2, 3, 2), (2, 4, 2), (2, 4, 3)
    table.op("attention", attention, *qkv)
    table.op("attention broadcast", partial(attention, scale=0.3), (2, 2, 2, 2), (1, 3, 2), (3, 1))
    table.op("attention causal wide", partial(attention, is_causal=True), *qkv)
    table.op("attention causal tall", partial(attention, is_causal=True), (4, 2), (2, 2), (2, 3))
    table.op("attention bool mask", attention, *qkv, bools("1011", "0000", "0100"))
    table.op("attention additive mask", attention, *qkv, (2, 1, 4))
    table.op("attention without keys", attention, (2, 3), (0, 3), (0, 2))
    table.op("packed_attention", lambda x, m: attention(*x, attn_mask=m), (3, 2, 3, 2), (3, 3))
    table.op("attention_weights", lambda q, k: attention(q, k, torch.eye(4).double()), *qkv[:2])


def add_attention_layers(table: Table) -> None:
    def multihead(**options: object) -> nn.Module:
        return perturbed(nn.MultiheadAttention(4, 2, **options))  # type: ignore[arg-type]

    def masked(m: nn.Module, x: Tensor, padding: Tensor, mask: Tensor) -> Tensor:
        output: Tensor = m(x, x, x, key_padding_mask=padding, attn_mask=mask)[0]
        return output

    padding = bools("001", "000")
    table.layer("self-attention", multihead(), (3, 2, 4), call=lambda m, x: m(x, x, x)[0])
    table.layer(
        "self-attention bool masks",
        multihead(batch_first=True),
        *((2, 3, 4), padding, bools("010", "001", "100")),
        call=masked,
    )
    table.layer(
        "self-attention additive masks", multihead(), (3, 2, 4), (2, 3), (4, 3, 3), call=masked
    )
    table.layer("cross-attention", multihead(), (2, 4), (3, 4), call=lambda m, x, y: m(x, y, y)[0])
    table.layer(
        "cross-attention widths",
        multihead(kdim=3, vdim=2, bias=False, batch_first=True),
        *((2, 2, 4), (2, 3, 3), (2, 3, 2), padding),
        call=lambda m, *inputs: m(*inputs)[0],
    )
    table.layer(
        "attention head weights",
        multihead(),
        *((2, 2, 4), (3, 2, 4), padding),
        call=lambda m, x, y, mask: m(x, y, y, mask, average_attn_weights=False)[1],
    )
    table.layer(
        "TransformerEncoderLayer",
        perturbed(nn.TransformerEncoderLayer(4, 2, 5, dropout=0)),
        *((3, 2, 4), padding),
        call=lambda m, x, mask: m(x, src_key_padding_mask=mask),
    )
    table.layer(
        "TransformerEncoderLayer norm_first",
        perturbed(nn.TransformerEncoderLayer(4, 1, 3, 0, "gelu", 0.01, True, True, bias=False)),
        (2, 3, 4),
        call=lambda m, x: m(x, causal_mask(3), is_causal=True),
    )


def run(module: nn.Module, x: Tensor, *state: Tensor, lengths: Tensor | None = None) -> Tensor:
    """The output and the last state, in one row."""
    first = (state if isinstance(module, nn.LSTM) else state[0]) if state else None
    if lengths is None:
        output, last = module(x, first)
    else:
        batch_first = bool(module.batch_first)
        packed, last = module(pack_padded_sequence(x, lengths, batch_first, False), first)
        output = pad_packed_sequence(packed, batch_first, total_length=x.shape[batch_first])[0]
    return joined(output, *last)


def add_recurrent(table: Table) -> None:
    for kind, states in (nn.LSTM, 2), (nn.GRU, 1):
        name = kind.__name__
        table.layer(name, kind(2, 3), (4, 2, 2), call=run)
        table.layer(
            f"{name} unbatched", kind(2, 2, bias=False), (3, 2), *[(1, 2)] * states, call=run
        )
        table.layer(
            f"{name} deep",
            kind(1, 2, 2, batch_first=True, bidirectional=True),
            *(torch.tensor([2, 3, 1]), (3, 4, 1), *[(4, 3, 2)] * states),
            call=lambda m, lengths, *inputs: run(m, *inputs, lengths=lengths),
        )


def add_language_models(table: Table) -> None:
    def next_token_loss(logits: Tensor, tokens: Tensor) -> Tensor:
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())

    def lstm_loss(model: nn.ModuleDict, tokens: Tensor) -> Tensor:
        features = model["body"](model["embedding"](tokens[:, :-1]))[0]
        return next_token_loss(model["head"](features), tokens)

    def transformer_loss(model: nn.Module, tokens: Tensor) -> Tensor:
        embedding, blocks, head = model.children()
        x = embedding(tokens[:, :-1])
        for block in blocks.children():
            x = block(x, causal_mask(x.shape[1]), is_causal=True)
        return next_token_loss(head(x), tokens)

    def around(body: nn.Module) -> nn.Module:
        return nn.ModuleDict(
            {"embedding": nn.Embedding(7, 8), "body": body, "head": nn.Linear(8, 7)}
        )

    tokens = torch.randint(7, (4, 11))
    table.adam_run("lstm", around(nn.LSTM(8, 8, 2, batch_first=True)), lstm_loss, tokens)
    blocks = [nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True) for _ in range(2)]
    table.adam_run("transformer", around(nn.ModuleList(blocks)), transformer_loss, tokens)


def main() -> None:
    table = Table("sequence_table")
    add_norms_and_embeddings(table)
    add_attention_ops(table)
    add_attention_layers(table)
    add_recurrent(table)
    add_language_models(table)
    table.save()


if __name__ == "__main__":
    main()
