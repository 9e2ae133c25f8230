"""Adds to each domain the code that wakes others when it changes what they are sensitive to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from domains import Domain
from signals import Signals, each, union
from statements import Action, Branch, Statement, writes_of, written_once

WORD_BITS = 32
# More than this, such as a RAM, is taken to have changed whenever it may have been written.
MOST_COMPARED_BYTES = 1024


@dataclass
class Watch:
    """Adjacent parts of one signal, and the domains that they wake."""

    place: str
    bytes: int
    scalar: bool
    wakes: int

    def declare(self, copy: str) -> str:
        return f"Was<{self.bytes}> {copy};"

    def keep(self, copy: str) -> str:
        return f"{copy}.keep({self.place});"

    def differs(self, copy: str) -> str:
        return f"{copy}.differs({self.place})"


def wake(domains: int) -> str:
    words = range(0, domains.bit_length(), WORD_BITS)
    masks = ((first // WORD_BITS, domains >> first & ((1 << WORD_BITS) - 1)) for first in words)
    return " ".join(f"awake[{word}] |= {mask:#x}U;" for word, mask in masks if mask)


class Waker:
    def __init__(self, sleepers: list[Domain], signals: Signals) -> None:
        self.signals = signals
        self.wakes: dict[int, int] = defaultdict(int)
        for number, domain in enumerate(sleepers):
            for part in each(domain.sensitivity or 0):
                self.wakes[part] |= 1 << number
        self.watched = union(1 << part for part in self.wakes)
        self.copies = 0

    def watches(self, parts: int, awake: int = 0) -> Iterator[Watch]:
        """Leaves out the domains in `awake`."""
        watch, last = None, -1
        for part in each(parts & self.watched):
            signal, wakes = self.signals.by_part[part], self.wakes[part] & ~awake
            if watch and (part - 1, wakes) == (last, watch.wakes) and part != signal.first:
                watch.bytes += signal.part_bytes
            elif wakes:
                if watch:
                    yield watch
                watch = Watch(signal.part_text(part), signal.part_bytes, not signal.shape, wakes)
            else:
                continue
            last = part
        if watch:
            yield watch

    def waking(self, body: list[Statement], parts: int, own: int, enabled: bool) -> list[Statement]:
        """`body`, watching its writes to `parts`. Work that is enabled keeps its domain awake."""
        inside = parts & written_once(body) & union(s.writes for s in body if isinstance(s, Branch))

        before: list[Statement] = []
        after: list[Statement] = []
        surely = 0
        for watch in self.watches(parts & writes_of(body) & ~inside, own if enabled else 0):
            if (enabled and not watch.scalar) or watch.bytes > MOST_COMPARED_BYTES:
                surely |= watch.wakes
                continue
            self.copies += 1
            copy = f"was{self.copies}"
            before.append(Action(f"{watch.declare(copy)} {watch.keep(copy)}"))
            after.append(Action(f"if ({watch.differs(copy)}) {{ {wake(watch.wakes)} }}"))
        if surely:
            after.append(Action(wake(surely)))

        def rewrite(statement: Statement) -> Statement:
            if isinstance(statement, Action):
                return statement
            then = self.waking(statement.then, inside, own, enabled or statement.enables)
            if own and statement.enables and not enabled:
                then.append(Action(wake(own)))
            return statement.holding(then, self.waking(statement.otherwise, inside, own, enabled))

        return [*before, *map(rewrite, body), *after]
