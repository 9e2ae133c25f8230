"""The variables of a verilated model. A set of their parts is an integer, with a bit for each."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

MEMBER = "vlSelf->"
# An array is told apart by as many of its indices as give no more parts than this.
MOST_PARTS = 512
SCALAR_BYTES = {"CData": 1, "SData": 2, "IData": 4, "QData": 8}
PORT_TYPES = {"8": "CData", "16": "SData", "": "IData", "64": "QData", "W": "IData"}

# A string, so that nothing in one is taken for a name, or a name with its constant indices.
REFERENCE = re.compile(
    r'"(?:\\.|[^"\\])*"|\b((?:vlSelf->)?[A-Za-z_]\w*)((?: ?\[ ?(?:0x[0-9a-f]+|\d+)U\])*)'
)


class UnsupportedError(Exception):
    """The model has something that gating does not understand."""


@dataclass(eq=False)
class Signal:
    name: str
    type: str
    scalar_bytes: int
    # The sizes of its unpacked dimensions, and then its words if it is wide.
    shape: tuple[int, ...]
    wide: bool
    direction: str = ""
    first: int = 0

    def __post_init__(self) -> None:
        self.split = self.shape
        while math.prod(self.split) > MOST_PARTS:
            self.split = self.split[:-1]
        self.count = math.prod(self.split)
        self.part_bytes = self.scalar_bytes * math.prod(self.shape[len(self.split) :])

    @property
    def path(self) -> str:
        """Its name in the RTL, without the top module's."""
        return self.name.removeprefix(MEMBER).split("__DOT__", 1)[-1].replace("__DOT__", ".")

    def parts(self, indices: Iterable[int] = ()) -> int:
        offset, count = 0, self.count
        for index, size in zip(indices, self.split, strict=False):
            count //= size
            offset += index * count
        return ((1 << count) - 1) << (self.first + offset)

    def part_text(self, part: int) -> str:
        offset, indices = part - self.first, ""
        for size in reversed(self.split):
            offset, index = divmod(offset, size)
            indices = f"[{index}U]{indices}"
        return self.name + indices


def each(parts: int) -> Iterator[int]:
    while parts:
        lowest = parts & -parts
        yield lowest.bit_length() - 1
        parts ^= lowest


def indices_of(text: str) -> list[int]:
    return [int(index, 0) for index in re.findall(r"(\w+)U\]", text)]


def parse_declaration(line: str, prefix: str) -> Signal | None:
    line = re.sub(r"/\*.*?\*/", "", line).strip()
    if port := re.fullmatch(r"VL_(IN|OUT)(8|16|64|W|)\((\w+)((?:\[\d+\])*),(.*)\);", line):
        direction, kind, name, sizes, numbers = port.groups()
        shape = [int(size) for size in re.findall(r"\d+", sizes)]
        if kind == "W":
            shape.append(int(numbers.split(",")[-1]))
        scalar_bytes = SCALAR_BYTES[PORT_TYPES[kind]]
        return Signal(prefix + name, "", scalar_bytes, tuple(shape), kind == "W", direction)
    pattern = r"((?:VlUnpacked<)*(?:([CSIQ]Data)|VlWide<(\d+)>)((?:, \d+>)*)) (\w+);"
    if variable := re.fullmatch(pattern, line):
        type_text, scalar, words, sizes, name = variable.groups()
        shape = [int(size) for size in reversed(re.findall(r"\d+", sizes))]
        if words:
            shape.append(int(words))
        scalar_bytes = SCALAR_BYTES[scalar or "IData"]
        return Signal(prefix + name, type_text, scalar_bytes, tuple(shape), bool(words))
    return None


class Signals:
    def __init__(self) -> None:
        self.by_name: dict[str, Signal] = {}
        self.by_part: list[Signal] = []

    def __iter__(self) -> Iterator[Signal]:
        return iter(self.by_name.values())

    def add(self, signal: Signal) -> None:
        signal.first = len(self.by_part)
        self.by_name[signal.name] = signal
        self.by_part += [signal] * signal.count

    def references(self, text: str) -> Iterator[tuple[Signal, list[int], re.Match[str]]]:
        for match in REFERENCE.finditer(text):
            if signal := self.by_name.get(match[1]):
                yield signal, indices_of(match[2]) if match[2] else [], match

    def parts_in(self, text: str) -> int:
        return union(signal.parts(indices) for signal, indices, _ in self.references(text))

    def owners(self, parts: int) -> Iterator[Signal]:
        while parts:
            signal = self.by_part[(parts & -parts).bit_length() - 1]
            yield signal
            parts &= ~signal.parts()

    def whole(self, parts: int) -> int:
        return union(signal.parts() for signal in self.owners(parts))


def union(sets: Iterable[int]) -> int:
    all_parts = 0
    for parts in sets:
        all_parts |= parts
    return all_parts


def renamed(text: str, names: dict[str, str]) -> str:
    return REFERENCE.sub(lambda m: names[m[1]] + m[2] if m[1] in names else m[0], text)
