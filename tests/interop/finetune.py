"""Compares the ResNet-18 of examples/finetune with timm's: logits, inputs and 20 training steps.

cmake --build build --target interop_finetune
python tests/interop/finetune.py build/bin resnet18/model.safetensors PHOTO...
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn

SAMPLE = Path(__file__).parents[2] / "examples/digits/sample"
BATCH, BATCHES, STEPS = 16, 4, 20


def pretrained(weights: Path) -> nn.Module:
    model = timm.create_model("resnet18.a1_in1k")
    model.load_state_dict(load_file(weights))
    return model


def digits() -> tuple[torch.Tensor, torch.Tensor]:
    """The first few of the bundled digits, as 64 by 64 colour images."""

    def read(name: str, header: int) -> torch.Tensor:
        return torch.tensor(np.frombuffer(gzip.open(SAMPLE / name).read(), np.uint8, offset=header))

    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)[: BATCH * BATCHES]
    images = nn.functional.interpolate(images / 255, size=64, mode="bilinear")
    labels = read("train-labels-idx1-ubyte.gz", 8)[: BATCH * BATCHES].long()
    # On a flat background, rounding alone would decide which pixel each max-pool takes.
    noise = torch.randn(len(images), 3, 64, 64, generator=torch.Generator().manual_seed(0))
    return (images - 0.45) / 0.225 + 0.3 * noise, labels


def fine_tuning_losses(weights: Path, folder: Path, dtype: torch.dtype) -> np.ndarray:
    model = pretrained(weights)
    model.fc = nn.Linear(512, 10)
    model.fc.load_state_dict(load_file(folder / "head.safetensors"))
    model.to(dtype)
    sgd = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9, weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.StepLR(sgd, 10, 0.1)
    images, labels = digits()
    batches = list(zip(images.to(dtype).split(BATCH), labels.split(BATCH), strict=True))
    losses = []
    for step in range(STEPS):
        inputs, targets = batches[step % BATCHES]
        loss = nn.functional.cross_entropy(model(inputs), targets)
        sgd.zero_grad()
        loss.backward()
        sgd.step()
        schedule.step()
        losses.append(loss.item())
    return np.array(losses)


def compare(name: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> bool:
    difference = np.abs(ours - theirs).max()
    print(f"{name}: largest difference {difference:.2g} (allowed: {tolerance:.2g})")
    return bool(difference <= tolerance)


def check(programs: Path, weights: Path, photos: list[Path], folder: Path) -> bool:
    torch.manual_seed(0)
    model = pretrained(weights).eval()
    config = timm.data.resolve_model_data_config(model)
    prepare = timm.data.create_transform(**config)
    images = [Image.open(photo).convert("RGB") for photo in photos]
    inputs = torch.stack([prepare(image) for image in images])
    crops, labels = digits()
    for name, array in {"inputs": inputs, "crops": crops, "labels": labels}.items():
        np.save(folder / f"{name}.npy", array.numpy())
    Image.fromarray(np.asarray(images[0])).save(folder / "photo.png")
    save_file(nn.Linear(512, 10).state_dict(), folder / "head.safetensors")
    subprocess.run([programs / "interop_finetune", weights, folder], check=True)

    def ours(name: str) -> np.ndarray:
        return np.load(folder / f"{name}.npy")

    double = fine_tuning_losses(weights, folder, torch.float64)
    single = fine_tuning_losses(weights, folder, torch.float32)
    print(f"PyTorch's loss goes from {double[0]:.4f} to {double[-1]:.4f}")
    # In f32, two correct programs drift apart, so PyTorch's own drift from f64 is the yardstick.
    drift = np.abs(single - double).max()
    for name, losses in {"PyTorch's": single, "ours": ours("float32")}.items():
        print(f"f32 against f64 at each step, {name}:", *(f"{x:.0e}" for x in abs(losses - double)))
    levels = 255 * np.reshape(config["std"], (3, 1, 1))
    off = np.abs(ours("photo") - inputs[0].numpy()) * levels
    print(f"prepared photo: mean difference {off.mean():.2f} of 255, largest {off.max():.0f}")
    return all(
        [
            off.mean() < 0.5,
            compare("logits", ours("logits"), model(inputs).detach().numpy(), 1e-4),
            compare("losses in f64", ours("float64"), double, 1e-9),
            compare("first loss in f32", ours("float32")[:1], single[:1], 1e-4),
            compare("losses in f32", ours("float32"), single, drift),
        ]
    )


if __name__ == "__main__":
    programs, weights, *photos = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if check(programs, weights, photos, Path(scratch)) else 1)
