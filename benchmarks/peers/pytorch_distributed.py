"""One rank of DistributedDataParallel on Gloo, which mpirun only starts.

Usage: pytorch_distributed.py STORE_FILE SECONDS WORKLOAD SAMPLES_A_RANK ...
Rank 0 prints the microseconds of a training step, for each workload.
"""

import os
import sys
import time

import torch
from pytorch_models import make_model
from torch import distributed
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel

BATCHES = 8


def on_any_rank(condition: bool) -> bool:
    votes = torch.tensor([float(condition)])
    distributed.all_reduce(votes)
    return votes.item() > 0


def microseconds_per_step(workload: str, samples: int, seconds: float) -> float:
    model = DistributedDataParallel(
        make_model(workload), gradient_as_bucket_view=True, static_graph=True
    )
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    batches = [(torch.rand(samples, 784), torch.randint(10, (samples,))) for _ in range(BATCHES)]

    def run_epoch() -> None:
        for inputs, labels in batches:
            optimizer.zero_grad()
            cross_entropy(model(inputs), labels).backward()
            optimizer.step()

    run_epoch()
    start, steps, elapsed = time.perf_counter(), 0, 0.0
    while on_any_rank(elapsed < seconds):
        run_epoch()
        steps += BATCHES
        elapsed = time.perf_counter() - start
    return elapsed * 1e6 / steps


def main() -> None:
    store, seconds, *jobs = sys.argv[1:]
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(rank)
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=size)
    for workload, samples in zip(jobs[::2], jobs[1::2], strict=True):
        step = microseconds_per_step(workload, int(samples), float(seconds))
        if rank == 0:
            print(step, flush=True)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
