"""Runs a whole program and says what it cost."""

import resource
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class BenchError(Exception):
    """A simulator did not run, or did not do the work."""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


@dataclass(frozen=True)
class Run:
    """What a simulator did with some work. It leaves at zero what it does not count."""

    cost: Cost
    simulated_us: float = 0
    cycles: float = 0
    packets: float = 0
    flit_hops: float = 0
    # Flits a port in a flit's time.
    throughput: float = 0
    digest: str = ""


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def execute(command: Command, folder: Path) -> tuple[Cost, str]:
    """The cost of the process and its children, and all that it printed."""
    log, peak = folder / "output.txt", folder / "peak.txt"
    cpu, wall = children_cpu_s(), time.monotonic()
    with log.open("w") as output:
        # A child of ours would start with this interpreter's peak memory as its own.
        status = subprocess.call(
            ["time", "--quiet", "--format=%M", f"--output={peak}", *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    cpu, wall = children_cpu_s() - cpu, time.monotonic() - wall
    text = log.read_text(errors="replace")
    if status != 0:
        raise BenchError(f"{command[0]} ended with status {status}:\n{text[-2000:]}")
    return Cost(cpu, wall, int(peak.read_text()) * 1024 / 1e6), text
