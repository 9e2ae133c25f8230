"""Blocks of statements, and the order that their reads and writes force on them."""

from collections import defaultdict
from dataclasses import dataclass

from signals import each, union
from statements import Statement


@dataclass(eq=False)
class Block:
    body: list[Statement]
    reads: int
    writes: int
    # Sets of the statements that the graph began with: its own, and all that must come before it
    # and after it.
    members: int
    earlier: int = 0
    later: int = 0


class Graph:
    def __init__(self, body: list[Statement], scratch: int) -> None:
        """No value of `scratch` passes from one statement to another."""
        self.holder = [
            Block([statement], statement.reads & ~scratch, statement.writes & ~scratch, 1 << i)
            for i, statement in enumerate(body)
        ]
        self.blocks = dict.fromkeys(self.holder)

        readers: dict[int, int] = defaultdict(int)
        writer: dict[int, int] = defaultdict(int)
        needs = []
        for block in self.holder:
            direct = union(writer[part] for part in each(block.reads | block.writes))
            for part in each(block.reads):
                readers[part] |= block.members
            for part in each(block.writes):
                direct |= readers.pop(part, 0)
                writer[part] = block.members
            needs.append([self.holder[i] for i in each(direct & ~block.members)])
            block.earlier = union(other.members | other.earlier for other in needs[-1])
        for block, others in zip(reversed(self.holder), reversed(needs), strict=True):
            for other in others:
                other.later |= block.members | block.later

    def holders(self, members: int) -> list[Block]:
        found = []
        while members:
            found.append(self.holder[(members & -members).bit_length() - 1])
            members &= ~found[-1].members
        return found

    def between(self, blocks: list[Block]) -> int:
        """What must come after one of `blocks` and before another."""
        inside = union(block.later for block in blocks) & union(block.earlier for block in blocks)
        return inside & ~union(block.members for block in blocks)

    def merge(self, blocks: list[Block]) -> Block:
        """Takes in whatever lies between them too."""
        blocks = in_order(blocks + self.holders(self.between(blocks)))
        members = union(block.members for block in blocks)
        merged = Block(
            [statement for block in blocks for statement in block.body],
            union(block.reads for block in blocks),
            union(block.writes for block in blocks),
            members,
            union(block.earlier for block in blocks) & ~members,
            union(block.later for block in blocks) & ~members,
        )
        for block in blocks:
            del self.blocks[block]
        self.blocks[merged] = None
        for i in each(members):
            self.holder[i] = merged
        for block in self.holders(merged.earlier):
            block.later |= members | merged.later
        for block in self.holders(merged.later):
            block.earlier |= members | merged.earlier
        return merged

    def read_beside(self, block: Block) -> int:
        return union(other.reads for other in self.blocks if other is not block)

    def ordered(self) -> list[Block]:
        return in_order(list(self.blocks))


def in_order(blocks: list[Block]) -> list[Block]:
    """As near to Verilator's order as it can be."""
    waiting = sorted(blocks, key=lambda block: block.members.bit_length())
    unplaced = union(block.members for block in blocks)
    placed = []
    while waiting:
        ready = next(block for block in waiting if not block.earlier & unplaced)
        waiting.remove(ready)
        unplaced &= ~ready.members
        placed.append(ready)
    return placed
