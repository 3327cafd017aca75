"""PyTorch's results for tests/autograd/array_table.cpp: indexing, products and order."""

from math import inf, nan

import torch
from op_table import Table

WITH_ZEROS = torch.tensor([[2.0, 0, 3, -1], [0, 1.5, 0, 2], [1, 2, -3, 0.5], [3, 2, 1, 0]])
TIED = torch.tensor([[2.0, 1, 2], [7, 2, 1]])
COLUMNS = torch.tensor([[2, 1, 2, 1, 1], [0, 5, 0, -4, 5]])


def add_subscripts(table: Table) -> None:
    table.op("ranges", lambda a: a[:, 1:, :-1:2], (2, 3, 4))
    table.op("one range", lambda a: a[-1:], (3, 2))
    table.op("empty range", lambda a: a[5:9, 1], (3, 2))
    table.op("new axes and an ellipsis", lambda a: a[None, -1, ..., None, 2], (2, 3, 4))
    table.op("ellipsis of no axes", lambda a: a[1, ..., 0], (2, 2))
    table.op(
        "indices on a later axis", lambda a, b: a[..., b], (2, 3), torch.tensor([[0, -1], [2, 1]])
    )
    table.op(
        "indices that broadcast",
        lambda a, b, c: a[:, b, c],
        (2, 3, 4),
        torch.tensor([[2], [-3]]),
        torch.tensor([1, -1, 1]),
    )
    table.op(
        "indices apart",
        lambda a, b, c: a[None, b, 1:, c],
        (2, 3, 4),
        torch.tensor([1, 0, 1]),
        torch.tensor([3]),
    )
    table.op(
        "indices around a new axis",
        lambda a, b: a[:, b, None, b],
        (2, 3, 4),
        torch.tensor([1, 0, 2]),
    )
    table.op("a position and indices", lambda a: a[1, :, [0, 3]], (2, 3, 4))
    table.op(
        "an index without axes",
        lambda a, b, c: a[b, :, c],
        (2, 3, 4),
        torch.tensor(1),
        torch.tensor([0, 3]),
    )
    table.op("no indices", lambda a, b: a[:, b, b], (2, 3, 4), torch.zeros(0, dtype=torch.int64))
    table.op(
        "mask on later axes",
        lambda a, b: a[:, b],
        (2, 2, 2),
        torch.tensor([[True, False], [True, True]]),
    )
    table.op(
        "mask and indices",
        lambda a, b, c: a[b, :, c],
        (3, 2, 2),
        torch.tensor([True, False, True]),
        torch.tensor([1, 0]),
    )
    table.op("mask without axes", lambda a, b: a[:, b], (2, 3), torch.tensor(True))
    table.op(
        "scatter",
        lambda a, b, c: a.scatter(1, c, b),
        (2, 4),
        (2, 2),
        torch.tensor([[3, 0], [1, 2]]),
    )
    table.op(
        "scatter down columns",
        lambda a, b, c: a.scatter(0, c, b),
        (3, 3),
        (2, 2),
        torch.tensor([[2, 0], [1, 2]]),
    )
    table.op(
        "scatter a number",
        lambda a, b: a.scatter(-1, b, 2.5),
        (2, 3),
        torch.tensor([[2, 2], [0, 1]]),
    )
    table.op(
        "nonzero", lambda a: a.nonzero(), torch.tensor([[[0, nan], [-0.0, 0]], [[1, 2], [0, -3]]])
    )
    table.op("nonzero without axes", lambda a: a.nonzero(), torch.tensor(True))
    table.op("nonzero of nothing", lambda a: a.nonzero(), (2, 0))


def add_rearranging(table: Table) -> None:
    table.op("repeat", lambda a: a.repeat(2, 1, 3), (2, 2))
    table.op("repeat no times", lambda a: a.repeat(0, 2), (2, 2))
    table.op("repeat eight axes", lambda a: a.repeat(2, 1, 1, 1, 1, 1, 1, 2).squeeze(), (2,))
    table.op("tile", lambda a: a.tile(2), (2, 3))
    table.op("repeat_interleave", lambda a: a.repeat_interleave(2), (2, 2))
    table.op("repeat_interleave axis", lambda a: a.repeat_interleave(3, -2), (2, 2, 2))
    table.op(
        "repeat_interleave counts",
        lambda a, b: a.repeat_interleave(b, 1),
        (2, 3),
        torch.tensor([2, 0, 1]),
    )
    table.op(
        "repeat_interleave one count", lambda a, b: a.repeat_interleave(b), (2, 2), torch.tensor(2)
    )
    table.op("roll", lambda a: a.roll(-8), (2, 3))
    table.op("roll axes", lambda a: a.roll((2, -1, 5), (0, 1, -1)), (2, 3))
    table.op("roll nothing", lambda a: a.roll(1, 0), (0, 2))
    table.op(
        "meshgrid",
        lambda a, b, c: torch.stack(torch.meshgrid(a, b, c, indexing="ij")),
        (2,),
        (3,),
        (),
    )
    table.op(
        "meshgrid xy", lambda a, b: torch.stack(torch.meshgrid(a, b, indexing="xy")), (2,), (3,)
    )
    table.op("diag of a vector", lambda a: a.diag(-1), (2,))
    table.op("diag of a matrix", lambda a: a.diag(1), (3, 3))
    table.op("diagonal", lambda a: a.diagonal(), (2, 3, 2))
    table.op("diagonal with every option", lambda a: a.diagonal(-1, -1, 0), (3, 2, 3))
    table.op("diagonal outside", lambda a: a.diagonal(5), (2, 3))


def add_products(table: Table) -> None:
    table.op("trace", lambda a: a.trace(), (2, 3))
    table.op("outer", lambda a, b: a.outer(b), (2,), (3,))
    table.op("cross", lambda a, b: a.cross(b), (3, 3), (3, 3))
    table.op("cross broadcast", lambda a, b: a.cross(b, -1), (2, 3), (1, 3))
    table.op(
        "cross of integers",
        lambda a, b: a.cross(b),
        torch.tensor([1, 2, -3]),
        torch.tensor([4, 5, 6]),
    )
    table.op("cdist", lambda a, b: torch.cdist(a, b), (2, 2, 3), (3, 3))
    table.op("cdist 0", lambda a, b: torch.cdist(a, b, 0), (2, 3), (3, 3))
    table.op("cdist 0.5", lambda a, b: torch.cdist(a, b, 0.5), (2, 3), (3, 3))
    table.op("cdist 1", lambda a, b: torch.cdist(a, b, 1), (2, 3), (3, 3))
    table.op("cdist 3", lambda a, b: torch.cdist(a, b, 3), (2, 3), (3, 3))
    table.op("cdist infinity", lambda a, b: torch.cdist(a, b, inf), (2, 3), (3, 3))
    table.op("cdist of equal points", lambda a: torch.cdist(a, a), (3, 2), smooth=False)
    table.op("cdist without columns", lambda a, b: torch.cdist(a, b), (2, 0), (3, 0), smooth=False)
    table.op("einsum ij,j->i", lambda a, b: torch.einsum("ij,j->i", a, b), (2, 3), (3,))
    table.op(
        "einsum bqhd, bkhd -> bhqk",
        lambda a, b: torch.einsum("bqhd, bkhd -> bhqk", a, b),
        (2, 1, 2, 2),
        (2, 3, 2, 2),
    )
    table.op("einsum ba,aB", lambda a, b: torch.einsum("ba,aB", a, b), (2, 3), (3, 4))
    table.op("einsum i,i", lambda a, b: torch.einsum("i,i", a, b), (3,), (3,))
    table.op("einsum i,j->ji", lambda a, b: torch.einsum("i,j->ji", a, b), (2,), (3,))
    table.op("einsum ii", lambda a: torch.einsum("ii", a), (3, 3))
    table.op("einsum iji->ji", lambda a: torch.einsum("iji->ji", a), (2, 3, 2))
    table.op("einsum iii,ij->j", lambda a, b: torch.einsum("iii,ij->j", a, b), (2, 2, 2), (2, 3))
    table.op(
        "einsum ...ij,...jk",
        lambda a, b: torch.einsum("...ij,...jk", a, b),
        (2, 1, 2, 2),
        (3, 2, 1),
    )
    table.op(
        "einsum i...,i...->i", lambda a, b: torch.einsum("i...,i...->i", a, b), (2, 2, 3), (2, 3)
    )
    table.op("einsum ij,jk->k", lambda a, b: torch.einsum("ij,jk->k", a, b), (2, 1), (3, 2))
    table.op(
        "einsum ijk,kjl->li", lambda a, b: torch.einsum("ijk,kjl->li", a, b), (2, 3, 2), (2, 3, 2)
    )
    table.op(
        "einsum ij,kl,jk,l->i",
        lambda a, b, c, d: torch.einsum("ij,kl,jk,l->i", a, b, c, d),
        (2, 3),
        (2, 3),
        (3, 2),
        (3,),
    )
    table.op(
        "einsum bi,oij,bj->bo",
        lambda a, b, c: torch.einsum("bi,oij,bj->bo", a, b, c),
        (2, 2),
        (3, 2, 2),
        (2, 2),
    )
    table.op("einsum ,i->i", lambda a, b: torch.einsum(",i->i", a, b), (), (2,))
    table.op("einsum ik,kj", lambda a, b: torch.einsum("ik,kj", a, b), (2, 0), (0, 3))
    table.op(
        "einsum ij,kj",
        lambda a, b: torch.einsum("ij,kj", a, b),
        torch.tensor([[1, 2], [3, -4]]),
        torch.tensor([[5, 6]]),
    )


def add_reductions(table: Table) -> None:
    table.op("prod", lambda a: a.prod(), (2, 3))
    table.op("prod axis", lambda a: a.prod(0, True), (5, 2))
    table.op("prod of a long row", lambda a: a.prod(-1), torch.linspace(0.7, 1.3, 70))
    table.op("prod with zeros", lambda a: a.prod(1), WITH_ZEROS)
    table.op("prod of nothing", lambda a: a.prod(1), (2, 0))
    table.op("prod of integers", lambda a: a.prod(), torch.tensor([200, 3, 7], dtype=torch.uint8))
    table.op("cumprod", lambda a: a.cumprod(0), (3, 2))
    table.op("cumprod with zeros", lambda a: a.cumprod(-1), WITH_ZEROS)
    table.op("cumprod of a vector", lambda a: a.cumprod(0), torch.tensor([2.0, -1.5, 0.0, 3.0]))
    table.op("cumprod without axes", lambda a: a.cumprod(0), ())
    table.op("cumprod of integers", lambda a: a.cumprod(0), torch.tensor([2, -3, 4]))
    table.op("median", lambda a: a.median(), (4, 9))
    table.op("median with ties", lambda a: a.median(), TIED, smooth=False)
    table.op(
        "median with NaN", lambda a: a.median(), torch.tensor([1, nan, 2, nan, 0]), smooth=False
    )
    table.op("median of nothing", lambda a: a.detach().median(), (0,))
    table.op("median axis", lambda a: a.median(0, True).values, (4, 3))
    table.op(
        "median indices",
        lambda a: a.median(1).indices,
        torch.tensor([[2, 1, 2, 2], [0, nan, nan, 1]]),
    )
    table.op("unique", lambda a: a.detach().unique(), torch.tensor([[2, nan, 1], [2, nan, -inf]]))
    table.op("unique inverse", lambda a: a.unique(return_inverse=True)[1], TIED)
    table.op("unique counts", lambda a: a.unique(return_counts=True)[1], TIED)
    table.op("unique of nothing", lambda a: a.unique(return_counts=True)[1], (0,))
    table.op("unique columns", lambda a: a.unique(dim=1), COLUMNS)
    table.op("unique columns inverse", lambda a: a.unique(return_inverse=True, dim=-1)[1], COLUMNS)
    table.op(
        "searchsorted",
        lambda a, b: torch.searchsorted(a, b),
        torch.tensor([1.0, 3, 3, 5, 9]),
        torch.tensor([[3, -inf, 9], [nan, 4, 10]]),
    )
    table.op(
        "searchsorted rows",
        lambda a, b: torch.searchsorted(a, b, right=True),
        torch.tensor([[1, 3, 3], [2, 4, 6]]),
        torch.tensor([[3, 0], [6, 5]]),
    )
    table.op("searchsorted a number", lambda a: torch.searchsorted(a, 2.5), torch.tensor([1, 2, 3]))


def main() -> None:
    table = Table("array_table")
    add_subscripts(table)
    add_rearranging(table)
    add_products(table)
    add_reductions(table)
    table.save()


if __name__ == "__main__":
    main()
