"""Times weir, alone or beside other simulators. docs/benchmark.md has the work and the method."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import budgets
import scale
import speed
from speed import Setup
from timing import BenchError, Command
from work import BARE, ROWS


def show(command: Command) -> None:
    sys.stdout.flush()
    if status := subprocess.call(command):
        raise BenchError(f"{command[0]} ended with status {status}")


def bare(setup: Setup) -> None:
    print()
    show([setup.weir.with_name("weir_bench"), setup.weir_on(BARE).scenario])


STUDIES: dict[str, Callable[[Setup], None]] = {
    "bare": bare,
    "recorder": lambda setup: show([setup.weir.with_name("weir_record_bench")]),
    "bytes": scale.more_bytes,
    "hosts": scale.more_hosts,
    "ranks": scale.more_ranks,
    "instructions": budgets.check,
}
ALL_ROWS = [*ROWS, *STUDIES]


def program(text: str) -> Path:
    if not (os.path.isfile(text) and os.access(text, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(text).absolute()


def row_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in ALL_ROWS:
            raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(ALL_ROWS)}")
    return names


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a count from 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("scenario", nargs="?", help="only set this permutation beside the bare switch")
    add("--weir", type=program, required=True, help=argparse.SUPPRESS)
    add("--rows", type=row_names, default=ALL_ROWS, help=f"some of {', '.join(ALL_ROWS)}")
    add("--rounds", type=positive, default=3, help="of each row (default: 3)")
    add("--ns3", type=program, metavar="PROGRAM", help="ns-3 HPCC's third")
    add("--htsim", type=program, metavar="PROGRAM", help="htsim's htsim_roce")
    add("--booksim", type=program, metavar="PROGRAM", help="BookSim 2's booksim")
    add("--instructions", action="store_true", help="count them for each row of speeds; slow")
    add("--renew-budgets", action="store_true", help="only rewrite tests/bench/budgets.json")
    return parser.parse_args()


def run_rows(setup: Setup, rows: list[str], count_instructions: bool) -> int:
    """A row that fails does not cost the figures of the others."""
    status = 0
    if any(row in ROWS for row in rows):
        speed.print_heading()
    for row in (row for row in ALL_ROWS if row in rows):
        try:
            if row in ROWS:
                speed.time_row(setup, row, ROWS[row], count_instructions)
            else:
                STUDIES[row](setup)
        except BenchError as error:
            print(f"bench: {row}: {error}", file=sys.stderr)
            status = 1
        sys.stdout.flush()
    return status


def main() -> int:
    given = parse_arguments()
    if given.scenario:
        return subprocess.call([given.weir.with_name("weir_bench"), given.scenario])
    with TemporaryDirectory(prefix="weir-bench-") as scratch:
        setup = Setup(
            given.weir, Path(scratch), given.rounds, given.ns3, given.htsim, given.booksim
        )
        if given.renew_budgets:
            budgets.renew(setup)
            return 0
        return run_rows(setup, given.rows, given.instructions)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as failure:
        sys.exit(f"bench: {failure}")
