"""A planted fault, and the draw of a sample of them."""

import difflib
import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Mutant:
    """The characters of `file` from `start` up to `end` read `after` in place of `before`."""

    id: str
    file: str
    line: int
    kind: str
    start: int
    end: int
    before: str
    after: str
    is_statement: bool

    @property
    def block(self) -> str:
        folder, slash, _ = self.file.partition("/")
        return folder if slash else "top"

    def __str__(self) -> str:
        change = "is dropped" if self.after == ";" else f"becomes `{self.after}`"
        return f"{self.id} {self.file}:{self.line} `{self.before}` {change}"

    def apply(self, source: str) -> str:
        return source[: self.start] + self.after + source[self.end :]

    def patch(self, source: str) -> str:
        """For `git apply`."""
        old, new = source.splitlines(True), self.apply(source).splitlines(True)
        return "".join(difflib.unified_diff(old, new, f"a/rtl/{self.file}", f"b/rtl/{self.file}"))


def sample(mutants: Iterable[Mutant], count: int, seed: int) -> list[Mutant]:
    """Each block's share of `count`, rounded up, in the order of the source.

    A mutant's rank depends on the seed and its own id alone, so an edit moves few in or out.
    """
    blocks = defaultdict(list)
    for mutant in mutants:
        blocks[mutant.block].append(mutant)
    total = sum(map(len, blocks.values()))
    drawn = []
    for block in blocks.values():
        share = -(-count * len(block) // total)
        drawn += sorted(block, key=lambda mutant: digest(seed, mutant.id))[:share]
    return sorted(drawn, key=lambda mutant: (mutant.file, mutant.start, mutant.id))
