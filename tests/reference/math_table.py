"""PyTorch's side of tests/autograd/math_table.cpp."""

from math import inf, nan

import torch
import torch.nn.functional as F
from op_table import Function, Table
from ops import CLASS_WEIGHTS, every_reduction
from torch import Tensor, tensor
from torch.distributions import Categorical, Normal

UNUSUAL = tensor([nan, inf, -inf, 0, -2.5])


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def shifted_digamma(x: Tensor) -> Tensor:
    """The gradient of torch.digamma has only 10 digits for small x, so this uses a large one."""
    return torch.digamma(x + 40) - (1 / (x.unsqueeze(-1) + torch.arange(40))).sum(-1)


def add_functions(table: Table) -> None:
    wide = tensor([-7, -3.5, -2.2, -0.4, 0.3, 1.7, 2.6, 4.1, 9])
    for name in ("relu6", "hardswish", "mish", "logsigmoid"):
        table.op(name, getattr(F, name), wide)
    # The gradient of F.hardsigmoid is rounded to f32, even for f64 input.
    table.op("hardsigmoid", lambda x: F.relu6(x + 3) / 6, wide)
    for name in ("tan", "atan", "sinh", "cosh"):
        table.op(name, getattr(torch, name), wide)
    for name in ("asin", "acos", "atanh"):
        table.op(name, getattr(torch, name), uniform(-0.9, 0.9, 2, 3))
    for name, function in (("lgamma", torch.lgamma), ("digamma", shifted_digamma)):
        table.op(name, function, tensor([-9.3, -2.5, -0.4, 0.3, 1, 2, 5.5, 8.6, 300]))
    for name in ("round", "floor", "ceil"):
        table.op(name, getattr(torch, name), tensor([-2.7, -0.2, 0.6, 3.1]))
    for name in ("isnan", "isinf", "isfinite"):
        table.op(name, getattr(torch, name), UNUSUAL)
    table.op("round to decimals", lambda x: x.round(decimals=1) + x.round(decimals=-1), wide * 3.12)
    table.op("log2", torch.log2, uniform(0.2, 9, 2, 3))
    table.op("atan2", torch.atan2, (3, 1, 3), (2, 1))
    table.op("logaddexp", torch.logaddexp, (2, 3), (3,))
    table.op("logaddexp of equals", torch.logaddexp, tensor([1.0, -900]), tensor([1.0, -900]))
    table.op("remainder", torch.remainder, tensor([[5.3], [-4.1]]), tensor([1.5, -0.7]))
    table.op("lerp", torch.lerp, (2, 3), (3,), tensor([-0.7, 0.2, 0.9]))
    table.op("lerp by numbers", lambda a, b: a.lerp(b, 0.25) * a.lerp(b, 0.75), (3,), (3,))
    table.op("prelu", F.prelu, (2, 3), (3,))
    table.op("prelu with one slope", F.prelu, (2, 3, 2), (1,))
    table.op("nan_to_num", lambda x: x.nan_to_num(1, 2, 3), UNUSUAL, smooth=False)


def add_edges(table: Table) -> None:
    def edge(name: str, function: Function, *inputs: list[float]) -> None:
        table.op(name, function, *map(tensor, inputs), smooth=False)

    edge("relu6 at its corners", F.relu6, [0.0, 6])
    edge("hardswish at its corners", F.hardswish, [-3.0, 3])
    edge("hardsigmoid at its corners", F.hardsigmoid, [-3.0, 3])
    edge("mish and logsigmoid far out", lambda x: F.mish(x) + F.logsigmoid(x), [-800.0, 800])
    edge("asin and acos at their ends", lambda x: x.asin() - x.acos(), [-1.0, 1, 2])
    edge("atanh at its ends", torch.atanh, [-1.0, 1])
    edge("lgamma at its poles", torch.lgamma, [0.0, -0.0, -1, inf])
    edge("round of halves", torch.round, [-1.5, 0.5, 1.5, 2.5])
    edge("atan2 on the axes", torch.atan2, [0.0, 0, -0.0, 2], [0.0, -1, -1, 0])
    edge("logaddexp of infinities", torch.logaddexp, [-inf, inf, 1], [1.0, 1, -inf])
    edge("remainder of multiples", torch.remainder, [4.0, -4, 1], [-2.0, 2, 0.1])
    edge("isclose", torch.isclose, [1, 1, inf, inf, nan, 0], [1.000001, 1.001, inf, 1, nan, 1e-9])
    edge(
        "isclose with options",
        lambda a, b: torch.isclose(a, b, 0.5, 0, True),
        [1, 2, 1, nan],
        [2, 1, inf, nan],
    )
    table.op("remainder of integers", torch.remainder, tensor([[7], [-7]]), tensor([3, -3, -1]))
    table.op("rounding integers", lambda x: x.round() + x.floor() + x.ceil(), tensor([3, -4]))


def add_vectors_and_losses(table: Table) -> None:
    table.op("prelu of images", F.prelu, (2, 3, 2, 2), (3,))
    table.op("normalize", F.normalize, (2, 3, 2))
    table.op("normalize with options", lambda x: F.normalize(x, 1, 0, 0.5), (2, 3))
    table.op("cosine_similarity", F.cosine_similarity, (2, 3), (2, 3))
    table.op(
        "cosine_similarity of pairs", lambda a, b: F.cosine_similarity(a, b, -1), (2, 1, 3), (4, 3)
    )
    table.op(
        "zero vectors",
        lambda a, b: F.normalize(a) + F.cosine_similarity(a, b),
        torch.zeros(1, 2),
        (1, 2),
        smooth=False,
    )
    for name, beta in (("smooth_l1_loss", 0.8), ("smooth_l1_loss without beta", 0)):
        table.op(name, every_reduction(F.smooth_l1_loss, beta=beta), (2, 3), (2, 3))
    table.op(
        "binary_cross_entropy",
        every_reduction(F.binary_cross_entropy, weight=CLASS_WEIGHTS),
        uniform(0.1, 0.9, 2, 3),
        uniform(0.1, 0.9, 2, 3),
    )
    table.op(
        "binary_cross_entropy of certainties",
        lambda x, y: F.binary_cross_entropy(x, y.to(x.dtype), reduction="none"),
        tensor([0.0, 1, 0, 1]),
        tensor([0, 1, 1, 0]),
        smooth=False,
    )


def add_distributions(table: Table) -> None:
    classes = tensor([[[0, 2]], [[1, 1]]])
    table.op(
        "Normal log_prob", lambda m, s, x: Normal(m, s.exp()).log_prob(x), (3,), (2, 1), (2, 2, 3)
    )
    table.op("Normal entropy", lambda m, s: Normal(m, s.exp()).entropy(), (3,), (2, 1))
    table.op(
        "Categorical log_prob", lambda z, c: Categorical(logits=z).log_prob(c), (2, 3), classes
    )
    table.op("Categorical entropy", lambda z: Categorical(logits=z).entropy(), (2, 3))
    table.op(
        "Categorical with a masked class",
        lambda z: Categorical(logits=z).entropy(),
        tensor([0, -inf, 1]),
        smooth=False,
    )
    table.op(
        "Categorical of probs",
        lambda p, c: Categorical(p).log_prob(c) + Categorical(p).entropy(),
        uniform(0.5, 2, 2, 3),
        classes,
    )


if __name__ == "__main__":
    math_table = Table("math_table")
    for add_rows in (add_functions, add_edges, add_vectors_and_losses, add_distributions):
        add_rows(math_table)
    math_table.save()
