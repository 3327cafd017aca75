"""Runs each library in a process of its own, and times them in turn."""

import math
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Times = dict[str, float]  # microseconds, by library


class Contender:
    """A process that follows the commands of cpp/main.cpp.

    Between commands it is stopped, so that its spinning threads cannot slow another contender.
    """

    def __init__(self, library: str, command: Sequence[str | Path], threads: int | None) -> None:
        self.library = library
        cores = sorted(os.sched_getaffinity(0))[:threads]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        if threads is not None:
            self.ask(f"threads {threads}")

    def ask(self, command: str) -> list[str]:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        time.sleep(0.001)  # threads that all wake at once tend to land on one core
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self.library} ended at: {command}")
        self.process.send_signal(signal.SIGSTOP)
        return answer.split()

    def megabytes(self, field: str) -> float:
        """A line of the process's status, such as VmRSS (memory now) or VmHWM (its peak)."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def load(contenders: list[Contender], job: str) -> None:
    """Has each prepare a job, and checks that they compute the same."""
    load_each({contender: job for contender in contenders})


def load_each(jobs: dict[Contender, str]) -> None:
    """The same where each has its own words for the job."""
    values = [[float(value) for value in c.ask(f"load {job}")] for c, job in jobs.items()]
    for (contender, job), theirs in zip(jobs.items(), values, strict=True):
        pairs = zip(values[0], theirs, strict=True)
        if not all(math.isclose(a, b, rel_tol=1e-3, abs_tol=1e-5) for a, b in pairs):
            raise RuntimeError(f"{job}: {contender.library} computes {theirs}, not {values[0]}")


def take_turns(contenders: list[Contender], rounds: int, seconds: float) -> Times:
    """Each library's median time for the job it has loaded, in its fastest configuration."""
    times = [[float(c.ask(f"time {seconds}")[0]) for c in contenders] for _ in range(rounds)]
    best: Times = {}
    for contender, own in zip(contenders, zip(*times, strict=True), strict=True):
        best[contender.library] = min(best.get(contender.library, math.inf), statistics.median(own))
    return best


def race(contenders: list[Contender], job: str, rounds: int, seconds: float) -> Times:
    load(contenders, job)
    return take_turns(contenders, rounds, seconds)


@dataclass
class Survey:
    mean_ratio: float  # geometric
    times: dict[str, Times]


def survey(
    contenders: list[Contender], jobs: dict[str, str], rounds: int, seconds: float
) -> Survey:
    """Races each of many named jobs. Among hundreds, noise alone makes a few look slow, so those
    that tapegrad loses are raced again for five times as long. That result stands, but the mean
    is of the first races, which favour neither side."""
    first = {name: race(contenders, job, rounds, seconds) for name, job in jobs.items()}
    lost = [name for name, times in first.items() if speed_ratio(times) < 1]
    second = {name: race(contenders, jobs[name], 5 * rounds, seconds) for name in lost}
    return Survey(statistics.geometric_mean(map(speed_ratio, first.values())), first | second)


def speed_ratio(times: Times) -> float:
    """How many times faster tapegrad is than the fastest of the others."""
    return min(time for name, time in times.items() if name != "tapegrad") / times["tapegrad"]
