"""Two recipes of `digits train` in PyTorch: `pytorch_digits.py DATA small|default THREADS`.

Prints the seconds that the training loop took, and the test accuracy.
"""

import math
import sys
import time
from pathlib import Path

import torch
from idx import read_mnist
from pytorch_models import mlp
from torch import Tensor
from torch.nn.functional import affine_grid, cross_entropy, grid_sample


def distort(images: Tensor) -> Tensor:
    turn, zoom, shear, right, down = torch.rand(5, len(images)) * 2 - 1
    scale = 1 + 0.1 * zoom
    cos, sin = (turn * math.radians(12)).cos() / scale, (turn * math.radians(12)).sin() / scale
    maps = torch.stack([cos, 0.1 * shear - sin, right / 7, sin, cos, down / 7], 1).view(-1, 2, 3)
    grid = affine_grid(maps, list(images.shape), align_corners=False)
    return grid_sample(images, grid, align_corners=False)


def main() -> None:
    data, is_small = Path(sys.argv[1]), sys.argv[2] == "small"
    torch.set_num_threads(int(sys.argv[3]))
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    images, labels = map(torch.from_numpy, read_mnist(data, "train"))
    model = mlp([784, 128, 10] if is_small else [784, 512, 256, 10])
    epochs, batch_size = (10, 64) if is_small else (20, 128)
    rate, decay = (1e-3, 0.0) if is_small else (2e-3, 1e-2)
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)
    steps = epochs * math.ceil(len(images) / batch_size)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    start = time.perf_counter()
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(batch_size):
            inputs = images[batch] if is_small else distort(images[batch])
            optimizer.zero_grad()
            cross_entropy(model(inputs), labels[batch]).backward()
            optimizer.step()
            if not is_small:
                cosine.step()
    seconds = time.perf_counter() - start

    images, labels = map(torch.from_numpy, read_mnist(data, "t10k"))
    with torch.inference_mode():
        print(seconds, (model(images).argmax(1) == labels).float().mean().item())


main()
