"""The statements of Verilator's C++, with what each reads and writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from signals import REFERENCE, Signals, UnsupportedError, union

KEYWORDS = {"CData", "SData", "IData", "QData", "if", "else", "while", "goto", "true", "false"}
# Verilator's operators end in the kinds of their operands, and give the same for the same.
PURE = re.compile(
    r"VL_(?:UN)?LIKELY|VL_REDXOR_\d+|VL_CONST_W_\d+X|VL_CONST(?:HI|LO)_W_\d+X|VL_SEL_\w+|"
    r"VL_(?:ASSIGN(?:SEL|BIT)?|ZERO|CONCAT|COND|EXTENDS?|REPLICATE|SHIFT(?:L|RS?)|AND|OR|XOR|NOT|"
    r"NEGATE|ADD|SUB|MULS?|(?:MOD)?DIVS?|CLOG2|"
    r"EQ|(?:LT|GT)E?S?|RED(?:AND|OR|XOR)|COUNTONES|ONEHOT0?|BITSEL)_[IQW]+|"
    r"\w+__ConstPool__\w+|__Vlabel\w+"
)
MESSAGES = {"VL_WRITEF", "VL_STOP_MT", "VL_TIME_UNITED_Q", "vlSymsp", "name"}


@dataclass(eq=False)
class Action:
    """An assignment or a call. A loop, or a block with a jump, is taken as one too."""

    text: str
    reads: int = 0
    writes: int = 0
    # What it writes whole, whatever happens.
    kills: int = 0
    # It prints, or stops the simulation.
    speaks: bool = False


@dataclass(eq=False)
class Branch:
    condition: str
    tests: int
    then: list["Statement"]
    otherwise: list["Statement"]
    reads: int = field(init=False)
    writes: int = field(init=False)

    def __post_init__(self) -> None:
        self.reads = self.tests | reads_of(self.then) | reads_of(self.otherwise)
        self.writes = writes_of(self.then) | writes_of(self.otherwise)

    @property
    def enables(self) -> bool:
        """Whether `then` is work that is done now and then. A test that something is low is not."""
        return not self.condition.startswith("(1U & (~ ")

    def holding(self, then: list["Statement"], otherwise: list["Statement"]) -> "Branch":
        return Branch(self.condition, self.tests, then, otherwise)


Statement = Action | Branch


def reads_of(body: list[Statement]) -> int:
    return union(statement.reads for statement in body)


def writes_of(body: list[Statement]) -> int:
    return union(statement.writes for statement in body)


def written_once(body: list[Statement]) -> int:
    once = twice = 0
    for statement in body:
        twice |= once & statement.writes
        once |= statement.writes
    return once & ~twice


def conflicts(a: Statement, b: Statement) -> bool:
    """Whether their order matters."""
    return bool(a.writes & (b.reads | b.writes) or a.reads & b.writes)


def logical_lines(code: str) -> Iterator[str]:
    """Puts together again the lines that Verilator has wrapped."""
    pieces: list[str] = []
    for line in code.splitlines():
        pieces.append(line.strip())
        if pieces[-1].endswith((";", "{", "}")):
            yield " ".join(pieces)
            pieces = []


def constant_truth(condition: str) -> bool | None:
    bare = re.sub(r"\([CSIQ]Data\)|VL_(UN)?LIKELY|[() ]", "", condition)
    return {"true": True, "0U": False, "1U&~0U": True}.get(bare)


class Parser:
    def __init__(self, signals: Signals, lines: list[str]) -> None:
        self.signals = signals
        self.lines = iter(lines)
        self.line = ""

    def block(self) -> list[Statement]:
        """Reads up to the brace that ends it, which is left in `line`."""
        body: list[Statement] = []
        for self.line in self.lines:  # noqa: B020
            if self.line.startswith("}"):
                break
            if self.line.startswith("if ("):
                body += self.branch(self.line)
            elif self.line.endswith("{"):
                body.append(self.loop(self.line))
            else:
                body.append(self.action(self.line))
        return body

    def branch(self, line: str) -> list[Statement]:
        condition = line.removeprefix("} else ").removeprefix("if (").removesuffix(") {")
        if self.speaks(condition):
            raise UnsupportedError(f"the condition {condition}")
        then, otherwise = self.block(), []
        if self.line == "} else {":
            otherwise = self.block()
        elif self.line != "}":
            otherwise = self.branch(self.line)
        if (truth := constant_truth(condition)) is not None:
            return then if truth else otherwise
        return [Branch(condition, self.signals.parts_in(condition), then, otherwise)]

    def loop(self, opening: str) -> Action:
        loop = Action(opening, self.signals.parts_in(opening), speaks=self.speaks(opening))
        depth = 1
        while depth:
            line = next(self.lines)
            loop.text += "\n" + line
            depth += line.endswith("{") - line.startswith("}")
            if line.endswith(("{", "}")) or "__Vlabel" in line:
                inner = Action(line, self.signals.parts_in(line), speaks=self.speaks(line))
            else:
                inner = self.action(line)
            loop.reads |= inner.reads
            loop.writes |= inner.writes
            loop.speaks |= inner.speaks
        return loop

    def speaks(self, text: str) -> bool:
        names = {match[1] for match in REFERENCE.finditer(text) if match[1]}
        strange = {
            n for n in names - KEYWORDS if n not in self.signals.by_name and not PURE.fullmatch(n)
        }
        if strange - MESSAGES:
            raise UnsupportedError(min(strange - MESSAGES))
        return bool(strange)

    def action(self, line: str) -> Action:
        if self.speaks(line):
            if not line.startswith(("VL_WRITEF(", "VL_STOP_MT(")):
                raise UnsupportedError(line)
            return Action(line, self.signals.parts_in(line), speaks=True)

        references = list(self.signals.references(line))
        called = line.startswith("VL_")
        if called:
            # The result of an operator on wide values is the first of them.
            references = [r for r in references if r[0].wide and len(r[1]) < len(r[0].shape)]
        if not references or len(re.findall(r"VL_[A-Z]+_W", line)) > called:
            raise UnsupportedError(line)
        target, indices, match = references[0]
        if called and line[: match.start()].count("(") - line[: match.start()].count(")") != 1:
            raise UnsupportedError(line)

        rest = line[: match.start()] + line[match.end() :]
        action = Action(line, self.signals.parts_in(rest), target.parts(indices))
        if line.startswith(("VL_ASSIGNSEL", "VL_ASSIGNBIT", "VL_CONSTHI", "VL_CONSTLO")):
            action.reads |= action.writes
        elif len(indices) <= len(target.split) and not line[match.end() :].lstrip().startswith("["):
            action.kills = action.writes
        return action
