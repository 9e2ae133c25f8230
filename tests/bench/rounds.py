"""Simulators take turns, so that a change in the machine's pace meets them all alike."""

from collections.abc import Callable, Sequence
from statistics import median

from timing import Run

Figure = Callable[[Run], float]


def take_turns(entrants: Sequence[Callable[[], Run]], rounds: int) -> list[list[Run]]:
    """The runs of each entrant."""
    runs: list[list[Run]] = [[] for _ in entrants]
    for _ in range(rounds):
        for own, entrant in zip(runs, entrants, strict=True):
            own.append(entrant())
    return runs


def middle(figure: Figure, runs: Sequence[Run]) -> float:
    return median(map(figure, runs))


def ratio(figure: Figure, runs: Sequence[Run], others: Sequence[Run]) -> float:
    """The median of the rounds' own ratios."""
    return median(figure(a) / figure(b) for a, b in zip(runs, others, strict=True))


def cpu_s(run: Run) -> float:
    return run.cost.cpu_s


def wall_s(run: Run) -> float:
    return run.cost.wall_s


def peak_mb(run: Run) -> float:
    return run.cost.peak_mb
