"""PyTorch's results for tests/autograd/linalg_table.cpp: linear algebra, sparse products, CTC."""

from collections.abc import Iterable
from functools import partial

import torch
from op_table import Table
from torch import Tensor, linalg
from torch.nn import functional


def joined(parts: Iterable[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def invertible(*shape: int) -> Tensor:
    """Well conditioned, with the large elements off the diagonal so that rows must be swapped."""
    return torch.randn(shape) + 4 * torch.eye(shape[-1]).roll(1, 0)


def strong_diagonal(*shape: int) -> Tensor:
    """Far from singular, with eigenvalues and singular values that lie well apart."""
    return 0.2 * torch.randn(shape) + torch.eye(*shape[-2:]) * torch.arange(1, shape[-1] + 1)


def add_solvers(table: Table) -> None:
    table.op("solve", linalg.solve, invertible(2, 3, 3), (2, 3, 2))
    table.op("solve broadcast", linalg.solve, invertible(2, 1, 3, 3), (2, 3, 1))
    table.op("solve vector", linalg.solve, invertible(2, 3, 3), (3,))
    table.op("solve vectors", linalg.solve, invertible(2, 3, 3), (2, 3))
    table.op("solve right", partial(linalg.solve, left=False), invertible(2, 3, 3), (2, 2, 3))
    table.op("solve empty", linalg.solve, (2, 0, 0), (2, 0, 2))
    for name, options, b in [
        ("lower", {"upper": False}, (2, 3, 5)),
        ("upper", {"upper": True}, (3, 2)),
        ("right", {"upper": True, "left": False}, (2, 2, 3)),
        ("unit", {"upper": False, "unitriangular": True}, (2, 3, 2)),
    ]:
        solve = partial(linalg.solve_triangular, **options)
        table.op(f"solve_triangular {name}", solve, strong_diagonal(2, 3, 3), b)
    table.op("inv", linalg.inv, invertible(2, 3, 3))
    table.op("logdet", torch.logdet, invertible(2, 3, 3))
    table.op("slogdet", lambda a: joined(linalg.slogdet(a)), invertible(2, 4, 4))


def eigh(a: Tensor) -> Tensor:
    values, vectors = linalg.eigh(a + a.mT)
    return joined([values, vectors * vectors[..., :1, :]])


def svd(a: Tensor, full_matrices: bool = False) -> Tensor:
    """Each vector is multiplied by an element of itself, which cancels its arbitrary sign."""
    u, s, vh = linalg.svd(a, full_matrices)
    u, vh = u[..., : s.size(-1)], vh[..., : s.size(-1), :]
    return joined([u * u[..., :1, :], s, vh * u[..., :1, :].mT])


def add_factorisations(table: Table) -> None:
    square = strong_diagonal(2, 3, 3)
    table.op("cholesky", lambda a: linalg.cholesky(a + a.mT), square)
    table.op("cholesky upper", lambda a: linalg.cholesky(a + a.mT, upper=True), square)
    table.op("cholesky of one triangle", linalg.cholesky, square, smooth=False)
    table.op("cholesky of the other", partial(linalg.cholesky, upper=True), square, smooth=False)
    table.op("eigh", eigh, square)
    table.op("eigh of one triangle", lambda a: linalg.eigh(a)[0], square, smooth=False)
    table.op("eigh of the other", lambda a: linalg.eigh(a, "U")[0], square, smooth=False)
    for name, shape in [("square", (2, 3, 3)), ("tall", (2, 4, 2)), ("wide", (2, 2, 4))]:
        table.op(f"qr {name}", lambda a: joined(linalg.qr(a)), shape)
        table.op(f"svd {name}", svd, strong_diagonal(*shape))
    table.op("svd full", partial(svd, full_matrices=True), strong_diagonal(1, 6, 5))


def sparse_matmul(values: Tensor, dense: Tensor, indices: Tensor) -> Tensor:
    return torch.sparse.mm(torch.sparse_coo_tensor(indices, values, (4, 3)), dense)


def add_sparse(table: Table) -> None:
    indices = torch.tensor([[3, 0, 1, 0, 3], [2, 1, 0, 1, 0]])  # a repeat, and an empty row
    table.op("sparse matmul", sparse_matmul, (5,), (3, 9), indices)
    table.op(
        "sparse times vector",
        lambda values, x, at: sparse_matmul(values, x[:, None], at)[:, 0],
        (5,),
        (3,),
        indices,
    )
    table.op(
        "sparse to_dense",
        lambda values, at: torch.sparse_coo_tensor(at, values, (4, 3)).to_dense().T,
        (5,),
        indices,
    )


def ctc(logits: Tensor, *targets_and_lengths: Tensor, **options: int | str) -> Tensor:
    return functional.ctc_loss(logits.log_softmax(-1), *targets_and_lengths, **options)


def add_ctc(table: Table) -> None:
    padded = torch.tensor([[1, 1, 2], [2, -1, -1], [-1, -1, -1]])
    steps, lengths = torch.tensor([5, 3, 2]), torch.tensor([3, 1, 0])
    table.op("ctc_loss", ctc, (5, 3, 3), padded, steps, lengths)
    table.op(
        "ctc_loss joined",
        partial(ctc, blank=2, reduction="none"),
        (5, 3, 3),
        torch.tensor([0, 1, 0, 1]),
        steps,
        lengths,
    )
    table.op(
        "ctc_loss zero_infinity",
        partial(ctc, reduction="sum", zero_infinity=True),
        (3, 3, 3),
        padded,
        torch.tensor([3, 3, 1]),
        lengths,
    )
    table.op(
        "ctc_loss unbatched",
        partial(ctc, reduction="none"),
        (12, 3),
        torch.tensor([1, 2, 2, 1, 2, 1, 1, 2, 1]),
        torch.tensor(12),
        torch.tensor(9),
    )


def main() -> None:
    table = Table("linalg_table")
    add_solvers(table)
    add_factorisations(table)
    add_sparse(table)
    add_ctc(table)
    table.save()


if __name__ == "__main__":
    main()
