"""Totals a run's verdicts, as a summary and as JSON."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from syntax import InputError
from trial import Verdict

TARGET_PERCENT = 95


def read_arguments(path: Path) -> dict[str, str]:
    """Why each equivalent mutant is one, by id."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from error
    arguments = {}
    for name, entry in entries.items():
        argument = entry.get("argument") if isinstance(entry, dict) else None
        if not isinstance(argument, str) or not argument.strip():
            raise InputError(f"{path}: {name} has no argument")
        arguments[name.lower()] = " ".join(argument.split())
    return arguments


@dataclass(frozen=True)
class Totals:
    mutants: int
    killed: int
    equivalent: int
    survived: int

    def meets_target(self) -> bool:
        return 100 * self.killed >= TARGET_PERCENT * (self.killed + self.survived)


def percent(part: int, whole: int) -> str:
    """Rounded down, so that a miss never reads as the target."""
    return f"{1000 * part // whole / 10}%" if whole else "-"


class Report:
    def __init__(self, arguments: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.verdicts: list[Verdict] = []

    def outcome(self, verdict: Verdict) -> str:
        if verdict.test:
            return "killed"
        return "equivalent" if verdict.mutant.id in self.arguments else "survived"

    def add(self, verdict: Verdict) -> str:
        """Returns the mutant's line."""
        self.verdicts.append(verdict)
        if verdict.test:
            return f"{verdict.mutant}: killed, {verdict.test} {verdict.ending}"
        return f"{verdict.mutant}: {self.outcome(verdict)}"

    def totals(self, verdicts: Iterable[Verdict]) -> Totals:
        outcomes = [self.outcome(verdict) for verdict in verdicts]
        return Totals(len(outcomes), *map(outcomes.count, ("killed", "equivalent", "survived")))

    def by_block(self) -> dict[str, Totals]:
        blocks = sorted({verdict.mutant.block for verdict in self.verdicts})
        rows = {b: self.totals(v for v in self.verdicts if v.mutant.block == b) for b in blocks}
        return rows | {"all": self.totals(self.verdicts)}

    def refuted(self) -> list[Verdict]:
        return [v for v in self.verdicts if v.test and v.mutant.id in self.arguments]

    def passed(self) -> bool:
        return self.totals(self.verdicts).meets_target() and not self.refuted()

    def summary(self) -> str:
        row = "{:<10}{:>8}{:>8}{:>12}{:>10}".format
        lines = [row("Block", "Mutants", "Killed", "Equivalent", "Survived")]
        lines += [row(block, *asdict(totals).values()) for block, totals in self.by_block().items()]
        lines.append("")
        lines += [f"Survived: {v.mutant}" for v in self.verdicts if self.outcome(v) == "survived"]
        lines += [f"Not equivalent, since {v.test} kills it: {v.mutant}" for v in self.refuted()]
        total = self.totals(self.verdicts)
        lines.append(
            f"{'PASS' if self.passed() else 'FAIL'}: killed {percent(total.killed, total.mutants)}"
            f" of all, and {percent(total.killed, total.killed + total.survived)} without the"
            f" equivalent ones, against a target of {TARGET_PERCENT}%"
        )
        return "\n".join(lines)

    def json(self, seed: int, population: int) -> str:
        mutants = [
            {
                **{
                    field: getattr(verdict.mutant, field)
                    for field in ("id", "block", "file", "line", "kind", "before", "after")
                },
                "outcome": self.outcome(verdict),
                "test": verdict.test,
                "ending": verdict.ending if verdict.test else None,
                "argument": self.arguments.get(verdict.mutant.id),
            }
            for verdict in self.verdicts
        ]
        report = {
            "format": 1,
            "verdict": "pass" if self.passed() else "fail",
            "seed": seed,
            "population": population,
            "totals": {block: asdict(totals) for block, totals in self.by_block().items()},
            "mutants": mutants,
        }
        return json.dumps(report, indent=1) + "\n"
