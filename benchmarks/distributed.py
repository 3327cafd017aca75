"""Times one and two one-thread ranks beside PyTorch's DistributedDataParallel, interleaved.

Then fits the cost model of docs/distributed.md to those runs, and projects it to more machines.
Run it with a Python that has PyTorch, such as the one that benchmarks/run installs.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from compare import print_header, print_row

HERE = Path(__file__).parent
MPIRUN = "mpirun --allow-run-as-root --mca oob_tcp_if_include lo --mca pml ob1"
SHARED_MEMORY = "--mca btl self,vader"
TCP = "--mca btl self,tcp --mca btl_tcp_if_include lo"
# Assumed, not measured: microseconds a hop, and bytes a microsecond each way.
NETWORKS = {"1 Gbit/s": (50, 125), "10 Gbit/s": (20, 1250), "100 Gbit/s": (5, 12500)}


@dataclass(frozen=True)
class Workload:
    name: str
    widths: tuple[int, ...]
    samples: int  # a rank
    exchanges: int  # a step: one for each large gradient, a bucket, and two of a few numbers

    @property
    def gradient_bytes(self) -> int:
        return sum(4 * (inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.widths))}, {self.samples} a rank"


WORKLOADS = [
    Workload("small", (784, 128, 10), 64, 4),
    Workload("medium", (784, 512, 256, 10), 128, 5),
    Workload("wide", (784, 2048, 2048, 10), 512, 5),
]
Times = dict[Workload, float]  # microseconds a step


def launch(options: str, program: list[str | Path], seconds: float) -> list[float]:
    jobs = [str(word) for w in WORKLOADS for word in (w.name, w.samples)]
    command = [*f"{MPIRUN} {options}".split(), *program, str(seconds), *jobs]
    return [float(line) for line in subprocess.check_output(command, text=True).split()]


def measure(ours: Path, rounds: int, seconds: float) -> dict[str, Times]:
    found: dict[str, list[list[float]]] = {}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            peer: list[str | Path] = [sys.executable, HERE / "peers/pytorch_distributed.py"]
            runs: dict[str, tuple[str, list[str | Path]]] = {
                "one": ("-n 1", [ours]),
                "two": (f"-n 2 {SHARED_MEMORY}", [ours]),
                "tcp": (f"-n 2 {TCP}", [ours]),
                # Gloo works on threads of its own, so binding may help it or hinder it.
                "bound": ("-n 2", [*peer, f"{folder}/bound"]),
                "free": ("-n 2 --bind-to none", [*peer, f"{folder}/free"]),
            }
            for name, (options, program) in runs.items():
                found.setdefault(name, []).append(launch(options, program, seconds))
    return {
        name: dict(zip(WORKLOADS, map(statistics.median, zip(*times, strict=True)), strict=True))
        for name, times in found.items()
    }


def fit_costs(one: Times, two: Times) -> tuple[float, float]:
    """Microseconds an exchange and a byte, by least squares on relative errors; neither below 0."""
    rows = [(w.exchanges / two[w], w.gradient_bytes / two[w], 1 - one[w] / two[w]) for w in one]
    x, y, z = zip(*rows, strict=True)

    def dot(a: tuple[float, ...], b: tuple[float, ...]) -> float:
        return sum(p * q for p, q in zip(a, b, strict=True))

    determinant = dot(x, x) * dot(y, y) - dot(x, y) ** 2
    per_exchange = max((dot(x, z) * dot(y, y) - dot(y, z) * dot(x, y)) / determinant, 0)
    return per_exchange, max((dot(y, z) - per_exchange * dot(x, y)) / dot(y, y), 0)


def exchange_time(w: Workload, ranks: int, per_exchange: float, per_byte: float) -> float:
    volume = 2 * (ranks - 1) / ranks * w.gradient_bytes
    return w.exchanges * math.log2(ranks) * per_exchange + volume * per_byte


def print_measurements(times: dict[str, Times]) -> None:
    print_header(
        *("µs a step", "1 rank", "2 ranks", "2 over TCP", "2 of DDP"),
        *("samples/s over 1 rank", "over DDP", "over DDP, on TCP"),
    )
    for w in WORKLOADS:
        one, two, tcp = (times[name][w] for name in ("one", "two", "tcp"))
        ddp = min(times["bound"][w], times["free"][w])
        ratios = (2 * one / two, ddp / two, ddp / tcp)
        print_row(str(w), one, two, tcp, ddp, *(f"{ratio:.2f}x" for ratio in ratios))


def print_projection(one: Times, tcp: Times) -> None:
    per_exchange, per_byte = fit_costs(one, tcp)
    print(
        f"\nFitted to the TCP runs: a = {per_exchange:.1f} µs, b = {per_byte * 1e3:.3f} ns a byte"
    )
    columns = [(name, ranks) for name in NETWORKS for ranks in (8, 64)]
    titles = (f"{ranks} on {name}" for name, ranks in columns)
    print_header("projected samples/s over 1 machine", "fit's error at 2", *titles)
    for w in WORKLOADS:
        error = (one[w] + exchange_time(w, 2, per_exchange, per_byte)) / tcp[w] - 1
        gains = []
        for name, ranks in columns:
            latency, bandwidth = NETWORKS[name]
            wait = exchange_time(w, ranks, per_exchange + 2 * latency, per_byte + 1 / bandwidth)
            gains.append(f"{ranks * one[w] / (one[w] + wait):.1f}x")
        print_row(str(w), f"{error:+.0%}", *gains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    arguments = parser.parse_args()
    times = measure(arguments.programs / "bench_distributed", arguments.rounds, arguments.seconds)
    print_measurements(times)
    print_projection(times["one"], times["tcp"])


if __name__ == "__main__":
    main()
