"""The formulas of cpp/formula_jobs.cpp, for any library that has these few functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Function = Callable[..., Any]


@dataclass
class Functions:
    erf: Function
    sigmoid: Function
    silu: Function
    sin: Function
    softplus: Function
    tanh: Function
    where: Function


def find_formula(name: str, f: Functions) -> tuple[str, Callable[..., tuple[Any, ...]]]:
    """A letter for each input, as in the C++ file, and the function."""

    def huber(x: Any, target: Any) -> tuple[Any]:
        size = abs(x - target)
        return (f.where(size < 1, 0.5 * size * size, size - 0.5),)

    def gru(xr: Any, xz: Any, xn: Any, hr: Any, hz: Any, hn: Any, h: Any) -> tuple[Any]:
        fresh = f.tanh(xn + f.sigmoid(xr + hr) * hn)
        return (fresh + f.sigmoid(xz + hz) * (h - fresh),)

    formulas: dict[str, tuple[str, Callable[..., tuple[Any, ...]]]] = {
        "gelu": ("x", lambda x: (0.5 * x * (1 + f.erf(x * (1 / math.sqrt(2)))),)),
        "silu": ("x", lambda x: (x * f.sigmoid(x),)),
        "huber": ("xx", huber),
        "mish": ("x", lambda x: (x * f.tanh(f.softplus(x)),)),
        "snake": ("xr", lambda x, a: (x + f.sin(a * x) ** 2 / a,)),
        "swiglu": ("xx", lambda gate, x: (f.silu(gate) * x,)),
        "rotary": ("xxcc", lambda x, y, c, s: (x * c - y * s, x * s + y * c)),
        "gru": ("xxxxxxx", gru),
    }
    return formulas[name]


def wave(shape: tuple[int, ...], phase: int) -> np.ndarray:
    angles = np.arange(math.prod(shape)) * 0.37 + phase
    return (2 * np.sin(angles)).astype(np.float32).reshape(shape)


def make_inputs(kinds: str, rows: int, columns: int) -> list[np.ndarray]:
    return [
        wave((rows, columns), i) if kind == "x" else 1.5 + wave((columns,), i) / 4
        for i, kind in enumerate(kinds)
    ]
