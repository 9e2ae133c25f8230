"""Divides a cycle into domains, each of which is evaluated only while it is awake.

All that writes one part of a signal is in one domain. A domain may sleep if its last evaluation
enabled nothing, and nothing that it read then has changed since: another would write the same
values again. That holds however the rest is divided, so the estimates here decide speed alone.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

from blocks import Block, Graph
from design import Design
from flow import (
    copies_of,
    postponed,
    shadow_of,
    use_of,
    with_names,
    with_shadows_inside,
    without_dead_code,
)
from guards import fused, key_of, short_circuited
from signals import each, union
from statements import Branch, Statement, writes_of, written_once

# The share of cycles in which one block changes something, unless a hint says more.
ACTIVITY = 0.1
# In instructions: to pass a domain by, and to enter it.
PASSING, ENTERING = 2.5, 4


@dataclass
class Hints:
    """The signals that change in most cycles under load, and those that seldom do."""

    busy: int
    still: int


@dataclass
class Domain:
    body: list[Statement]
    # What wakes it, or nothing if it never sleeps.
    sensitivity: int | None


@dataclass
class Estimate:
    # The blocks and inputs whose changes reach it.
    causes: int
    busy: bool
    instructions: float

    def __or__(self, other: "Estimate") -> "Estimate":
        instructions = self.instructions + other.instructions
        return Estimate(self.causes | other.causes, self.busy or other.busy, instructions)

    def cost(self) -> float:
        if self.busy:
            return self.instructions
        awake = 1 - (1 - ACTIVITY) ** self.causes.bit_count()
        return PASSING + awake * (ENTERING + self.instructions)


def phases_of(design: Design, answers_early: bool) -> list[list[Statement]]:
    """The statements that matter, as one list or as those before and after the edge."""
    before, after = design.before_edge, design.after_edge
    while copies := copies_of(before, design.inputs, design.signals):
        for name in list(copies):
            if design.signals.by_name[name].parts() & (design.observed | writes_of(after)):
                del copies[name]
        if not copies:
            break
        gone = union(design.signals.by_name[name].parts() for name in copies)
        before = with_names([s for s in before if not s.writes & gone], copies, design.signals)
        after = with_names(after, copies, design.signals)

    answers = design.outputs & writes_of(before) if answers_early else 0
    live = design.observed & ~answers
    while True:
        kept_after, at_edge = without_dead_code(after, live)
        kept_before, at_start = without_dead_code(before, at_edge | answers)
        if not at_start & ~live:
            return [kept_before, kept_after] if answers_early else [kept_before + kept_after]
        live |= at_start


def divide(design: Design, hints: Hints, answers_early: bool) -> list[list[Domain]]:
    busy, still = hints.busy, hints.still
    phases = [short_circuited(body, design.signals) for body in phases_of(design, answers_early)]
    if not answers_early:
        once = written_once(phases[0]) & design.derived & ~design.observed
        phases = [postponed(phases[0], busy, once, design.members & ~design.inputs)]
    carried = union(use_of([statement]).exposed for body in phases for statement in body)
    graphs = [Graph(body, ~(carried | design.observed)) for body in phases]
    for graph in graphs:
        join_writers(graph)
        join_shadows(graph, design)

    # Neither phase can tell when the other has overwritten its work.
    written = [union(block.writes for block in graph.blocks) for graph in graphs]
    contested = written[0] & written[1] if answers_early else 0
    estimates = estimate([b for graph in graphs for b in graph.ordered()], design, busy, still)
    domains: list[list[Domain]] = []
    for graph in graphs:
        join_alike(graph, estimates)
        join_busy(graph, estimates)
        domains.append([])
        for block in graph.ordered():
            # The joins may have brought more assignments together with their ends.
            body = fused(with_shadows_inside(block.body, graph.read_beside(block), design.signals))
            use = use_of(body, at_rest=True)
            restless = use.speaks or use.exposed & busy or block.writes & contested
            domains[-1].append(Domain(body, None if restless else use.exposed))
    return domains


def join_writers(graph: Graph) -> None:
    writers: dict[int, int] = defaultdict(int)
    for block in graph.blocks:
        for part in each(block.writes):
            writers[part] |= block.members
    for members in dict.fromkeys(writers.values()):
        if len(blocks := graph.holders(members)) > 1:
            graph.merge(blocks)


def join_shadows(graph: Graph, design: Design) -> None:
    """Lets a non-blocking assignment end in the block that makes it, wherever the order allows."""
    for end in graph.ordered():
        shadow = union(shadow_of(statement, design.signals) for statement in end.body)
        if shadow:
            writers = union(block.members for block in graph.blocks if block.writes & shadow)
            blocks = graph.holders(writers | end.members)
            if len(blocks) > 1 and not graph.between(blocks):
                graph.merge(blocks)
    for block in graph.blocks:
        block.body = with_shadows_inside(block.body, graph.read_beside(block), design.signals)


def estimate(blocks: list[Block], design: Design, busy: int, still: int) -> dict[Block, Estimate]:
    uses = {block: use_of(block.body, at_rest=True) for block in blocks}
    moving = design.inputs & ~still
    while more := union(b.writes for b in blocks if uses[b].exposed & moving) & ~(moving | still):
        moving |= more

    # A register or an input is a cause of its own, and logic passes on those of its operands.
    causes = {part: 1 << (len(blocks) + part) for part in each(design.inputs & moving)}
    estimates = {}
    for _ in range(2):
        for number, block in enumerate(blocks):
            use = uses[block]
            reaching = union(causes.get(part, 0) for part in each(use.exposed & moving))
            passed = reaching
            if use.exposed & busy or block.writes & design.members & ~design.derived:
                passed = 1 << number if block.writes & moving else 0
            causes.update(dict.fromkeys(each(block.writes), passed))
            estimates[block] = Estimate(
                reaching | passed, bool(use.exposed & busy), use.instructions
            )
    return estimates


def join_busy(graph: Graph, estimates: dict[Block, Estimate]) -> None:
    """Joins blocks that never sleep and test the same thing, so that it is tested once."""
    testers: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for block in graph.ordered():
        if estimates[block].busy:
            for statement in block.body:
                if isinstance(statement, Branch):
                    testers[key_of(statement)].append(block.members)
    for members in testers.values():
        for one, other in combinations(members, 2):
            blocks = graph.holders(one | other)
            if len(blocks) == 2 and not graph.between(blocks):
                estimates[graph.merge(blocks)] = estimates[blocks[0]] | estimates[blocks[1]]


def join_alike(graph: Graph, estimates: dict[Block, Estimate]) -> None:
    """Joins blocks that are awake at much the same times, the best matches first."""
    for least_gain in (0.99 * PASSING, 0.6 * PASSING, 0.3 * PASSING, 0):
        placed: list[Block] = []
        for block in graph.ordered():
            own = estimates[block]
            if own.busy:
                continue
            gains = [
                (own.cost() + estimates[other].cost() - (own | estimates[other]).cost(), other)
                for other in placed
                if own.causes & estimates[other].causes or not own.causes | estimates[other].causes
            ]
            for gain, other in sorted(gains, key=lambda pair: -pair[0]):
                if gain > least_gain and not graph.between([block, other]):
                    placed.remove(other)
                    block = graph.merge([other, block])
                    estimates[block] = own | estimates[other]
                    break
            placed.append(block)
