"""Finds every place in the RTL where a fault can be planted.

Each change keeps the width and signedness of what it replaces. That is what lets schemata.py put
the two side by side in one conditional without altering either.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from mutant import Mutant, digest
from syntax import PRECEDENCE, Node, Reader

SWAPS = {
    "boundary": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
    "equality": {"==": "!=", "!=": "=="},
    "logical": {"&&": "||", "||": "&&"},
    "bitwise": {"&": "|", "|": "&", "^": "|"},
    "arithmetic": {"+": "-", "-": "+", "*": "+", "/": "*", "%": "/"},
    "shift": {"<<": ">>", ">>": "<<", "<<<": ">>>", ">>>": "<<<"},
}
SWAP_OF = {old: (kind, new) for kind, swaps in SWAPS.items() for old, new in swaps.items()}
COMPOUND = {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
BASES = {"b": (2, "b"), "o": (8, "o"), "d": (10, "d"), "h": (16, "X")}


def changed_number(text: str, in_index: bool) -> str | None:
    """Flips the lowest bit. An index goes down instead, which keeps it in range."""
    if text in ("'0", "'1"):
        return "'1" if text == "'0" else "'0"
    number = re.fullmatch(r"(\d*'s?([bodh]))?([\da-f]+)", text.replace("_", ""), re.IGNORECASE)
    if not number:
        return None
    radix, style = BASES[(number[2] or "d").lower()]
    value = int(number[3], radix)
    return (number[1] or "") + format(value - 1 if in_index and value else value ^ 1, style)


def named_constants(reader: Reader) -> dict[str, str]:
    """What a use of each local parameter or enumerator becomes. A declaration cannot be switched."""
    changes = {}
    words = " ".join(token.text for token in reader.tokens)
    for declaration in re.findall(r"\blocalparam [^;]*", words):
        for name in re.findall(r"(\w+) = ", declaration):
            changes[name] = f"$bits({name})'({name} ^ 1)"
    for body in re.findall(r"\benum [^{]*\{([^}]*)", words):
        names = [member.split()[0] for member in body.split(",")]
        changes.update(zip(names, names[1:] + names[:1]))
    return changes


def elaboration_functions(reader: Reader) -> set[str]:
    """The functions that give a parameter its value, and so cannot depend on the run."""
    words = " ".join(token.text for token in reader.tokens)
    return set(re.findall(r"(\w+) \(", " ".join(re.findall(r"\blocalparam [^;]*", words))))


class Finder:
    """Walks one file's processes, functions, continuous assignments and port connections."""

    def __init__(self, reader: Reader, constants: Mapping[str, str], fixed: set[str]) -> None:
        self.reader = reader
        self.constants = constants
        self.fixed_functions = fixed
        self.mutants: list[Mutant] = []
        self.seen: Counter[str] = Counter()
        self.context = (0, "", 0)

    def find(self) -> list[Mutant]:
        reader = self.reader
        while reader.peek():
            if reader.accept("always", "always_comb", "always_ff"):
                if reader.accept("@"):
                    reader.skip()
                self.statement()
            elif reader.accept("assign"):
                self.continuous_assignment()
            elif reader.accept("function"):
                self.function()
            elif reader.accept("#"):
                reader.skip()
            elif reader.peek() == "." and reader.peek(2) == "(" and reader.peek(3) != ")":
                self.connection()
            else:
                reader.take()
        return self.mutants

    def continuous_assignment(self) -> None:
        reader, first = self.reader, self.reader.at
        reader.skip_past("=")
        value = reader.expression()
        self.enter(first)
        self.visit(value)
        if not re.fullmatch(r"\d*'[bdh]?0|0", reader.text(value.first, value.last)):
            self.add("assignment", value, "'0")

    def function(self) -> None:
        reader, first = self.reader, self.reader.at
        reader.skip_past(";")
        if self.fixed_functions & {token.text for token in reader.tokens[first : reader.at]}:
            reader.skip_past("endfunction")
            return
        while not reader.accept("endfunction"):
            self.statement()

    def connection(self) -> None:
        first = self.reader.at
        self.reader.at += 3
        value = self.reader.expression()
        if not self.may_be_driven(value):
            self.enter(first)
            self.visit(value)

    def may_be_driven(self, node: Node) -> bool:
        if node.kind == "list":
            return all(map(self.may_be_driven, node.children))
        return node.kind in ("name", "select")

    def statement(self) -> bool:
        """Says whether the statement does anything but check."""
        reader = self.reader
        if reader.peek(1) == ":" and reader.peek() != "begin":
            reader.at += 2
        reader.accept("unique", "unique0", "priority")
        if reader.accept("begin"):
            return self.block()
        if reader.accept("if"):
            return self.branch()
        if reader.accept("case", "casez"):
            return self.case()
        if reader.accept("for", "foreach", "while", "repeat"):
            reader.skip()
            return self.statement()
        if reader.peek() in ("assert", "assume", "cover", ";") or reader.peek().startswith("$"):
            reader.skip_past(";")
            return False
        self.simple_statement()
        return True

    def block(self) -> bool:
        reader, acts = self.reader, False
        if reader.accept(":"):
            reader.take()
        while not reader.accept("end"):
            acts |= self.statement()
        if reader.accept(":"):
            reader.take()
        return acts

    def branch(self) -> bool:
        reader = self.reader
        reader.expect("(")
        condition = reader.expression()
        reader.expect(")")
        acts = self.statement()
        if reader.accept("else"):
            acts |= self.statement()
        # The guard of an assertion is part of the assertion.
        if acts:
            self.enter(condition.first, condition.last)
            self.force(condition)
            self.visit(condition)
        return acts

    def case(self) -> bool:
        reader, acts = self.reader, False
        selector = reader.primary()
        self.enter(selector.first)
        self.visit(selector)
        while not reader.accept("endcase"):
            reader.skip_past(":")
            acts |= self.statement()
        return acts

    def simple_statement(self) -> None:
        """An assignment, a return or a declaration."""
        reader, first = self.reader, self.reader.at
        values = []
        if reader.accept("return"):
            values = reader.items(";")
        else:
            target = reader.operand()
            if reader.peek() in {"=", "<=", *COMPOUND}:
                self.assignment(target)
                return
            while not reader.accept(";"):
                if reader.accept("="):
                    values.append(reader.expression())
                else:
                    reader.skip()
        self.enter(first)
        for value in values:
            self.visit(value)

    def assignment(self, target: Node) -> None:
        reader = self.reader
        operator, value = reader.take(), reader.expression()
        reader.expect(";")
        whole = Node("statement", target.first, reader.at)
        self.enter(whole.first)
        self.add("assignment", whole, ";")
        if operator in COMPOUND:
            kind, new = SWAP_OF[operator[:-1]]
            self.add(kind, whole, f"{self.text(target)} {new}= {self.text(value)};")
        self.visit(target)
        self.visit(value)

    def visit(self, node: Node, in_index: bool = False, bare: bool = True) -> None:
        """`bare` says that no operator stands next to the node."""
        if node.kind == "binary" and node.operator in SWAP_OF:
            self.swap(node, bare)
        elif node.kind == "unary" and node.operator in "!~-":
            self.add("negation", node, self.text(node.children[0]))
        elif node.kind == "unary" and node.operator in SWAPS["bitwise"]:
            self.add("bitwise", node, SWAPS["bitwise"][node.operator] + self.text(node)[1:])
        elif node.kind == "ternary":
            self.force(node.children[0])
        elif node.kind == "number" and (number := changed_number(self.text(node), in_index)):
            self.add("constant", node, number)
        elif node.kind == "name" and self.text(node) in self.constants:
            self.add("constant", node, self.constants[self.text(node)])
        for child in node.children:
            self.visit(child, in_index or node.kind == "index", node.kind != "binary")

    def swap(self, node: Node, bare: bool) -> None:
        kind, new = SWAP_OF[node.operator]
        regroups = PRECEDENCE[new] != PRECEDENCE[node.operator]
        left, right = (
            f"({self.text(side)})" if regroups and side.kind == "binary" else self.text(side)
            for side in node.children
        )
        text = f"{left} {new} {right}"
        self.add(kind, node, f"({text})" if regroups and not bare else text)

    def force(self, condition: Node) -> None:
        self.add("condition", condition, "1'b1")
        self.add("condition", condition, "1'b0")

    def text(self, node: Node) -> str:
        return self.reader.text(node.first, node.last)

    def enter(self, first: int, last: int | None = None) -> None:
        """Names the statement that the next ids are made from: its words, and not its line."""
        words = " ".join(token.text for token in self.reader.tokens[first : last or self.reader.at])
        self.seen[words] += 1
        self.context = (first, words, self.seen[words])

    def add(self, kind: str, node: Node, after: str) -> None:
        reader = self.reader
        first, words, repeat = self.context
        place = (node.first - first, node.last - first)
        self.mutants.append(
            Mutant(
                id=digest(reader.file, words, repeat, place, kind, after.replace(" ", ""))[:8],
                file=reader.file,
                line=reader.line(node.first),
                kind=kind,
                start=reader.tokens[node.first].start,
                end=reader.tokens[node.last - 1].end,
                before=self.text(node),
                after=after,
                is_statement=node.kind == "statement",
            )
        )


def find_mutants(sources: Mapping[str, str]) -> Iterator[Mutant]:
    """Every mutant of these files, which are given by name."""
    readers = [Reader(file, source) for file, source in sources.items()]
    fixed = set().union(*map(elaboration_functions, readers))
    shared: dict[str, str] = {}
    for reader in readers:
        if reader.peek() == "package":
            shared |= named_constants(reader)
    for reader in readers:
        yield from Finder(reader, shared | named_constants(reader), fixed).find()
