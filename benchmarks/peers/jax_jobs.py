"""JAX as a contender: each step is one jitted function with donated buffers."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from formulas import Functions, find_formula, make_inputs, wave
from jax import Array
from protocol import MLP_WIDTHS, VOCABULARY, Job, read_batches, read_weights, serve

Shapes = list[tuple[int, ...]]
Weights = list[Array]


def mlp(weights: Weights, x: Array) -> Array:
    x = x.reshape(len(x), -1)
    for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = jax.nn.relu(x @ w + b)
    return x @ weights[-2] + weights[-1]


def cnn(weights: Weights, x: Array) -> Array:
    x = x.transpose(0, 2, 3, 1)
    for w, b in (weights[0:2], weights[2:4]):
        layout = ("NHWC", "HWIO", "NHWC")
        x = jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout)
        window = (1, 2, 2, 1)
        x = jax.lax.reduce_window(
            jax.nn.relu(x + b), -jnp.inf, jax.lax.max, window, window, "VALID"
        )
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1) @ weights[4] + weights[5]


def transformer(weights: Weights, tokens: Array) -> Array:
    x = weights[0][tokens]
    for start in range(1, len(weights) - 2, 12):
        qkv, qkv_b, out, out_b, up, up_b, down, down_b, g1, b1, g2, b2 = weights[start : start + 12]
        q, k, v = jnp.split((x @ qkv + qkv_b).reshape(*x.shape[:2], 12, 32), 3, axis=2)
        heads = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
        x = jax.nn.standardize(x + heads @ out + out_b) * g1 + b1
        x = jax.nn.standardize(x + jax.nn.relu(x @ up + up_b) @ down + down_b) * g2 + b2
    return (x @ weights[-2] + weights[-1]).reshape(-1, VOCABULARY)


def lstm(weights: Weights, tokens: Array) -> Array:
    embedding, w_input, w_hidden, b_input, b_hidden, head, head_b = weights

    def step(state: tuple[Array, Array], projected: Array) -> tuple[tuple[Array, Array], Array]:
        i, f, g, o = jnp.split(projected + state[0] @ w_hidden, 4, axis=1)
        cell = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
        return (hidden, cell), hidden

    start = jnp.zeros((len(tokens), 256))
    _, x = jax.lax.scan(step, (start, start), embedding[tokens.T] @ w_input + b_input + b_hidden)
    return (x.transpose(1, 0, 2) @ head + head_b).reshape(-1, VOCABULARY)


def linear(inputs: int, outputs: int) -> Shapes:
    return [(outputs, inputs), (outputs,)]


def describe(workload: str) -> tuple[Callable[[Weights, Array], Array], Shapes]:
    """The model, and the shapes of its weights in PyTorch's order and layout."""
    if workload == "cnn":
        return cnn, [(16, 1, 3, 3), (16,), (32, 16, 3, 3), (32,), *linear(32 * 7 * 7, 10)]
    if workload == "transformer":
        block = linear(128, 384) + linear(128, 128) + linear(128, 512) + linear(512, 128)
        block += [(128,)] * 4
        return transformer, [(VOCABULARY, 128), *block * 4, *linear(128, VOCABULARY)]
    if workload == "lstm":
        cell: Shapes = [(1024, 256), (1024, 256), (1024,), (1024,)]
        return lstm, [(VOCABULARY, 256), *cell, *linear(256, VOCABULARY)]
    return mlp, [shape for pair in pairwise(MLP_WIDTHS[workload]) for shape in linear(*pair)]


def formula_job(name: str, rows: int, columns: int, backward: bool) -> Job:
    nn = jax.nn
    functions = Functions(
        jax.lax.erf, nn.sigmoid, nn.silu, jnp.sin, nn.softplus, jnp.tanh, jnp.where
    )
    kinds, formula = find_formula(name, functions)
    inputs = [jnp.array(x) for x in make_inputs(kinds, rows, columns)]
    weights, tracked = jnp.array(wave((rows, columns), 9)), len(kinds.rstrip("c"))

    @jax.jit
    def compute(inputs: list[Array], weights: Array) -> tuple[Array, ...]:
        if not backward:
            return formula(*inputs)
        outputs, pull = jax.vjp(lambda *x: formula(*x, *inputs[tracked:]), *inputs[:tracked])
        return (*pull((weights,) * len(outputs)), *outputs)

    latest = compute(inputs, weights)

    def run() -> None:
        nonlocal latest
        latest = compute(inputs, weights)

    return Job(run, lambda: float(abs(latest[0]).mean()), lambda: jax.block_until_ready(latest))


def make_job(words: list[str], folder: Path) -> Job:
    if words[0] == "formula":
        return formula_job(words[1], int(words[2]), int(words[3]), words[4] == "backward")
    workload = words[1]
    model, shapes = describe(workload)
    stored = read_weights(folder / workload, shapes)
    # JAX's own layouts: [in, out] and [height, width, in, out].
    weights = [jnp.array(w.transpose(2, 3, 1, 0) if w.ndim == 4 else w.T) for w in stored]
    if model in (transformer, lstm):
        weights[0] = jnp.array(stored[0])
    batches = cycle([tuple(map(jnp.array, batch)) for batch in read_batches(folder / workload)])
    optimizer = optax.sgd(1e-2) if workload == "online" else optax.adam(1e-3)
    state, latest, predict = optimizer.init(weights), jnp.zeros(()), jax.jit(model)

    def loss(weights: Weights, inputs: Array, labels: Array) -> Array:
        logits = model(weights, inputs)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    @partial(jax.jit, donate_argnums=(0, 1))
    def step(weights: Weights, state: Any, inputs: Array, labels: Array) -> tuple[Any, Any, Array]:
        value, gradients = jax.value_and_grad(loss)(weights, inputs, labels)
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(weights, updates), state, value

    def train() -> None:
        nonlocal weights, state, latest
        weights, state, latest = step(weights, state, *next(batches))

    def infer() -> None:
        nonlocal latest
        latest = predict(weights, next(batches)[0])

    return Job(
        infer if workload == "inference" else train,
        lambda: abs(jax.device_get(latest)).sum(),
        lambda: jax.block_until_ready((weights, latest)),
    )


# JAX sizes its thread pool from the cores that the process may use, which compare.py sets.
serve(make_job, lambda _: None)
