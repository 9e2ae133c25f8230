"""Rewrites the conditions of branches, so that a cycle tests fewer and cheaper ones."""

import re

from signals import Signals
from statements import Branch, Statement, conflicts


def operands(expression: str) -> list[str]:
    """Of a chain of `&`. Verilator puts every operation in parentheses of its own."""
    expression = re.sub(r"^\([IQ]Data\)(?=\()", "", expression.strip()).strip()
    depth, middle = 0, None
    for at, character in enumerate(expression):
        depth += (character == "(") - (character == ")")
        if depth == 0 and at != len(expression) - 1:
            return [expression]
        if depth == 1 and expression.startswith(" & ", at):
            middle = at
    if middle is None:
        return [expression]
    return operands(expression[1:middle]) + operands(expression[middle + 3 : -1])


def short_circuited(body: list[Statement], signals: Signals) -> list[Statement]:
    """Tests the first signal of `a & b & c` alone, which in most cycles settles it."""
    rewritten: list[Statement] = []
    for statement in body:
        if isinstance(statement, Branch) and not statement.otherwise and statement.enables:
            terms = operands(statement.condition)
            varying = [term for term in terms if signals.parts_in(term)]
            if len(varying) > 1 and re.fullmatch(r"\(?[\w>-]+\)?", varying[0]):
                first = f"(1U & {varying[0]})" if "1U" in terms else varying[0]
                rewritten.append(Branch(first, signals.parts_in(first), [statement], []))
                continue
        rewritten.append(statement)
    return rewritten


def key_of(branch: Branch) -> tuple[str, ...]:
    """The same for conditions that differ only in how they are written."""
    terms = (term.replace("(IData)", "") for term in operands(branch.condition))
    return tuple(sorted(re.sub(r"^\(([\w>-]+)\)$", r"\1", t) for t in terms if t != "(~ (0U))"))


def fused(body: list[Statement]) -> list[Statement]:
    """Makes one branch of those with the same condition, which Verilator has split a block into."""
    done: list[Statement] = []
    places: dict[tuple[str, ...], Branch] = {}
    for statement in body:
        if not isinstance(statement, Branch):
            done.append(statement)
            continue
        key = key_of(statement)
        first = places.get(key)
        if first and not first.writes & first.tests:
            at = done.index(first)
            needed: list[Statement] = [statement]
            for other in reversed(done[at + 1 :]):
                if any(conflicts(other, later) for later in needed):
                    needed.insert(0, other)
            needed.pop()
            if not any(conflicts(first, other) for other in needed):
                then, otherwise = first.then + statement.then, first.otherwise + statement.otherwise
                places[key] = first.holding(fused(then), fused(otherwise))
                rest = [other for other in done[at + 1 :] if other not in needed]
                done[at:] = [*needed, places[key], *rest]
                continue
        places[key] = statement
        done.append(statement)
    return done
