"""Writes formats/: one small array in each form that NumPy and safetensors give it."""

import gzip
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent / "formats"
VALUES = np.array([[0, 1, 2], [3, 100, 127]])
HALVES = [-2.5, 65504.0, 2.0**-24, float("inf"), float("nan")]

for code in ["|i1", "|u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", "<f2", ">f4", "<f4", ">f8"]:
    order = "big" if code[0] == ">" else "little"
    np.save(FOLDER / f"{code[1:]}-{order}.npy", VALUES.astype(code))
np.save(FOLDER / "fortran.npy", np.asfortranarray(VALUES.astype("<f4")))
for version in (2, 3):
    with (FOLDER / f"version-{version}.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES, version=(version, 0))

types = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.uint8, torch.int8]
types += [torch.int16, torch.int32, torch.int64, torch.uint16, torch.uint32, torch.uint64]
tensors = {str(dtype): torch.tensor(VALUES).to(dtype) for dtype in types}
tensors["halves"] = torch.tensor(HALVES, dtype=torch.float16)
tensors["negative"] = torch.tensor([-1, -32768], dtype=torch.int16)
save_file(tensors, FOLDER / "types.safetensors")

# Every bit pattern of each 8-bit float, beside PyTorch's reading of it.
float8 = {"complex": torch.ones(1, dtype=torch.complex64)}
for name in ["e4m3fn", "e5m2", "e8m0fnu"]:
    float8[name] = torch.arange(256).to(torch.uint8).view(getattr(torch, f"float8_{name}"))
    float8[f"{name} as f32"] = float8[name].float()
save_file(float8, FOLDER / "float8.safetensors")

images = np.array([[[0, 51, 255]], [[102, 0, 0]], [[51, 0, 0]]], dtype=np.uint8)
labels = np.array([7, 3, 7], dtype=np.uint8)
arrays = {"x_train": images[:2], "y_train": labels[:2], "x_test": images[2:], "y_test": labels[2:]}
np.savez(FOLDER / "stored.npz", allow_pickle=False, **arrays)
np.savez_compressed(FOLDER / "deflated.npz", allow_pickle=False, **arrays, note=np.array("text"))

(FOLDER / "row.csv.gz").write_bytes(gzip.compress(b"2.5,oak\n", mtime=0))
