"""Files as PyTorch's users read and write them, with NumPy, pandas, Pillow and safetensors.

`python_files.py FOLDER SEED` writes the files that all contenders read.
"""

import gzip
import struct
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from protocol import Job
from safetensors.torch import load_file, save_file
from torch import Tensor

warnings.filterwarnings("ignore", "The given NumPy array is not writable")

SIDES = {"tiny": 4, "middling": 160, "large": 1200}


def read_idx(stored: np.ndarray) -> Tensor:
    shape = stored[4 : 4 + 4 * stored[3]].view(">u4")
    return torch.from_numpy(stored[4 + shape.nbytes :].reshape(shape))


def read_csv(path: Path) -> Tensor:
    if path.stat().st_size < 100_000:  # pandas is slow to start
        return torch.from_numpy(np.loadtxt(path, np.float32, delimiter=",", skiprows=1)[:, 1:])
    return torch.from_numpy(pd.read_csv(path, dtype=np.float32).to_numpy()[:, 1:].copy())


def read_picture(path: Path) -> Tensor:
    return torch.from_numpy(np.array(Image.open(path))).permute(2, 0, 1)


READERS: dict[str, Callable[[Path], Tensor]] = {
    ".idx": lambda path: read_idx(np.fromfile(path, np.uint8)),
    ".gz": lambda path: read_idx(np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)),
    ".csv": read_csv,
    ".npy": lambda path: torch.from_numpy(np.load(path)),
    ".safetensors": lambda path: load_file(path)["x"].clone(),  # else it is only mapped
    ".png": read_picture,
    ".jpg": read_picture,
}
WRITERS: dict[str, Callable[[Tensor, Path], None]] = {
    ".npy": lambda x, path: np.save(path, x.numpy()),
    ".safetensors": lambda x, path: save_file({"x": x}, path),
    ".png": lambda x, path: Image.fromarray(x.permute(1, 2, 0).numpy()).save(
        path, compress_level=1
    ),
}


def file_job(action: str, path: Path) -> Job:
    read, copy = READERS[path.suffix], path.with_stem("copy")
    latest = read(path)

    def reread() -> None:
        nonlocal latest
        latest = read(path)

    if action == "read":
        return Job(reread, lambda: latest.double().abs().mean().item())
    write = WRITERS[path.suffix]
    return Job(lambda: write(latest, copy), lambda: read(copy).double().abs().mean().item())


def write_files(folder: Path, seed: int) -> None:
    draw = np.random.default_rng(seed)
    for size, side in SIDES.items():
        rows, columns = map(int, draw.integers(side, side * 3 // 2, 2))
        numbers = draw.standard_normal((rows, columns), np.float32)
        for suffix in (".npy", ".safetensors"):
            WRITERS[suffix](torch.from_numpy(numbers), folder / f"{size}{suffix}")
        table = pd.DataFrame(numbers).add_prefix("x")
        table.insert(0, "label", draw.integers(0, 2, rows))
        table.to_csv(folder / f"{size}.csv", index=False, float_format="%.5f")

        # Smooth with a little noise, as photographs are.
        blobs = draw.integers(0, 240, (rows // 16 + 2, columns // 16 + 2, 3), np.uint8)
        smooth = np.array(Image.fromarray(blobs).resize((columns, rows), Image.Resampling.BILINEAR))
        pixels = smooth + draw.integers(0, 6, smooth.shape, np.uint8)
        for suffix in (".png", ".jpg"):
            Image.fromarray(pixels).save(folder / f"{size}{suffix}")
        # Mostly blank, as MNIST is.
        stored = (
            struct.pack(">4B3I", 0, 0, 8, 3, *pixels.shape) + (pixels * (pixels > 170)).tobytes()
        )
        (folder / f"{size}.idx").write_bytes(stored)
        (folder / f"{size}.idx.gz").write_bytes(gzip.compress(stored))


if __name__ == "__main__":
    write_files(Path(sys.argv[1]), int(sys.argv[2]))
