"""Times tapegrad beside its peers, interleaved, and prints Markdown tables of the ratios."""

import argparse
import math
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
from itertools import pairwise, product
from pathlib import Path

from contenders import Contender, load, load_each, race, speed_ratio, survey, take_turns
from tables import print_header, print_row, print_worst_first

HERE = Path(__file__).parent
BATCH_SIZES = {"online": 1, "small": 64, "deep": 32, "medium": 128, "wide": 512, "cnn": 64}
HEADLINE = list(BATCH_SIZES)
BATCH_SIZES |= {"transformer": 32, "lstm": 32, "inference": 1}
RULES = "sgd momentum nesterov adagrad rmsprop adadelta adam amsgrad adamw lion"
FORMATS = ["safetensors", "npy", "png", "jpg", "idx", "idx.gz", "csv"]
BUILT_IN = ["gelu", "silu", "huber", "adam"]
FORMULAS = [*BUILT_IN, "mish", "snake", "swiglu", "rotary", "gru"]
OP_SECONDS = {"tiny": 0.002, "middling": 0.008, "large": 0.02}
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def mlp_products(*widths: int) -> int:
    """Multiply-adds for one sample, forward and backward; the input needs no gradient."""
    return 3 * sum(a * b for a, b in pairwise(widths)) - widths[0] * widths[1]


# Of the workloads that arithmetic bounds. Causal attention needs half of its products.
PRODUCTS_PER_SAMPLE = {
    "small": mlp_products(784, 128, 10),
    "medium": mlp_products(784, 512, 256, 10),
    "wide": mlp_products(784, 2048, 2048, 10),
    "transformer": 3 * 64 * (4 * 128 * (384 + 128 + 2 * 512 + 64) + 128 * 96),
    "lstm": 3 * 64 * 256 * (2 * 1024 + 96),
}


class Suites:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.core_count = len(os.sched_getaffinity(0))
        self.python = options.peers / "torch/bin/python"

    def chosen(self, names: list[str]) -> list[str]:
        return [name for name in names if re.search(self.options.only, name)]

    def command(self, configuration: str) -> list[str | Path]:
        library, _, mode = configuration.partition(" ")
        if library == "PyTorch":
            return [self.python, HERE / "peers/pytorch_jobs.py", self.folder, mode]
        if library == "JAX":
            hiding = self.options.programs.resolve() / "hide_avx512.so" if self.options.avx2 else ""
            python = self.options.peers / "jax/bin/python"
            return ["env", f"LD_PRELOAD={hiding}", python, HERE / "peers/jax_jobs.py", self.folder]
        program = "bench_tapegrad" if library == "tapegrad" else "bench_libtorch"
        return [self.options.programs / program, self.folder]

    @contextmanager
    def field(self, *peers: str) -> Iterator[list[Contender]]:
        """tapegrad with its default settings, then each peer on one core and on all."""
        entries = [("tapegrad", None), *((p, n) for p in peers for n in {1, self.core_count})]
        with ExitStack() as stack:
            yield [
                stack.enter_context(
                    closing(Contender(name.split()[0], self.command(name), threads))
                )
                for name, threads in entries
            ]

    @contextmanager
    def ourselves(self, program: str, **threads: int | None) -> Iterator[list[Contender]]:
        """tapegrad under several names, each with its number of threads."""
        command = [self.options.programs / program, self.folder]
        with ExitStack() as stack:
            yield [
                stack.enter_context(closing(Contender(n, command, t))) for n, t in threads.items()
            ]

    def write_workloads(self) -> None:
        script = HERE / "peers/write_workloads.py"
        sizes = [f"{name}={size}" for name, size in BATCH_SIZES.items()]
        subprocess.run([self.python, script, self.options.data, self.folder, *sizes], check=True)

    def training(self) -> None:
        self.write_workloads()
        columns, ratios = ["tapegrad", "LibTorch", "PyTorch", "JAX"], {}
        peers = ["LibTorch", "PyTorch eager", "JAX"] + ["PyTorch compiled"] * self.options.compile
        print_header("workload (µs a step)", *columns, "ratio", "at peak", "share")
        with self.field(*peers) as field, self.ourselves("bench_tapegrad", peak=None) as (peak,):
            for workload in self.chosen([*BATCH_SIZES, "chain"]):
                is_chain = workload == "chain"
                entered = [c for c in field if not is_chain or c.library in columns[:2]]
                load(entered, "chain" if is_chain else f"train {workload}")
                if workload in PRODUCTS_PER_SAMPLE:
                    peak.ask(f"load peak {PRODUCTS_PER_SAMPLE[workload] * BATCH_SIZES[workload]}")
                    entered.insert(0, peak)
                times = take_turns(entered, 3 * self.options.rounds, 0.06)
                floor = times.pop("peak", "")
                share = floor if isinstance(floor, str) else f"{floor / times['tapegrad']:.0%}"
                ratios[workload] = speed_ratio(times)
                cells = [times.get(library, "") for library in columns]
                print_row(workload, *cells, f"{ratios[workload]:.2f}x", floor, share)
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
                with closing(
                    Contender(library, self.command(library), self.core_count)
                ) as contender:
                    idle = contender.megabytes("VmRSS")
                    contender.ask(f"load train {workload}")
                    contender.ask("time 0.5")
                    peaks.append(contender.megabytes("VmHWM") - idle)
            print_row(workload, *peaks)

    def threads(self) -> None:
        """tapegrad on one thread, on all, on eight for each core, and beside a second training."""
        self.write_workloads()
        draw = random.Random(self.options.seed)
        jobs = {workload: f"train {workload}" for workload in BATCH_SIZES}
        for _ in range(8):
            batch, width = round(2 ** draw.uniform(0, 5)), round(2 ** draw.uniform(4, 8))
            jobs[f"784-{width}-10, batch {batch}"] = f"mlp {batch} {width}"
        print_header("workload (µs a step)", "one thread", "all", "8 a core", "two at once")
        counts = {"one": 1, "all": None, "crowd": 8 * self.core_count, "rival": None}
        with self.ourselves("bench_tapegrad", **counts) as (one, every, crowd, rival):
            for name in self.chosen(list(jobs)):
                load([one, every, crowd, rival], jobs[name])
                times = take_turns([one, every, crowd], 2 * self.options.rounds, 0.06)
                with ThreadPoolExecutor() as pool:
                    answers = pool.map(lambda c: float(c.ask("time 0.5")[0]), (every, rival))
                    print_row(name, *times.values(), statistics.mean(answers))
            print_header("one run a millisecond", "% of a core", "median µs", "99th percentile")
            for job in self.chosen(["infer 256"]):
                load([one, every], job)
                for contender in (one, every):
                    figures = map(float, contender.ask("pace 3"))
                    print_row(f"{job}, {contender.library}", *figures)

    def cores(self) -> None:
        """The speed-up that tapegrad's split of the work allows, by cpp/pretend_cores.cpp."""
        self.write_workloads()
        counts = {f"{count} cores": count for count in (1, 2, 4, 16, 64)}
        print_header("workload", *list(counts)[1:])
        with self.ourselves("bench_pretend_cores", **counts) as field:
            for workload in self.chosen(list(BATCH_SIZES)):
                one, *many = race(field, f"train {workload}", self.options.rounds, 0.002).values()
                print_row(workload, *(f"{one / time:.1f}x" for time in many))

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
                middle = f" {size} {self.options.seed} "
                jobs = {n: "op " + n.replace(":", middle) for n in self.chosen(field[0].ask("ops"))}
                results = survey(field, jobs, self.options.rounds, OP_SECONDS[size])
                print_worst_first(size, "LibTorch", results, self.options.worst)

    def formulas(self) -> None:
        """`fuse` beside the same function unfused, a reference, and the peers' compilers. The
        reference is the built-in op, or else the formula's transcendental functions alone."""
        draw = random.Random(self.options.seed)
        shapes = {
            "tiny": "4 5",
            "middling": f"{draw.randint(64, 160)} {draw.randint(256, 512)}",
            "large": f"{draw.randint(1024, 2048)} {draw.randint(1024, 2048)}",
        }
        peers = ["JAX", "PyTorch compiled"] if self.options.compile else []
        titles = ["fused", "unfused / fused", "fused / reference", "faster peer / fused"]
        with (
            self.field(*peers) as (fused, *compilers),
            self.ourselves("bench_tapegrad", unfused=None, reference=None) as (unfused, reference),
        ):
            for size in self.options.sizes.split(","):
                print_header(f"{size}, {shapes[size].replace(' ', ' x ')} (µs)", *titles)
                for name, way in product(self.chosen(FORMULAS), ("forward", "backward")):
                    if (name, way) == ("adam", "backward"):
                        continue
                    job = f"formula {name} {shapes[size]} {way}"
                    alike = {fused: f"{job} fused"}
                    if name != "adam":
                        alike[unfused] = f"{job} unfused"
                    if name in BUILT_IN:
                        alike[reference] = f"{job} reference"
                    else:
                        alike |= {compiler: job for compiler in compilers}
                    load_each(alike)
                    field = list(alike)
                    if name not in (*BUILT_IN, "rotary"):
                        reference.ask(f"load {job} reference")
                        field.append(reference)
                    times = take_turns(field, self.options.rounds, OP_SECONDS[size])
                    own = times["tapegrad"]
                    peer = min(times.get("JAX", 0), times.get("PyTorch", 0))
                    ratios = [
                        times.get("unfused", 0) / own,
                        own / times.get("reference", math.inf),
                        peer / own,
                    ]
                    print_row(f"{name} {way}", own, *(f"{r:.2f}x" if r else "" for r in ratios))

    def matmul(self) -> None:
        draw, jobs = random.Random(self.options.seed), {}
        for _ in range(60):
            shape = " ".join(str(round(2 ** draw.uniform(0, 11.3))) for _ in range(3))
            name = f"{shape} {draw.choice(['nn', 'nt', 'tn'])}"
            jobs[name] = f"matmul {name}"
        with self.field("oneDNN") as field:
            results = survey(field, jobs, self.options.rounds, 0.01)
        print_worst_first("rows, depth, columns", "oneDNN", results, self.options.worst)

    def files(self) -> None:
        cases = [f"read {kind}" for kind in FORMATS] + [f"write {kind}" for kind in FORMATS[:3]]
        sizes = self.options.sizes.split(",")
        print_header("file (µs)", *(title for size in sizes for title in (size, "ratio")))
        # In memory, since only tapegrad waits for the disk when it saves.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            script = HERE / "peers/python_files.py"
            subprocess.run([self.python, script, folder, str(self.options.seed)], check=True)
            with self.field("PyTorch eager") as field:
                for case in self.chosen(cases):
                    cells: list[str | float] = []
                    for size in sizes:
                        job = "file " + case.replace(" ", f" {folder}/{size}.")
                        times = race(field, job, self.options.rounds, OP_SECONDS[size])
                        cells += [times["tapegrad"], f"{speed_ratio(times):.2f}x"]
                    print_row(case, *cells)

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
            for threads in {1, self.core_count}:
                ours.append(timed(*train)[0])
                whole, printed = timed(self.python, script, data, recipe, str(threads))
                wholes.append(whole)
                loops.append(float(printed.split()[0]))
            mine = statistics.mean(ours)
            cells = [f"{min(t):.2f} | {min(t) / mine:.2f}x" for t in (loops, wholes)]
            print_row(recipe, f"{mine:.2f}", *cells)


def main() -> None:
    suites = [
        "training",
        "memory",
        "threads",
        "cores",
        "optimizers",
        "ops",
        "formulas",
        "matmul",
        "files",
        "digits",
    ]
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", choices=suites, help="the default is training")
    add("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    add("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    add("--data", type=Path, default=HERE / "../examples/digits/sample", help="gzipped MNIST")
    add("--only", default="", help="a regular expression for the rows to run")
    add("--rounds", type=int, default=5, help="turns that each contender gets")
    add("--seed", type=int, default=1, help="draws the sizes of ops, products and files")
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
