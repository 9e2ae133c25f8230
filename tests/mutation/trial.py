"""Runs tests against a mutant until one of them fails."""

import math
import os
import re
import resource
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mutant import Mutant
from schemata import ROLL_CALL, VARIABLE
from syntax import InputError

# Limits are on CPU time, which a loaded machine does not stretch.
CLEAN_LIMIT_S = 600
HANG_FACTOR = 10
HANG_MARGIN_S = 3
CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}


@dataclass(frozen=True)
class Test:
    name: str
    block: str
    command: tuple[str, ...]
    # From the run with no mutant on: its time, and the files whose modules it simulates.
    cpu_s: float = 0
    files: frozenset[str] = frozenset()


class Run(NamedTuple):
    ending: str
    cpu_s: float
    output: str


@dataclass(frozen=True)
class Verdict:
    """`ending` is failed, crashed or hung if `test` killed the mutant, and otherwise survived."""

    mutant: Mutant
    ending: str
    test: str | None = None


def run(test: Test, mutant_id: str, limit_s: int) -> Run:
    """In a folder of its own, since the same test may be running with another mutant."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("WEIR_", "GTEST_"))}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        environment |= {VARIABLE: mutant_id, "TMPDIR": folder}
        process = subprocess.Popen(
            test.command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (limit_s, limit_s + 1))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = code = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read(1 << 24).decode(errors="replace")
    if code >= 0:
        ending = "failed" if code else "passed"
    elif -code == signal.SIGXCPU:
        ending = "hung"
    elif -code in CRASHES:
        ending = "crashed"
    else:
        raise InputError(f"{test.name} was ended from outside, by {signal.Signals(-code).name}")
    return Run(ending, usage.ru_utime + usage.ru_stime, output)


def calibrate(test: Test) -> Test:
    clean = run(test, "0", CLEAN_LIMIT_S)
    if clean.ending != "passed":
        said = re.sub(f"{ROLL_CALL}.*\n", "", clean.output)
        raise InputError(f"{test.name} {clean.ending} with no mutant on:\n{said}")
    files = frozenset(re.findall(f"{ROLL_CALL}(.*)", clean.output))
    return replace(test, cpu_s=clean.cpu_s, files=files)


def candidates(mutant: Mutant, tests: Iterable[Test]) -> list[Test]:
    """The tests that can see the mutant: its block's first, the whole switch's last."""
    in_package = Path(mutant.file).stem.endswith("_pkg")
    return sorted(
        (test for test in tests if mutant.file in test.files or (in_package and test.files)),
        key=lambda test: (test.block != mutant.block, not test.block, len(test.files), test.cpu_s),
    )


def judge(mutant: Mutant, tests: Iterable[Test]) -> Verdict:
    for test in candidates(mutant, tests):
        ending = run(test, mutant.id, math.ceil(HANG_FACTOR * test.cpu_s) + HANG_MARGIN_S).ending
        if ending != "passed":
            return Verdict(mutant, ending, test.name)
    return Verdict(mutant, "survived")
