"""Writes transforms.safetensors: torchvision's results, for tests/data/transforms.cpp."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torchvision.transforms import InterpolationMode, RandomResizedCrop
from torchvision.transforms import functional as F

torch.manual_seed(0)
image = torch.randint(0, 256, (3, 11, 18), dtype=torch.uint8)
results = {"image": image}
for mode in (InterpolationMode.BILINEAR, InterpolationMode.BICUBIC):
    for size in (4, 15):
        resized = F.resize(image.float(), size, mode, antialias=True)
        results[f"{mode.value} {size}"] = resized.clamp(0, 255)
for height, width in ((4, 5), (6, 7), (14, 3), (12, 21)):
    results[f"crop {height} {width}"] = F.center_crop(image, [height, width])
results["normalized"] = F.normalize(image / 255, [0.5, 0.4, 0.3], [0.2, 0.3, 0.4])

# The mean top, left, height and width of the default random crop of a 40 by 60 image.
canvas = torch.zeros(3, 40, 60)
boxes = [RandomResizedCrop.get_params(canvas, [0.08, 1], [3 / 4, 4 / 3]) for _ in range(50_000)]
results["mean box"] = torch.tensor(boxes).float().mean(0)
packed = {name: x.contiguous() for name, x in results.items()}
save_file(packed, Path(__file__).with_suffix(".safetensors"))
