"""Writes optimizers.safetensors: where PyTorch's rules and schedules go in 200 steps."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, optim
from torch.optim import lr_scheduler

STEPS = 200
KEPT_STEPS = (1, 20, 100, 200)
SIZE = 19  # a whole vector and a part of one
RATE = 0.05

MakeOptimizer = Callable[[list[Tensor]], optim.Optimizer]
MakeSchedule = Callable[[optim.Optimizer], lr_scheduler.LRScheduler]

torch.set_num_threads(1)
torch.manual_seed(0)
START = 0.3 * torch.randn(SIZE)
# Sizes differ by element, so that eps matters, and shrink with time, so that AMSGrad does.
GRADIENTS = (
    (torch.randn(STEPS, SIZE) + 0.3)
    * torch.logspace(-6, 0, SIZE)
    * torch.logspace(0, -1, STEPS)[:, None]
)
METRICS = torch.linspace(1, 0.7, STEPS) + 0.03 * torch.randn(STEPS)

RULES: dict[str, MakeOptimizer] = {
    "sgd": partial(optim.SGD, lr=1e-2),
    "sgd tuned": partial(optim.SGD, lr=0.05, weight_decay=0.1),
    "momentum": partial(optim.SGD, lr=1e-2, momentum=0.9),
    "momentum tuned": partial(optim.SGD, lr=0.02, momentum=0.8, weight_decay=0.1),
    "nesterov": partial(optim.SGD, lr=0.02, momentum=0.8, weight_decay=0.1, nesterov=True),
    "adagrad": partial(optim.Adagrad, lr=1e-2, eps=1e-7),
    "adagrad tuned": partial(optim.Adagrad, lr=0.02, eps=1e-3, weight_decay=0.1),
    "rmsprop": partial(optim.RMSprop, lr=1e-3, alpha=0.9, eps=1e-7),
    "rmsprop tuned": partial(optim.RMSprop, lr=2e-3, alpha=0.99, eps=1e-2, weight_decay=0.1),
    "adadelta": optim.Adadelta,
    "adadelta tuned": partial(optim.Adadelta, lr=0.5, rho=0.95, eps=1e-4, weight_decay=0.1),
    "adam": optim.Adam,
    "adam tuned": partial(optim.Adam, lr=0.01, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1),
    "amsgrad": partial(optim.Adam, lr=0.01, betas=(0.9, 0.95), amsgrad=True),
    "adamw": optim.AdamW,
    "adamw tuned": partial(
        optim.AdamW, lr=0.01, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1, amsgrad=True
    ),
}


def warm_cosine(optimizer: optim.Optimizer) -> lr_scheduler.LRScheduler:
    rise = lr_scheduler.LinearLR(optimizer, start_factor=0.1, total_iters=30)
    fall = lr_scheduler.CosineAnnealingLR(optimizer, T_max=170)
    return lr_scheduler.SequentialLR(optimizer, [rise, fall], milestones=[30])


one_cycle = partial(lr_scheduler.OneCycleLR, max_lr=RATE, total_steps=STEPS)
plateau = lr_scheduler.ReduceLROnPlateau
SCHEDULES: dict[str, MakeSchedule] = {
    "step_decay": partial(lr_scheduler.StepLR, step_size=30, gamma=0.5),
    "exponential": partial(lr_scheduler.ExponentialLR, gamma=0.98),
    "cosine": partial(lr_scheduler.CosineAnnealingLR, T_max=STEPS, eta_min=0.1 * RATE),
    "warmup": partial(lr_scheduler.LinearLR, start_factor=1 / 21, total_iters=20),
    "warm cosine": warm_cosine,
    "one_cycle": partial(one_cycle, cycle_momentum=False),
    "one_cycle tuned": partial(one_cycle, pct_start=0.123, div_factor=10, final_div_factor=100),
    "plateau": partial(plateau, eps=0),
    "plateau tuned": partial(
        plateau, mode="max", factor=0.7, patience=3, threshold=0.01, cooldown=5, min_lr=0.01 * RATE
    ),
    "function": partial(lr_scheduler.LambdaLR, lr_lambda=lambda step: (1 + step) ** -0.5),
}


def descend(
    make_optimizer: MakeOptimizer, dtype: torch.dtype, make_schedule: MakeSchedule | None = None
) -> tuple[Tensor, Tensor]:
    """The weights after KEPT_STEPS, and the rate of every step."""
    weight = START.to(dtype, copy=True).requires_grad_()
    optimizer = make_optimizer([weight])
    schedule = make_schedule(optimizer) if make_schedule else None
    kept, rates = [], []
    for step in range(STEPS):
        rates.append(optimizer.param_groups[0]["lr"])
        weight.grad = GRADIENTS[step].to(dtype, copy=True)
        optimizer.step()
        if isinstance(schedule, plateau):
            schedule.step(METRICS[step].item())
        elif schedule:
            schedule.step()
        if step + 1 in KEPT_STEPS:
            kept.append(weight.detach().clone())
    return torch.stack(kept), torch.tensor(rates, dtype=torch.float64)


def moving_average() -> Tensor:
    """The average of a weight that takes each of the gradients as its value."""
    model = torch.nn.Linear(SIZE, 1, bias=False, dtype=torch.float64).requires_grad_(False)
    update = optim.swa_utils.get_ema_multi_avg_fn(0.99)
    average = optim.swa_utils.AveragedModel(model, multi_avg_fn=update)
    for value in GRADIENTS:
        model.weight.copy_(value)
        average.update_parameters(model)
    return next(average.parameters())[0]


def softmax_regression() -> dict[str, Tensor]:
    """A convex problem, and the minimum that L-BFGS finds."""
    inputs, labels = torch.randn(40, 5) * torch.logspace(-1, 1, 5), torch.randint(3, (40,))
    model = torch.nn.Linear(5, 3, dtype=torch.float64)
    lbfgs = optim.LBFGS(
        model.parameters(),
        max_iter=500,
        tolerance_grad=1e-12,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def closure() -> Tensor:
        lbfgs.zero_grad()
        penalty = 0.01 / 2 * sum(p.square().sum() for p in model.parameters())
        loss = torch.nn.functional.cross_entropy(model(inputs.double()), labels) + penalty
        loss.backward()
        return loss

    lbfgs.step(closure)
    problem = {"inputs": inputs, "labels": labels, **model.state_dict()}
    return {f"regression {name}": tensor for name, tensor in problem.items()}


results = {"start": START, "gradients": GRADIENTS, "metrics": METRICS, "average": moving_average()}
for label, precision in {"f32": torch.float32, "f64": torch.float64}.items():
    for name, rule in RULES.items():
        results[f"{name} {label}"], _ = descend(rule, precision)
    for name, make in SCHEDULES.items():
        path = descend(partial(optim.Adam, lr=RATE), precision, make)
        results[f"{name} {label}"], results[f"{name} rates"] = path
save_file(results | softmax_regression(), Path(__file__).with_suffix(".safetensors"))
