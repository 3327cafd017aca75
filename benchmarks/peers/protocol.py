"""The commands of cpp/main.cpp, for the contenders written in Python."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

VOCABULARY, SEQUENCE_LENGTH = 96, 64
MLP_WIDTHS = {
    "online": [784, 128, 10],
    "small": [784, 128, 10],
    "inference": [784, 128, 10],
    "deep": [784, *[32] * 16, 10],
    "medium": [784, 512, 256, 10],
    "wide": [784, 2048, 2048, 10],
}


@dataclass
class Job:
    run: Callable[[], None]
    value: Callable[[], float]
    wait: Callable[[], object] = lambda: None  # for work that is still under way


def read_weights(folder: Path, shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    pieces = np.split(np.fromfile(folder / "weights", np.float32), ends[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def read_batches(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    size = int(np.fromfile(folder / "batch_size", np.int64)[0])
    inputs: np.ndarray = np.fromfile(folder / "images", np.float32).reshape(-1, size, 1, 28, 28)
    if inputs.size == 0:
        inputs = np.fromfile(folder / "tokens", np.int64).reshape(-1, size, SEQUENCE_LENGTH)
    labels = np.fromfile(folder / "labels", np.int64).reshape(len(inputs), -1)
    return list(zip(inputs, labels, strict=True))


def microseconds_per_run(job: Job, seconds: float) -> float:
    start, runs, elapsed = time.perf_counter(), 0, 0.0
    while elapsed < seconds:
        for _ in range(runs // 2 + 1):
            job.run()
            runs += 1
        job.wait()
        elapsed = time.perf_counter() - start
    return elapsed * 1e6 / runs


def serve(make_job: Callable[[list[str], Path], Job], use_threads: Callable[[int], None]) -> None:
    for line in sys.stdin:
        command, *words = line.split()
        answer = []
        if command == "threads":
            use_threads(int(words[0]))
        elif command == "load":
            job = make_job(words, Path(sys.argv[1]))
            for _ in range(4 if words[0] == "train" else 1):
                job.run()
                answer.append(job.value())
        else:
            microseconds_per_run(job, float(words[0]) / 2)
            answer.append(microseconds_per_run(job, float(words[0])))
        print(*answer, flush=True)
