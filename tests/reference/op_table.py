"""Stores PyTorch's results for a table of tests/support/op_table.hpp.

A script makes a `Table`, adds one row for each row in C++, and saves it beside itself.
Inputs and weights are f32 numbers, so that they are exact in both dtypes; results are f64.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias
from zlib import crc32

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

Function = Callable[..., Tensor]
# A tensor, or the shape of one to draw from the normal distribution.
Input: TypeAlias = Tensor | tuple[int, ...]

ADAM_STEPS = 50
ADAM_LEARNING_RATE = 0.01


def _widen(x: Tensor) -> Tensor:
    return x.double() if x.is_floating_point() else x


def _output_weights(output: Tensor) -> Tensor:
    """What each output element counts for in the gradients; the C++ side has the same formula."""
    return torch.cos(torch.arange(output.numel(), dtype=torch.float64) + 1).reshape(output.shape)


class Table:
    def __init__(self, name: str) -> None:
        self._name = name
        self._tensors: dict[str, Tensor] = {}
        self._kinked: list[str] = []
        torch.set_num_threads(1)
        torch.manual_seed(0)

    def op(self, name: str, function: Function, *inputs: Input, smooth: bool = True) -> None:
        """A row for `function(*inputs)`. Unless `smooth`, finite differences are not tried."""
        self.layer(
            name, nn.Module(), *inputs, call=lambda _, *given: function(*given), smooth=smooth
        )

    def layer(
        self,
        name: str,
        module: nn.Module,
        *inputs: Input,
        call: Function = nn.Module.__call__,
        smooth: bool = True,
    ) -> None:
        """A row for `call(module, *inputs)`, with the module's weights and in its mode."""
        arguments = self._store_start(name, module, inputs)
        sources = {
            str(position): x.requires_grad_()
            for position, x in enumerate(arguments)
            if x.is_floating_point()
        } | dict(module.named_parameters())
        output = call(module, *arguments)
        self._store(f"{name}/output", output)
        if output.requires_grad:
            (output * _output_weights(output)).sum().backward()
        for source, x in sources.items():
            if x.grad is not None:
                self._store(f"{name}/gradient/{source}", x.grad)
        for buffer, x in module.named_buffers():
            self._store(f"{name}/after/{buffer}", x)
        if not smooth:
            self._kinked.append(name)

    def adam_run(self, name: str, model: nn.Module, loss: Function, *inputs: Input) -> None:
        """For `check_follows_pytorch`: `loss(model, *inputs)` before each step."""
        arguments = self._store_start(name, model, inputs)
        adam = torch.optim.Adam(model.parameters(), lr=ADAM_LEARNING_RATE)
        losses = []
        for _ in range(ADAM_STEPS):
            adam.zero_grad()
            value = loss(model, *arguments)
            value.backward()
            adam.step()
            losses.append(value.detach())
        self._store(f"{name}/losses", torch.stack(losses))

    def save(self) -> None:
        path = Path(__file__).with_name(f"{self._name}.safetensors")
        save_file(self._tensors, path, {"kinked": "".join(f"[{row}]" for row in self._kinked)})

    def _store(self, key: str, x: Tensor) -> None:
        if key in self._tensors:
            raise ValueError(f"{key} is given twice")
        self._tensors[key] = x.detach().clone(memory_format=torch.contiguous_format)

    def _store_start(self, name: str, module: nn.Module, inputs: tuple[Input, ...]) -> list[Tensor]:
        """Stores the weights and inputs, makes the module f64, and returns the inputs as f64."""
        generator = torch.Generator().manual_seed(crc32(name.encode()))
        tensors = [
            x if isinstance(x, Tensor) else torch.randn(x, generator=generator) for x in inputs
        ]
        for position, x in enumerate(tensors):
            self._store(f"{name}/input/{position}", x)
        for key, x in module.state_dict().items():
            self._store(f"{name}/state/{key}", x)
        module.double()
        return [_widen(x).clone() for x in tensors]
