"""Holds the instruction counts of two small runs to those in budgets.json."""

import json
from pathlib import Path

from speed import Setup
from timing import BenchError
from work import MB, Scenario, Work, permutation

BUDGETS = Path(__file__).with_name("budgets.json")
# Processors differ only in the library routines that they get, which are a few percent of a run.
MOST, LEAST = 1.05, 0.90

GUARDED: dict[str, Work] = {
    "roce-permutation": permutation(MB),
    "infiniband-leaf-spine": Scenario("""
        fabric = { link = "infiniband", topology = "leaf-spine", hosts = 8, leaves = 2 }
        traffic = [{ pattern = "all-to-all", size = "8KiB", count = 4 }]"""),
}


def count(setup: Setup) -> dict[str, int]:
    return {name: setup.weir_on(work).instructions() for name, work in GUARDED.items()}


def complaint(name: str, share: float) -> str | None:
    if share > MOST:
        return f"{name} takes {share - 1:.1%} more instructions than its budget"
    if share < LEAST:
        return f"{name} takes {1 - share:.1%} fewer instructions than its budget, which is stale"
    return None


def check(setup: Setup) -> None:
    budgets = json.loads(BUDGETS.read_text())
    print(f"\n{'':<24}{'instructions':>16}{'budget':>16}")
    complaints = []
    for name, used in count(setup).items():
        print(f"{name:<24}{used:>16,}{budgets[name]:>16,}{used / budgets[name]:>8.3f} x")
        complaints.append(complaint(name, used / budgets[name]))
    if any(complaints):
        advice = "if that is as it should be, run ./dev bench --renew-budgets"
        raise BenchError("; ".join([*filter(None, complaints), advice]))


def renew(setup: Setup) -> None:
    BUDGETS.write_text(json.dumps(count(setup), indent=2) + "\n")
    print(BUDGETS.read_text(), end="")
