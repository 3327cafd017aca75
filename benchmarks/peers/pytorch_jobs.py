"""PyTorch as a contender: `pytorch_jobs.py FOLDER eager|compiled|foreach`."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import torch
from formulas import Functions, find_formula, make_inputs, wave
from protocol import Job, read_batches, read_weights, serve
from python_files import file_job
from pytorch_models import make_model
from torch import Tensor, optim
from torch.nn.functional import cross_entropy, silu, softplus

MODE = sys.argv[2]
FASTEST = {"foreach": True} if MODE == "foreach" else {"fused": True}
# With tapegrad's defaults. Those without a fused form run as foreach or as a plain loop.
RULES: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": partial(optim.SGD, lr=1e-2, **FASTEST),
    "momentum": partial(optim.SGD, lr=1e-2, momentum=0.9, **FASTEST),
    "nesterov": partial(optim.SGD, lr=1e-2, momentum=0.9, nesterov=True, **FASTEST),
    "adagrad": partial(optim.Adagrad, lr=1e-2, eps=1e-7, **FASTEST),
    "rmsprop": partial(optim.RMSprop, lr=1e-3, alpha=0.9, eps=1e-7, foreach=MODE == "foreach"),
    "adadelta": partial(optim.Adadelta, foreach=MODE == "foreach"),
    "adam": partial(optim.Adam, **FASTEST),
    "amsgrad": partial(optim.Adam, amsgrad=True, **FASTEST),
    "adamw": partial(optim.AdamW, **FASTEST),
}


def training_job(workload: str, folder: Path) -> Job:
    model = make_model(workload)
    parameters = list(model.parameters())
    weights = read_weights(folder, [tuple(p.shape) for p in parameters])
    for parameter, weight in zip(parameters, weights, strict=True):
        parameter.data.copy_(torch.from_numpy(weight))
    batches = cycle([tuple(map(torch.from_numpy, batch)) for batch in read_batches(folder)])
    optimizer = RULES["sgd" if workload == "online" else "adam"](parameters)
    latest = torch.zeros(())

    def compute(inputs: Tensor, labels: Tensor) -> Tensor:
        logits = model(inputs)
        return logits if workload == "inference" else cross_entropy(logits, labels)

    if MODE == "compiled":
        torch.compiler.reset()
        compute = torch.compile(compute, dynamic=False)

    def train() -> None:
        nonlocal latest
        latest = compute(*next(batches))
        optimizer.zero_grad()
        latest.backward()
        optimizer.step()

    def infer() -> None:
        nonlocal latest
        with torch.inference_mode():
            latest = compute(*next(batches))

    return Job(infer if workload == "inference" else train, lambda: latest.abs().sum().item())


def update_job(rule: str, count: int, size: int) -> Job:
    parameters = [torch.ones(size, requires_grad=True) for _ in range(count)]
    for parameter in parameters:
        parameter.grad = torch.linspace(0.5, 1, size)
    if rule != "lion":
        return Job(RULES[rule](parameters).step, lambda: parameters[0][0].item())

    # PyTorch has no Lion; this is the rule in foreach ops.
    gradients = [p.grad for p in parameters]
    averages = [torch.zeros(size) for _ in parameters]

    @torch.no_grad()
    def lion() -> None:
        directions = torch._foreach_lerp(averages, gradients, 0.1)
        torch._foreach_sign_(directions)
        torch._foreach_add_(parameters, directions, alpha=-1e-4)
        torch._foreach_lerp_(averages, gradients, 0.01)

    return Job(lion, lambda: parameters[0][0].item())


def formula_job(name: str, rows: int, columns: int, backward: bool) -> Job:
    functions = Functions(
        torch.erf, torch.sigmoid, silu, torch.sin, softplus, torch.tanh, torch.where
    )
    kinds, formula = find_formula(name, functions)
    inputs = [torch.from_numpy(x) for x in make_inputs(kinds, rows, columns)]
    tracked = [x.requires_grad_(backward) for x in inputs[: len(kinds.rstrip("c"))]]
    weights = torch.from_numpy(wave((rows, columns), 9))
    torch.compiler.reset()
    compiled = torch.compile(formula, dynamic=False)
    latest = compiled(*inputs)

    def run() -> None:
        nonlocal latest
        latest = compiled(*inputs)
        if backward:
            latest = torch.autograd.grad(latest, tracked, [weights] * len(latest))

    return Job(run, lambda: latest[0].abs().mean().item())


def make_job(words: list[str], folder: Path) -> Job:
    if words[0] == "formula":
        return formula_job(words[1], int(words[2]), int(words[3]), words[4] == "backward")
    if words[0] == "file":
        return file_job(words[1], Path(words[2]))
    if words[0] == "update":
        return update_job(words[1], int(words[2]), int(words[3]))
    return training_job(words[1], folder / words[1])


torch.set_flush_denormal(True)
serve(make_job, torch.set_num_threads)
