"""Times tapegrad beside its peers, interleaved, and prints Markdown tables of the ratios."""

import argparse
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from contenders import Contender, race, speed_ratio

HERE = Path(__file__).parent
BATCH_SIZES = {"online": 1, "small": 64, "deep": 32, "medium": 128, "wide": 512, "cnn": 64}
HEADLINE = list(BATCH_SIZES)
BATCH_SIZES |= {"transformer": 32, "lstm": 32, "inference": 1}
RULES = "sgd momentum nesterov adagrad rmsprop adadelta adam amsgrad adamw lion"
OP_SECONDS = {"tiny": 0.002, "middling": 0.008, "large": 0.02}
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def print_row(*cells: str | float) -> None:
    def text(cell: str | float) -> str:
        return cell if isinstance(cell, str) else f"{cell:,.{0 if cell >= 100 else 1}f}"

    print("|", " | ".join(map(text, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


class Suites:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.cores = len(os.sched_getaffinity(0))
        self.python = options.peers / "torch/bin/python"

    def chosen(self, names: list[str]) -> list[str]:
        return [name for name in names if re.search(self.options.only, name)]

    def command(self, configuration: str) -> list[str | Path]:
        library, _, mode = configuration.partition(" ")
        if library == "PyTorch":
            return [self.python, HERE / "peers/pytorch_jobs.py", self.folder, mode]
        if library == "JAX":
            return [self.options.peers / "jax/bin/python", HERE / "peers/jax_jobs.py", self.folder]
        program = "bench_tapegrad" if library == "tapegrad" else "bench_libtorch"
        return [self.options.programs / program, self.folder]

    @contextmanager
    def field(self, *peers: str) -> Iterator[list[Contender]]:
        """tapegrad with its default settings, then each peer on one core and on all."""
        entries = [("tapegrad", None), *((p, n) for p in peers for n in {1, self.cores})]
        with ExitStack() as stack:
            yield [
                stack.enter_context(
                    closing(Contender(name.split()[0], self.command(name), threads))
                )
                for name, threads in entries
            ]

    def write_workloads(self) -> None:
        script = HERE / "peers/write_workloads.py"
        sizes = [f"{name}={size}" for name, size in BATCH_SIZES.items()]
        subprocess.run([self.python, script, self.options.data, self.folder, *sizes], check=True)

    def training(self) -> None:
        self.write_workloads()
        columns, ratios = ["tapegrad", "LibTorch", "PyTorch", "JAX"], {}
        peers = ["LibTorch", "PyTorch eager", "JAX"] + ["PyTorch compiled"] * self.options.compile
        print_header("workload (µs a step)", *columns, "ratio")
        with self.field(*peers) as field:
            for workload in self.chosen([*BATCH_SIZES, "chain"]):
                if workload == "chain":
                    in_cpp = [c for c in field if c.library in columns[:2]]
                    times = race(in_cpp, "chain", self.options.rounds, 0.1)
                else:
                    times = race(field, f"train {workload}", self.options.rounds, 0.2)
                ratios[workload] = speed_ratio(times)
                print_row(
                    workload, *(times.get(c, "") for c in columns), f"{ratios[workload]:.2f}x"
                )
        if set(HEADLINE) <= set(ratios):
            mean = statistics.geometric_mean(ratios[workload] for workload in HEADLINE)
            print(f"\nGeometric mean of the first six: {mean:.2f}x")
        if self.options.chart:
            bars = [f"{name}={ratio}" for name, ratio in ratios.items() if name != "chain"]
            chart = [self.options.programs / "bench_chart", self.options.chart, *bars]
            subprocess.run(chart, check=True)

    def memory(self) -> None:
        self.write_workloads()
        print_header("workload (MB above idle)", "tapegrad", "LibTorch")
        for workload in self.chosen(list(BATCH_SIZES)):
            peaks = []
            for library in ("tapegrad", "LibTorch"):
                with closing(Contender(library, self.command(library), self.cores)) as contender:
                    idle = contender.megabytes("VmRSS")
                    contender.ask(f"load train {workload}")
                    contender.ask("time 0.5")
                    peaks.append(contender.megabytes("VmHWM") - idle)
            print_row(workload, *peaks)

    def threads(self) -> None:
        """tapegrad alone: on one thread, on all, and on all beside a second training."""
        self.write_workloads()
        print_header("workload (µs a step)", "one thread", "all", "two at once", "slowdown")
        command = self.command("tapegrad")
        with ExitStack() as stack:
            one, both, rival = (
                stack.enter_context(closing(Contender(name, command, threads)))
                for name, threads in (("one", 1), ("all", None), ("rival", None))
            )
            for workload in self.chosen(list(BATCH_SIZES)):
                times = race([one, both], f"train {workload}", self.options.rounds, 0.1)
                rival.ask(f"load train {workload}")
                with ThreadPoolExecutor() as pool:
                    answers = pool.map(lambda c: float(c.ask("time 0.5")[0]), (both, rival))
                    crowded = statistics.mean(answers)
                print_row(workload, *times.values(), crowded, f"{crowded / times['all']:.2f}x")

    def optimizers(self) -> None:
        cases = {"1 x 10,000,000": "1 10000000", "200 x 1,000": "200 1000"}
        print_header("rule (µs a step)", *(t for c in cases for t in (c, "PyTorch", "ratio")))
        with self.field("PyTorch eager", "PyTorch foreach") as field:
            for rule in self.chosen(RULES.split()):
                cells: list[str | float] = []
                for case in cases.values():
                    times = race(field, f"update {rule} {case}", self.options.rounds, 0.04)
                    cells += [times["tapegrad"], times["PyTorch"], f"{speed_ratio(times):.2f}x"]
                print_row(rule, *cells)

    def ops(self) -> None:
        with self.field("LibTorch") as field:
            for size in self.options.sizes.split(","):
                results = {}
                for name in self.chosen(field[0].ask("ops")):
                    op, _, direction = name.rpartition(":")
                    job = f"op {op} {size} {self.options.seed} {direction}"
                    results[name] = race(field, job, self.options.rounds, OP_SECONDS[size])
                self.print_worst_first(size, "LibTorch", results)

    def matmul(self) -> None:
        draw, results = random.Random(self.options.seed), {}
        with self.field("oneDNN") as field:
            for _ in range(60):
                shape = " ".join(str(round(2 ** draw.uniform(0, 11.3))) for _ in range(3))
                job = f"{shape} {draw.choice(['nn', 'nt', 'tn'])}"
                results[job] = race(field, f"matmul {job}", self.options.rounds, 0.01)
        self.print_worst_first("rows, depth, columns", "oneDNN", results)

    def print_worst_first(
        self, title: str, peer: str, results: dict[str, dict[str, float]]
    ) -> None:
        ratios = {name: speed_ratio(times) for name, times in results.items()}
        print_header(f"{title} (µs)", "tapegrad", peer, "ratio")
        for name in sorted(ratios, key=ratios.__getitem__)[: self.options.worst]:
            print_row(name, results[name]["tapegrad"], results[name][peer], f"{ratios[name]:.2f}x")
        mean = statistics.geometric_mean(ratios.values())
        slow = sum(ratio < 0.9 for ratio in ratios.values())
        print(f"\nGeometric mean of {len(ratios)}: {mean:.2f}x; {slow} are below 0.9x")

    def digits(self) -> None:
        def timed(*command: str | Path) -> tuple[float, str]:
            start = time.perf_counter()
            done = subprocess.run(
                command, check=True, capture_output=True, text=True, cwd=self.folder
            )
            return time.perf_counter() - start, done.stdout

        small = "--hidden 128 --batch-size 64 --epochs 10 --augment none --schedule constant"
        recipes = {"small": f"{small} --optimizer adam", "default": ""}
        data, script = self.options.data.resolve(), HERE.resolve() / "peers/pytorch_digits.py"
        print_header("recipe (s)", "digits, whole", "PyTorch, loop", "ratio", "whole", "ratio")
        for recipe in self.chosen(list(recipes)):
            train = [
                self.options.programs.resolve() / "digits",
                "train",
                "--data",
                data,
                *recipes[recipe].split(),
            ]
            ours, loops, wholes = [], [], []
            for threads in {1, self.cores}:
                ours.append(timed(*train)[0])
                whole, printed = timed(self.python, script, data, recipe, str(threads))
                wholes.append(whole)
                loops.append(float(printed.split()[0]))
            mine = statistics.mean(ours)
            cells = [f"{min(t):.2f} | {min(t) / mine:.2f}x" for t in (loops, wholes)]
            print_row(recipe, f"{mine:.2f}", *cells)


def main() -> None:
    suites = ["training", "memory", "threads", "optimizers", "ops", "matmul", "digits"]
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", choices=suites, help="the default is training")
    add("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    add("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    add("--data", type=Path, default=HERE / "../examples/digits/sample", help="gzipped MNIST")
    add("--only", default="", help="a regular expression for the rows to run")
    add("--rounds", type=int, default=5, help="turns that each contender gets")
    add("--seed", type=int, default=1, help="draws the sizes of ops and matrix products")
    add("--sizes", default="tiny,middling,large", help="the sizes of ops")
    add("--worst", type=int, default=10, help="rows to show of ops and matrix products")
    add("--no-compile", dest="compile", action="store_false", help="leave out torch.compile")
    add("--avx2", action="store_true", help="hold every library to AVX2")
    add("--chart", type=Path, help="draw the training ratios to this SVG file")
    options = parser.parse_args()
    if options.avx2:
        os.environ.update(AVX2_ONLY)
    with tempfile.TemporaryDirectory() as folder:
        for suite in options.suites or ["training"]:
            getattr(Suites(options, Path(folder)), suite)()


if __name__ == "__main__":
    main()
