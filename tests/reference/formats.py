"""Writes formats/: one small array in each form that NumPy and safetensors give it."""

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
