"""MNIST from a folder of gzipped IDX files."""

import gzip
from pathlib import Path

import numpy as np


def read_mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """f32 images [N, 1, 28, 28] in 0..1 and i64 labels, of the part `train` or `t10k`."""

    def read(kind: str, header_size: int) -> np.ndarray:
        stored = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(stored, np.uint8, offset=header_size)

    images = read("images-idx3", 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255
    return images, read("labels-idx1", 8).astype(np.int64)
