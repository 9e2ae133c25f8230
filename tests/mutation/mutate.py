"""Plants faults in a copy of the RTL, and reports which test catches each."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workspace
from mutant import Mutant, sample
from report import Report, read_arguments
from schemata import schemata
from sites import find_mutants
from syntax import InputError
from trial import calibrate, judge

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
EQUIVALENTS = HERE / "equivalent.toml"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="chooses the sample (default 1)")
    add("--count", type=positive, default=200, help="the least number of mutants (default 200)")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--out", type=Path, default=PROJECT / "build-mutation", help="for the build and report")
    add("--only", nargs="+", metavar="ID", help="judge just these mutants, and write no report")
    add("--list", action="store_true", help="print the mutants, and build nothing")
    add("--patch", metavar="ID", help="print one mutant as a patch, and build nothing")
    return parser.parse_args()


def look_up(name: str, population: dict[str, Mutant]) -> Mutant:
    if name.lower() not in population:
        raise InputError(f"no mutant is called {name}; an id changes when its statement does")
    return population[name.lower()]


def note(message: str) -> None:
    print(f"mutate: {message}", file=sys.stderr)


def judge_all(mutants: list[Mutant], folder: Path, jobs: int, report: Report) -> None:
    pool = ThreadPoolExecutor(jobs)
    try:
        tests = list(pool.map(calibrate, workspace.list_tests(folder)))
        cpu_s = sum(test.cpu_s for test in tests)
        note(f"{len(tests)} tests pass with no mutant on, in {cpu_s:.0f} CPU-seconds")
        for verdict in pool.map(lambda mutant: judge(mutant, tests), mutants):
            print(report.add(verdict), flush=True)
    finally:
        pool.shutdown(cancel_futures=True)


def main() -> int:
    options = parse_options()
    sources = workspace.read_sources(PROJECT / "rtl")
    population = {mutant.id: mutant for mutant in find_mutants(sources)}
    if options.patch:
        mutant = look_up(options.patch, population)
        print(mutant.patch(sources[mutant.file]), end="")
        return 0

    drawn = sample(population.values(), options.count, options.seed)
    chosen = [look_up(name, population) for name in options.only] if options.only else drawn
    chosen = list(dict.fromkeys(chosen))
    if options.list:
        print(*chosen, sep="\n")
        return 0

    report = Report(read_arguments(EQUIVALENTS))
    for name in sorted(report.arguments.keys() - population.keys()):
        note(f"warning: {EQUIVALENTS.name} argues for {name}, whose statement has changed")
    note(f"{len(chosen)} of {len(population)} possible mutants")
    folder = options.out.resolve()
    if not options.only:
        (folder / "mutants.json").unlink(missing_ok=True)
    # The whole sample is always planted, so that a rerun of a part of it finds its build.
    planted = list(dict.fromkeys(drawn + chosen))
    workspace.build(PROJECT, folder, schemata(sources, planted), options.jobs)
    judge_all(chosen, folder, options.jobs, report)

    print(f"\n{report.summary()}")
    if not options.only:
        (folder / "mutants.json").write_text(report.json(options.seed, len(population)))
        note(f"wrote {folder / 'mutants.json'}")
    return 0 if report.passed() else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InputError, OSError, subprocess.CalledProcessError) as error:
        note(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
