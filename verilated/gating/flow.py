"""Analyses and rewrites of a list of statements that leave its meaning as it is."""

import re
from dataclasses import dataclass

from signals import Signal, Signals, renamed, union
from statements import Action, Branch, Statement, conflicts, reads_of, writes_of


def without_dead_code(body: list[Statement], live: int) -> tuple[list[Statement], int]:
    """What is needed for `live` to be right afterwards, and what must be right before."""
    kept: list[Statement] = []
    for statement in reversed(body):
        if isinstance(statement, Branch):
            then, then_live = without_dead_code(statement.then, live)
            otherwise, otherwise_live = without_dead_code(statement.otherwise, live)
            if then or otherwise:
                kept.append(statement.holding(then, otherwise))
                live = statement.tests | then_live | otherwise_live
        elif statement.speaks or statement.writes & live:
            kept.append(statement)
            live = (live & ~statement.kills) | statement.reads
    return kept[::-1], live


@dataclass
class Use:
    # Read before it is written.
    exposed: int = 0
    killed: int = 0
    speaks: bool = False
    instructions: float = 0


def use_of(body: list[Statement], *, at_rest: bool = False) -> Use:
    """On any path through `body`, or with `at_rest` on those on which nothing is enabled."""
    use = Use()
    for statement in body:
        if isinstance(statement, Action):
            step = Use(statement.reads, statement.kills, statement.speaks, cost_of(statement.text))
        else:
            step = use_of(statement.otherwise, at_rest=at_rest)
            if not (at_rest and statement.enables):
                then = use_of(statement.then, at_rest=at_rest)
                step.exposed |= then.exposed
                step.killed &= then.killed
                step.speaks |= then.speaks
                step.instructions += then.instructions
            step.exposed |= statement.tests
            step.instructions += cost_of(statement.condition)
        use.exposed |= step.exposed & ~use.killed
        use.killed |= step.killed
        use.speaks |= step.speaks
        use.instructions += step.instructions
    return use


def cost_of(text: str) -> float:
    operators = len(re.findall(r" (?:[&|^+?]|<<|>>|[=!]=) ", text))
    return 2 + operators + 8 * text.count("VL_") + 100 * text.count("while (")


def postponed(body: list[Statement], busy: int, movable: int, steady: int) -> list[Statement]:
    """Moves logic on `busy` signals from the end of the cycle to the start of the next. There it
    need not be stored, nor worked out if nothing asks for it. It writes only `movable`, and reads
    only `steady`, which lasts from one cycle to the next."""
    moved: list[Statement] = []
    kept: list[Statement] = []
    later = Action("")
    for statement in reversed(body):
        plain = isinstance(statement, Action) and statement.kills and statement.reads & busy
        if plain and not (
            statement.writes & ~movable or statement.reads & ~steady or conflicts(statement, later)
        ):
            moved.append(statement)
        else:
            kept.append(statement)
            later.reads |= statement.reads
            later.writes |= statement.writes
    return moved[::-1] + kept[::-1]


def with_names(body: list[Statement], names: dict[str, str], signals: Signals) -> list[Statement]:
    """Reads other signals in place of those in `names`, which `body` does not write."""
    old = union(signals.by_name[name].parts() for name in names)

    def rewrite(statement: Statement) -> Statement:
        if not statement.reads & old:
            return statement
        if isinstance(statement, Action):
            text = renamed(statement.text, names)
            reads = signals.parts_in(text) & (statement.reads | ~statement.writes)
            return Action(text, reads, statement.writes, statement.kills, statement.speaks)
        condition = renamed(statement.condition, names)
        then, otherwise = map(rewrite, statement.then), map(rewrite, statement.otherwise)
        return Branch(condition, signals.parts_in(condition), list(then), list(otherwise))

    return [rewrite(statement) for statement in body]


def source_of_copy(statement: Statement, signals: Signals) -> Signal | None:
    """The signal that `statement` copies, part for part, into one of the same shape."""
    if not isinstance(statement, Action) or not statement.kills:
        return None
    references = list(signals.references(statement.text))
    if len(references) != 2:
        return None
    (to, to_indices, to_match), (source, indices, match) = references
    form = statement.text.replace(to_match[0], "a", 1).replace(match[0], "b", 1)
    alike = (to.shape, to.scalar_bytes, to_indices) == (source.shape, source.scalar_bytes, indices)
    return source if alike and re.fullmatch(r"a += b;|VL_ASSIGN_W\(\d+,a, b\);", form) else None


def copies_of(body: list[Statement], sources: int, signals: Signals) -> dict[str, str]:
    """The signals that `body` makes nothing but a whole copy of one of `sources`."""
    found: dict[Signal, set[Signal | None]] = {}
    for statement in body:
        source = source_of_copy(statement, signals)
        for signal in signals.owners(statement.writes):
            found.setdefault(signal, set()).add(source)
    written = writes_of(body)
    return {
        signal.name: source.name
        for signal, (source, *others) in found.items()
        if source and not others and source.parts() & sources and not signal.parts() & ~written
    }


def shadow_of(statement: Statement, signals: Signals) -> int:
    """If `statement` ends a non-blocking assignment, what held the value until then."""
    ends = statement.reads and not statement.reads & statement.writes
    shadows = all("__Vdly" in signal.name for signal in signals.owners(statement.reads))
    return signals.whole(statement.reads) if ends and shadows else 0


def with_shadows_inside(body: list[Statement], elsewhere: int, signals: Signals) -> list[Statement]:
    """Verilator copies a register to a shadow at the start of a cycle, and back at its end. This
    moves both copies into the branches that assign to it, unless something else needs the first.
    `elsewhere` is what the rest of the cycle reads."""
    for shadow in dict.fromkeys(shadow_of(statement, signals) for statement in body):
        ends = [s for s in body if shadow and shadow_of(s, signals) == shadow]
        if not ends:
            continue
        earlier, later = body[: body.index(ends[-1])], body[body.index(ends[-1]) + 1 :]
        earlier = [statement for statement in earlier if statement not in ends]
        writers = [statement for statement in earlier if statement.writes & shadow]
        starts = []
        while writers and starts_shadow(writers[0], writes_of(ends), signals):
            starts.append(writers.pop(0))
        rest = [statement for statement in earlier if statement not in starts]
        others = [statement for statement in rest + later if statement not in writers]
        if writers and not writes_of(starts) & (elsewhere | reads_of(others)):
            body = around_writes(rest, starts, ends) + later
    return body


def starts_shadow(statement: Statement, register: int, signals: Signals) -> bool:
    if source := source_of_copy(statement, signals):
        return bool(source.parts() & register)
    return isinstance(statement, Action) and bool(
        re.fullmatch(r"\S*__Vdlyvset__\w+ += 0U;", statement.text)
    )


def around_writes(
    body: list[Statement], starts: list[Statement], ends: list[Statement]
) -> list[Statement]:
    pending, register = reads_of(ends), writes_of(ends)
    writers = [i for i, statement in enumerate(body) if statement.writes & pending]
    if not writers:
        return body
    # Whatever follows the first write must still find the register's old value.
    first = writers[0]
    last = max(
        i for i, s in enumerate(body) if i == first or (s.reads | s.writes) & (pending | register)
    )
    only = body[first]
    if last <= first and isinstance(only, Branch):
        then, otherwise = (around_writes(arm, starts, ends) for arm in (only.then, only.otherwise))
        return [*body[:first], only.holding(then, otherwise), *body[first + 1 :]]
    return [*body[:first], *starts, *body[first : last + 1], *ends, *body[last + 1 :]]
