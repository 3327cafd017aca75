"""PyTorch's side of tests/autograd/op_table.cpp and tests/nn/basic_layers.cpp."""

from collections.abc import Sequence
from math import inf, nan

import torch
import torch.nn.functional as F
from op_table import Function, Table
from torch import Tensor, nn, tensor

CLASS_WEIGHTS = tensor([0.5, 1, 2], dtype=torch.float64)


def positive(*shape: int) -> Tensor:
    return torch.rand(shape) + 0.5


def joined(found: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(found))


def mixed(pieces: Sequence[Tensor]) -> Tensor:
    return torch.cat([pieces[-1].flatten(), (pieces[0] * pieces[0]).flatten()])


def every_reduction(loss: Function, **options: object) -> Function:
    def results(x: Tensor, y: Tensor) -> Tensor:
        each = [loss(x, y, reduction=name, **options) for name in ("none", "sum", "mean")]
        return torch.stack([result.expand_as(each[0]) for result in each])

    return results


def elementwise_ops() -> Table:
    table = Table("elementwise_ops")
    table.op("add", lambda a, b: a + b, (2, 1, 3), (2, 1))
    table.op("sub", lambda a, b: a - b, (2, 1, 3), (2, 1))
    table.op("mul", lambda a, b: a * b, (2, 1, 3), (2, 1))
    table.op("div", lambda a, b: a / b, (3,), positive(2, 3))
    table.op("arithmetic with numbers", lambda x: (2 - x) * 0.5 + 3 / x - x / 4, positive(2, 3))
    table.op("one input twice", lambda x: x * x + x / (x + x) + x, positive(2, 3))
    table.op("add empty", lambda a, b: a + b, (0, 3), (3,))
    table.op("mul by integers", lambda a, b: a * b, (2, 3), tensor([1, -2, 3]))
    table.op("div integers", lambda a, b: a / b, tensor([7, -1]), tensor([2, 4]))
    table.op(
        "integer arithmetic",
        lambda a, b: (a * b - 3).abs() ** 2 + a.sign(),
        tensor([[7], [-1]]),
        tensor([2, 0]),
    )
    table.op("abs", torch.abs, (2, 3))
    table.op("sign", torch.sign, (2, 3))
    table.op("square", torch.square, (2, 3))
    table.op("exp", torch.exp, (2, 3))
    table.op("expm1", torch.expm1, (2, 3))
    table.op("sin", torch.sin, (2, 3))
    table.op("cos", torch.cos, (2, 3))
    table.op("erf", torch.erf, (2, 3))
    table.op("relu", torch.relu, (2, 3))
    table.op("tanh", torch.tanh, (2, 3))
    table.op("sigmoid", torch.sigmoid, (2, 3))
    table.op("log", torch.log, positive(2, 3))
    table.op("log1p", torch.log1p, positive(2, 3))
    table.op("sqrt", torch.sqrt, positive(2, 3))
    table.op("rsqrt", torch.rsqrt, positive(2, 3))
    table.op("reciprocal", torch.reciprocal, positive(2, 3))
    table.op("exp of integers", torch.exp, tensor([0, 1, -2]))
    table.op("pow", torch.pow, positive(2, 3), (3,))
    table.op("pow of a number", lambda x: 2.5**x, (2, 3))
    table.op(
        "pow by whole numbers",
        lambda x: torch.stack([x**p for p in (0, 1, 2, 3, 5, -1, -2)]),
        tensor([-1.5, 0.75]),
    )
    table.op(
        "pow by fractions", lambda x: torch.stack([x**p for p in (0.5, -0.5, 1.7)]), positive(3)
    )
    table.op(
        "pow at base 0", torch.pow, tensor([0.0, 0, 0, 2]), tensor([0.0, 1, 2, 1]), smooth=False
    )
    table.op("minimum", torch.minimum, (2, 3), (3,))
    table.op("maximum", torch.maximum, (2, 1), (2, 3))
    table.op(
        "min and max with ties",
        lambda a, b: torch.min(a, b) + 2 * torch.max(a, b),
        tensor([1.0, 2, 3]),
        tensor([2.0, 2, 2]),
        smooth=False,
    )
    table.op("clamp", lambda x: x.clamp(-0.5, 0.5), (3, 3))
    table.op("clamp by tensors", torch.clamp, (3, 3), tensor([-0.5, 0, 0.6]), tensor(0.4))
    table.op("clamp on one side", lambda x: x.clamp_min(0.1) + 2 * x.clamp_max(-0.1), (2, 3))
    table.op(
        "clamp on its bounds",
        lambda x, b: torch.stack(
            [x.clamp(0, 1), x.clamp_min(0), x.clamp_max(1), x.clamp(b, b + 1), x.clamp_min(b)]
        ),
        tensor([-1, 0, 0.5, 1, 2]),
        torch.zeros(5),
        smooth=False,
    )
    table.op("clamp integers", lambda x: x.clamp(0, 3), tensor([-2, 1, 5]))
    table.op(
        "comparisons",
        lambda a, b: torch.stack([a == b, a != b, a < b, a <= b, a > b, a >= b]),
        tensor([1.0, 2, 3, nan]),
        tensor([2]),
    )
    table.op(
        "logic",
        lambda a, b: torch.stack(
            [a.logical_and(b), a.logical_or(b), a.logical_xor(b), a.logical_not()]
        ),
        tensor([0.0, 0, -2, 0.5]),
        tensor([False, True, False, True]),
    )
    table.op("where", torch.where, tensor([[True], [False]]), (2, 3), (3,))
    table.op(
        "masked_fill", lambda x, mask: x.masked_fill(mask, -2), (2, 3), tensor([True, False, True])
    )
    table.op("masked_fill by a tensor", torch.masked_fill, (2, 3), tensor([True, False, True]), ())
    table.op("to f32", lambda x: x.float(), (2, 3), smooth=False)
    table.op("to i64", lambda x: (x * 3).long(), (2, 3))
    table.op("detach", lambda x: x * x.detach(), (2, 3), smooth=False)
    table.op("leaky_relu", lambda x: F.leaky_relu(x) + F.leaky_relu(x, -0.3), (2, 3))
    table.op("elu", lambda x: F.elu(x) + F.elu(x, 0.3), (2, 3))
    table.op("gelu", F.gelu, (2, 3))
    table.op("gelu by tanh", lambda x: F.gelu(x, approximate="tanh"), (2, 3))
    table.op("silu", F.silu, (2, 3))
    table.op("softplus", lambda x: F.softplus(x) + F.softplus(x, 2.5), (2, 3))
    table.op(
        "kinks at 0",
        lambda x: torch.stack([x.relu(), F.leaky_relu(x), F.elu(x, 2), x.abs()]),
        torch.zeros(1),
        smooth=False,
    )
    table.op("softmax", lambda x: x.softmax(-1), (2, 3))
    table.op("softmax along another axis", lambda x: x.softmax(1), (2, 3, 2))
    table.op("softmax of one number", lambda x: x.softmax(0), ())
    table.op("log_softmax", lambda x: x.log_softmax(-1), (2, 3))
    table.op("log_softmax along another axis", lambda x: x.log_softmax(1), (2, 3, 2))
    table.op("log_softmax of one number", lambda x: x.log_softmax(0), ())
    return table


def reduction_ops() -> Table:
    table = Table("reduction_ops")
    table.op("sum", torch.sum, (2, 3))
    table.op("mean", torch.mean, (2, 3))
    table.op("var", torch.var, (2, 3))
    table.op("stddev", torch.std, (2, 3))
    table.op("max", torch.max, (2, 3))
    table.op("min", torch.min, (2, 3))
    table.op("norm", torch.norm, (2, 3))
    table.op("argmax", torch.argmax, (2, 3))
    table.op("argmin", torch.argmin, (2, 3))
    table.op("sum over axes", lambda x: x.sum((0, -1)), (2, 3, 2))
    table.op("sum keeping an axis", lambda x: x.sum(1, True), (2, 3, 2))
    table.op("sum of nothing", lambda x: x.sum(0), (0, 3))
    table.op("sum of bools", lambda x: (x > 0).sum(1), (2, 3))
    table.op("sum_to_size", lambda x: x.sum_to_size(3, 1), (2, 3, 2))
    table.op(
        "axes of one number",
        lambda x: x.sum(0) * x.mean(-1, True) + x.amax(0) * x.cumsum(0) + x.max(0)[0] * x.sort()[0],
        (),
    )
    table.op("mean over axes", lambda x: x.mean((0, 2)), (2, 3, 2))
    table.op("var along an axis", lambda x: x.var(1), (2, 3, 2))
    table.op(
        "var without correction", lambda x: x.var((0, 1), correction=0, keepdim=True), (2, 3, 2)
    )
    table.op("std along an axis", lambda x: x.std(-1), (2, 3))
    table.op("std of a constant", torch.std, torch.ones(3), smooth=False)
    table.op("logsumexp", lambda x: x.logsumexp((0, 2)), (2, 3, 2))
    table.op("logsumexp of everything", lambda x: x.logsumexp((0, 1)), (2, 3))
    table.op(
        "logsumexp with a mask",
        lambda x: x.logsumexp(1, True),
        tensor([[0, -inf, 1], [90, 91, -inf]]),
        smooth=False,
    )
    table.op("norm along an axis", lambda x: x.norm(2, 1), (2, 3, 2))
    table.op(
        "other norms",
        lambda x: torch.stack([x.norm(p, 1) for p in (1, 3, 0.5, -1, 0, inf, -inf)]),
        (2, 3),
    )
    table.op(
        "norms of zeros",
        lambda x: torch.stack([x.norm(p) for p in (2, 1, 3, 0.5)]),
        torch.zeros(2),
        smooth=False,
    )
    table.op("amax", lambda x: x.amax((0, 2)), (2, 3, 2))
    table.op("amin", lambda x: x.amin(1, True), (2, 3, 2))
    table.op(
        "max with ties",
        lambda x: x.max() + x.amax(0) + x.max(0)[0],
        tensor([1.0, 2, 2, 2]),
        smooth=False,
    )
    table.op("max along an axis", lambda x: joined(x.max(1)), (2, 3, 2))
    table.op("min along an axis", lambda x: joined(x.min(-1, True)), (2, 3))
    table.op(
        "argmax along an axis", lambda x: x.argmax(0, True), tensor([[1, 5, nan], [1, 6, nan]])
    )
    table.op("argmin along an axis", lambda x: x.argmin(-1), tensor([[3, 1, 1], [0, 6, 0]]))
    table.op(
        "any and all",
        lambda x: torch.stack([x.any(0), x.all(0), x.any(1), x.all(1)]),
        tensor([[0, 0], [0.5, 1]]),
    )
    table.op("any and all of nothing", lambda x: torch.stack([x.any(), x.all()]), (0,))
    table.op("cumsum", lambda x: x.cumsum(-1), (2, 3))
    table.op("cumsum along another axis", lambda x: x.cumsum(1), (2, 3, 2))
    table.op("cumsum of bools", lambda x: (x > 0).cumsum(0), (2, 3))
    table.op("sort", lambda x: joined(x.sort()), (2, 3))
    table.op("sort descending", lambda x: joined(x.sort(1, True)), (2, 3, 2))
    table.op(
        "argsort",
        lambda x: torch.stack([x.argsort(stable=True), x.argsort(descending=True, stable=True)]),
        tensor([1, nan, 0.0, -inf, -0.0, 1, inf]),
    )
    table.op("topk", lambda x: joined(x.topk(2)), (2, 4))
    table.op("topk smallest", lambda x: joined(x.topk(1, 0, False)), (2, 3))
    table.op("matmul", torch.matmul, (2, 3), (3, 2))
    table.op("matmul batched", torch.matmul, (2, 1, 2, 3), (2, 3, 1))
    table.op("matmul by one matrix", torch.matmul, (2, 2, 3), (3, 2))
    table.op("matmul of vectors", lambda a, b, c: a @ b @ c @ a, (2,), (2, 2, 3), (3,))
    table.op("matmul of nothing", torch.matmul, (2, 0), (0, 3))
    table.op("linear", F.linear, (2, 1, 3), (2, 3), (2,))
    return table


def shape_ops() -> Table:
    table = Table("shape_ops")
    table.op("reshape", lambda x: x.reshape(-1, 2), (2, 3))
    table.op("flatten", lambda x: x.flatten(1), (2, 3, 2))
    table.op("squeeze", lambda x: x.squeeze() + x.squeeze((0, 1)), (1, 2, 1))
    table.op("unsqueeze", lambda x: x.unsqueeze(-2), (2, 3))
    table.op("transpose", lambda x: x.transpose(0, -1), (2, 3))
    table.op("permute", lambda x: x.permute(1, -1, 0), (2, 3, 2))
    table.op("expand", lambda x: x.expand(2, -1, 2), (3, 1))
    table.op("clone", lambda x: x.clone() * x.contiguous(), (2, 3))
    table.op("slice", lambda x: x[:, 1::2], (2, 5))
    table.op("slice from the end", lambda x: x[-9:-1], (3, 2))
    table.op("slice of nothing", lambda x: x[:, 2:1], (2, 3))
    table.op("narrow", lambda x: x.narrow(-1, -2, 2), (2, 3))
    table.op("select", lambda x: x.select(1, -1), (2, 3))
    table.op("slice_scatter", lambda x, source: x.slice_scatter(source, 1, 0, 3, 2), (2, 3), (2, 2))
    table.op("select_scatter", lambda x, source: x.select_scatter(source, 1, -2), (2, 3), (2,))
    table.op("index by numbers", lambda x: x[-1][0] * x[0, -1, 1], (2, 3, 2))
    table.op("index by positions", lambda x, key: x[key], (3, 2), tensor([[2, 0], [-1, 2]]))
    table.op("index by a mask", lambda x: x[x > 0], (3, 3))
    table.op("index rows by a mask", lambda x, key: x[key], (3, 2), tensor([True, False, True]))
    table.op("index by an empty mask", lambda x: x[x > 9], (2, 3))
    table.op("masked_select", torch.masked_select, (2, 1), tensor([True, False, True]))
    table.op("index_select", lambda x, i: x.index_select(1, i), (2, 3, 2), tensor([2, 0, 2]))
    table.op("index_select of elements", lambda x, i: x.index_select(-1, i), (2, 3), tensor([1, 1]))
    table.op(
        "index_add", lambda x, i, source: x.index_add(0, i, source), (3, 2), tensor([2, 2]), (2, 2)
    )
    table.op("gather", lambda x, i: x.gather(1, i), (3, 3), tensor([[0, 0], [2, 1]]))
    table.op(
        "gather along the first axis",
        lambda x, i: x.gather(0, i),
        (2, 3),
        tensor([[0, 1, 1], [0, 0, 1], [1, 0, 1]]),
    )
    table.op(
        "scatter_add",
        lambda x, i, source: x.scatter_add(1, i, source),
        (2, 3),
        tensor([[0, 0], [2, 1]]),
        (2, 2),
    )
    table.op(
        "one_hot",
        lambda x: torch.cat([F.one_hot(x), F.one_hot(x, 4)], -1),
        tensor([[2, 0], [1, 2]]),
    )
    table.op("cat", lambda a, b, c: torch.cat([a, b, c, a], -1), (2, 1), (2, 0), (2, 2))
    table.op("cat of two dtypes", lambda a, b: torch.cat([a, b]), tensor([1, 2]), (2,))
    table.op("stack", lambda a, b: torch.stack([a, b, a * b], 1), (2, 2), (2, 2))
    table.op("split", lambda x: mixed(x.split(2, 1)), (2, 5))
    table.op("split by sizes", lambda x: mixed(x.split([2, 0, 1, 1])), (4, 2))
    table.op("chunk", lambda x: mixed(x.chunk(4, -1)), (1, 6))
    table.op("unbind", lambda x: mixed(x.unbind(1)), (2, 3))
    table.op("pad", lambda x: F.pad(x, (1, 0, 0, 2), value=1.5), (2, 3))
    table.op("pad and crop", lambda x: F.pad(x, (-1, 2)), (2, 3))
    table.op("pad reflect", lambda x: F.pad(x, (2, 1, 0, 1), "reflect"), (1, 2, 3))
    table.op("pad replicate", lambda x: F.pad(x, (2, 1, 0, 1), "replicate"), (1, 2, 3))
    table.op("pad circular", lambda x: F.pad(x, (2, 1, 0, 1), "circular"), (1, 2, 3))
    table.op("flip", lambda x: x.flip(0, -1) + 2 * x.flip(1), (2, 3, 2))
    table.op("tril", lambda x: x.tril() + x.tril(-1) + x.tril(9), (2, 3, 2))
    table.op("triu", lambda x: x.triu() + x.triu(2) + x.triu(-9), (2, 3))
    return table


def losses() -> Table:
    table = Table("losses")
    table.op("cross_entropy", F.cross_entropy, (2, 3), tensor([2, 0]))
    table.op(
        "cross_entropy ignoring a label",
        every_reduction(F.cross_entropy),
        (3, 3),
        tensor([2, -100, 0]),
    )
    table.op(
        "cross_entropy with weights",
        every_reduction(F.cross_entropy, weight=CLASS_WEIGHTS, ignore_index=1),
        (3, 3),
        tensor([2, 1, 0]),
    )
    table.op(
        "cross_entropy with smoothing",
        every_reduction(F.cross_entropy, label_smoothing=0.2),
        (3, 3),
        tensor([2, -100, 0]),
    )
    table.op(
        "cross_entropy with weights and smoothing",
        every_reduction(F.cross_entropy, weight=CLASS_WEIGHTS, label_smoothing=0.2),
        (3, 3),
        tensor([2, -100, 0]),
    )
    table.op(
        "cross_entropy of probabilities",
        every_reduction(F.cross_entropy, weight=CLASS_WEIGHTS, label_smoothing=0.1),
        (2, 3, 2),
        positive(2, 3, 2).softmax(1),
    )
    table.op(
        "cross_entropy of pictures",
        every_reduction(F.cross_entropy),
        (2, 3, 1, 2),
        tensor([[[0, 2]], [[-100, 1]]]),
    )
    table.op("cross_entropy of one sample", every_reduction(F.cross_entropy), (3,), tensor(1))
    table.op(
        "cross_entropy ignoring every label", F.cross_entropy, (1, 2), tensor([-100]), smooth=False
    )
    table.op("nll_loss", every_reduction(F.nll_loss), (2, 3), tensor([1, 1]))
    table.op(
        "nll_loss with weights",
        every_reduction(F.nll_loss, weight=CLASS_WEIGHTS),
        (2, 3, 2),
        tensor([[0, 2], [-100, 1]]),
    )
    table.op("mse_loss", every_reduction(F.mse_loss), (2, 3), (2, 3))
    table.op("l1_loss", every_reduction(F.l1_loss), (2, 3), (2, 3))
    table.op("huber_loss", every_reduction(F.huber_loss, delta=0.8), (2, 3), (2, 3))
    table.op(
        "binary_cross_entropy_with_logits",
        every_reduction(F.binary_cross_entropy_with_logits),
        (2, 3),
        torch.rand(2, 3),
    )
    table.op(
        "binary_cross_entropy_with_logits with weights",
        every_reduction(
            F.binary_cross_entropy_with_logits, weight=CLASS_WEIGHTS, pos_weight=CLASS_WEIGHTS + 1
        ),
        (2, 3),
        torch.rand(2, 3),
    )
    table.op("kl_div", every_reduction(F.kl_div), (2, 3), positive(2, 3))
    table.op(
        "kl_div of logs",
        lambda x, y: F.kl_div(x, y, reduction="batchmean", log_target=True),
        (2, 3),
        (2, 3),
    )
    return table


def basic_layers() -> Table:
    table = Table("basic_layers")
    table.layer("Linear", nn.Linear(3, 2), (2, 3))
    table.layer("Linear without bias", nn.Linear(3, 2, bias=False), (3,))
    table.layer("ReLU", nn.ReLU(), (4,))
    table.layer("LeakyReLU", nn.LeakyReLU(0.2), (4,))
    table.layer("ELU", nn.ELU(0.5), (4,))
    table.layer("GELU", nn.GELU(), (4,))
    table.layer("SiLU", nn.SiLU(), (4,))
    table.layer("Softplus", nn.Softplus(2), (4,))
    table.layer("Tanh", nn.Tanh(), (4,))
    table.layer("Sigmoid", nn.Sigmoid(), (4,))
    table.layer("Softmax", nn.Softmax(0), (2, 2))
    table.layer("LogSoftmax", nn.LogSoftmax(1), (2, 2))
    table.layer("Identity", nn.Identity(), (4,))
    table.layer("Flatten", nn.Flatten(), (2, 1, 2))
    mlp = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 8), nn.Tanh(), nn.Linear(8, 4))
    labels = torch.randint(4, (24,))
    table.adam_run("MLP", mlp, lambda net, x, y: F.cross_entropy(net(x), y), (24, 6), labels)
    return table


if __name__ == "__main__":
    for make_table in (elementwise_ops, reduction_ops, shape_ops, losses, basic_layers):
        make_table().save()
