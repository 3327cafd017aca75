"""Writes what every contender starts from: `write_workloads.py DATA FOLDER WORKLOAD=BATCH...`."""

import sys
from pathlib import Path

import numpy as np
import torch
from idx import read_mnist
from protocol import SEQUENCE_LENGTH, VOCABULARY
from pytorch_models import make_model

SAMPLES = 3584  # a multiple of every batch size

images, labels = read_mnist(Path(sys.argv[1]), "train")
torch.manual_seed(0)
order = torch.randperm(len(images))[:SAMPLES].numpy()
text = torch.randint(VOCABULARY, (SAMPLES // 7, SEQUENCE_LENGTH + 1)).numpy()

for workload, _, batch_size in (argument.partition("=") for argument in sys.argv[3:]):
    weights = [p.detach().flatten() for p in make_model(workload).parameters()]
    arrays = {"weights": torch.cat(weights).numpy(), "batch_size": np.array([int(batch_size)])}
    if workload in ("transformer", "lstm"):
        arrays |= {"images": np.zeros(0), "tokens": text[:, :-1], "labels": text[:, 1:]}
    else:
        arrays |= {"images": images[order], "tokens": np.zeros(0), "labels": labels[order]}
    folder = Path(sys.argv[2]) / workload
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        array.tofile(folder / name)
