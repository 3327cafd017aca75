"""Moves weights and arrays between tapegrad and the real PyTorch, safetensors and NumPy.

cmake --build build --target interop digits && python tests/interop/check.py build/bin
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, load_model, save_model
from torch import nn

SAMPLE = Path(__file__).parents[2] / "examples/digits/sample"
TOLERANCE = 1e-5


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(20, 16)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(16, 4, 32, batch_first=True) for _ in range(2)
        )
        self.head = nn.Linear(16, 20)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.embedding(tokens)
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.size(1))
        for block in self.blocks:
            x = block(x, mask, is_causal=True)
        return self.head(x)


def tied_model() -> nn.Module:
    embedding, head = nn.Embedding(20, 4), nn.Linear(4, 20)
    head.weight = embedding.weight
    return nn.Sequential(embedding, head)


def models_and_inputs() -> dict[str, tuple[nn.Module, torch.Tensor]]:
    mlp = nn.Sequential(nn.Linear(12, 32), nn.ReLU(), nn.Linear(32, 5))
    block = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)]
    cnn = nn.Sequential(*block, nn.Flatten(), nn.Linear(128, 5))
    return {
        "mlp": (mlp, torch.randn(6, 12)),
        "cnn": (cnn, torch.randn(6, 3, 8, 8)),
        "transformer": (Transformer(), torch.randint(20, (6, 9))),
        "tied": (tied_model(), torch.randint(20, (6,))),
    }


def require_close(what: str, ours: np.ndarray | float, theirs: torch.Tensor) -> None:
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=0, atol=TOLERANCE, err_msg=what)
    print(f"{what}: differs by at most {np.abs(ours - theirs.numpy()).max():.1e}")


def offer_weights(model: nn.Module, inputs: torch.Tensor, folder: Path) -> None:
    folder.mkdir()
    for weight in model.parameters():
        weight += 0.1 * torch.randn_like(weight)  # leaves no bias at 0 and no norm's weight at 1
    model(inputs)  # moves the running statistics
    model.eval()
    np.save(folder / "inputs.npy", inputs.numpy())
    save_model(model, str(folder / "theirs.safetensors"))


def check_weights(model: nn.Module, inputs: torch.Tensor, folder: Path) -> None:
    require_close(f"{folder.name} from PyTorch", np.load(folder / "theirs.npy"), model(inputs))
    load_model(model, folder / "ours.safetensors", strict=True)
    with safe_open(folder / "ours.safetensors", "pt") as file:
        assert file.metadata()["format"] == "pt"
    require_close(f"{folder.name} to PyTorch", np.load(folder / "ours.npy"), model(inputs))


def offer_arrays(folder: Path) -> None:
    (folder / "arrays").mkdir()
    (folder / "copies").mkdir()
    values = np.arange(24).reshape(2, 3, 4)
    for dtype in ["float32", "float64", "int64", "uint8", "bool"]:
        for i, array in enumerate([values, values.T, values[0, 1], values[0, 1, 2], values[:0]]):
            np.save(folder / "arrays" / f"{dtype}-{i}.npy", array.astype(dtype))


def check_arrays(folder: Path) -> None:
    files = sorted((folder / "arrays").iterdir())
    for file in files:
        copy = np.load(folder / "copies" / file.name)
        np.testing.assert_array_equal(copy, np.load(file), err_msg=file.name, strict=True)
    print(f"{len(files)} arrays came back as they were")


def digits_network(weights: Path) -> nn.Module:
    """The network that the metadata of a `digits` model describes, with its weights."""
    with safe_open(weights, "pt") as file:
        plan = json.loads(file.metadata()["architecture"])
    network, kernel = nn.Sequential(), plan["kernel"]

    def shape() -> torch.Size:
        return network(torch.zeros(2, *plan["input"])).shape

    for channels in plan["channels"]:
        network.append(nn.Conv2d(shape()[1], channels, kernel, padding=kernel // 2, bias=False))
        network.extend([nn.MaxPool2d(2)] if min(shape()[2:]) >= 4 else [])
        network.extend([nn.BatchNorm2d(channels), nn.ReLU()])
    network.append(nn.Flatten())
    for width in plan["hidden"]:
        network.extend([nn.Linear(shape()[1], width), nn.ReLU()])
        network.extend([nn.Dropout(plan["dropout"])] if plan["dropout"] > 0 else [])
    network.append(nn.Linear(shape()[1], len(plan["classes"])))
    network.load_state_dict(load_file(weights), strict=True)
    return network.eval()


def read_sample(name: str, header: int) -> torch.Tensor:
    return torch.tensor(np.frombuffer(gzip.open(SAMPLE / name).read(), np.uint8, offset=header))


def score_digits(weights: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss and the accuracy on the bundled test digits."""
    images = read_sample("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    labels = read_sample("t10k-labels-idx1-ubyte.gz", 8).long()
    logits = digits_network(weights)(images)
    return nn.functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).double().mean()


def check_digits(program: Path, model: str, run: Path) -> None:
    flags = ["--model", model, "--dropout", "0.1", "--epochs", "1", "--out", str(run), "--json"]
    printed = subprocess.run([program, "train", *flags], capture_output=True, check=True).stdout
    result = json.loads(printed.splitlines()[-1])
    loss, accuracy = score_digits(run / "model.safetensors")
    require_close(f"the loss of digits' {model}", result["test_loss"], loss)
    require_close(f"the accuracy of digits' {model}", result["test_accuracy"], accuracy)


@torch.no_grad()
def main(programs: Path, folder: Path) -> None:
    torch.manual_seed(0)
    models = models_and_inputs()
    for name, (model, inputs) in models.items():
        offer_weights(model, inputs, folder / name)
    offer_arrays(folder)
    subprocess.run([programs / "interop", folder], check=True)
    for name, (model, inputs) in models.items():
        check_weights(model, inputs, folder / name)
    check_arrays(folder)
    for name in ["mlp", "cnn"]:
        check_digits(programs / "digits", name, folder / f"digits-{name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
