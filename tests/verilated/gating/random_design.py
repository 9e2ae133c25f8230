"""Writes a module of random registers, RAMs and logic, with the ports of gating_specimen.sv.

Usage: random_design.py SEED FILE
"""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

GROUPS = 24
INPUTS = ["rx_i", "access_i", "access_i", "wide_i", "wide_i[95:0]", "lanes_i[1]", "8'd3"]
OPENING = """/* verilator lint_off WIDTH */
module gating_random (
    input logic clk_i, rst_i,
    input logic [7:0] rx_i, access_i, lanes_i[4],
    input logic [3:0] strobes_i,
    input logic [199:0] wide_i,
    output logic [255:0] registers_o,
    output logic [199:0] wide_o,
    output logic [7:0] answer_o
);
assign {wide_o, answer_o} = '0;
"""


@dataclass
class Variable:
    name: str
    bits: int
    words: int = 0

    def declaration(self) -> str:
        return f"logic [{self.bits - 1}:0] {self.name}{f'[{self.words}]' if self.words else ''};"

    def word(self, index: int) -> str:
        return f"{self.name}[{index}]" if self.words else self.name


class Group:
    """A few variables that feed each other."""

    def __init__(self, number: int, dice: random.Random) -> None:
        self.dice = dice
        self.number = number
        widths = dice.choices([1, 8, 8, 40, 96, 96, 128, 200], k=4)
        self.state = [Variable(f"r{number}_{i}", bits) for i, bits in enumerate(widths)]
        for i in range(2):
            shape = dice.choice([8, 16, 96]), dice.choice([2, 4, 64, 1024])
            self.state.append(Variable(f"m{number}_{i}", *shape))
        self.readable = list(self.state)

    def one_in(self, odds: int) -> bool:
        return self.dice.randrange(odds) == 0

    def part_of(self, variable: Variable) -> str:
        text = variable.word(self.dice.randrange(2))
        if variable.words and self.one_in(2):
            bits = (variable.words - 1).bit_length()
            text = f"{variable.name}[{bits}'(2'({self.dice.choice(INPUTS)}))]"
        if variable.bits == 1 or self.one_in(2):
            return text
        if variable.bits > 32 and self.one_in(2):
            return f"{text}[{32 * self.dice.randrange(variable.bits // 32)}+:32]"
        low = self.dice.randrange(variable.bits)
        return f"{text}[{self.dice.randrange(low, variable.bits)}:{low}]"

    def operand(self) -> str:
        if self.one_in(4):
            return self.dice.choice(INPUTS)
        return self.part_of(self.dice.choice(self.readable))

    def condition(self) -> str:
        strobe = f"strobes_i[{self.dice.randrange(4)}]"
        others = [f"!{strobe}", f"{strobe} && access_i[2]", f"^{self.operand()}", "rx_i[0]"]
        return strobe if self.one_in(2) else self.dice.choice(others)

    def expression(self) -> str:
        a, b = self.operand(), self.operand()
        forms = [a, a, f"{a} + {b}", f"{a} ^ {b}", f"{{{a}, {b}}}", f"~{a} - ({b} << rx_i[2:0])"]
        forms += [f"({self.condition()}) ? {a} : {b}", f"$signed({a}) >>> access_i[5:0]"]
        return self.dice.choice(forms)

    def block(self, targets: list[Variable], assign: str, depth: int) -> str:
        statements = []
        for _ in range(self.dice.randint(1, 3)):
            if depth > 0 and self.one_in(2):
                statements.append(
                    f"if ({self.condition()}) {self.block(targets, assign, depth - 1)}"
                )
                if self.one_in(3):
                    statements.append(f"else {self.block(targets, assign, depth - 1)}")
            else:
                target = self.part_of(self.dice.choice(targets))
                statements.append(f"{target} {assign} {self.expression()};")
        return f"begin {' '.join(statements)} end"

    def lines(self) -> list[str]:
        lines = [variable.declaration() for variable in self.state]
        for i in range(2):
            logic = Variable(f"c{self.number}_{i}", self.dice.choice([8, 40, 96]))
            body = f"{logic.name} = {self.expression()}; {self.block([logic], '=', 1)}"
            lines += [logic.declaration(), f"always_comb begin {body} end"]
            self.readable.append(logic)
        self.dice.shuffle(self.state)
        for targets in (self.state[:1], self.state[1:3], self.state[3:]):
            values = " ".join(f"{target.word(0)} <= 5;" for target in targets)
            reset = "" if self.one_in(3) else f"if (rst_i) begin {values} end else"
            lines.append(f"always_ff @(posedge clk_i) {reset} {self.block(targets, '<=', 2)}")
        parities = ", ".join(f"^{v.word(1)}" for v in self.state)
        return [*lines, f"assign registers_o[{8 * self.number}+:8] = {{{parities}}};"]


def main() -> None:
    dice = random.Random(int(sys.argv[1]))
    lines = [line for number in range(GROUPS) for line in Group(number, dice).lines()]
    lines += [f"assign registers_o[255:{8 * GROUPS}] = '0;", "endmodule", ""]
    Path(sys.argv[2]).write_text(OPENING + "\n".join(lines))


if __name__ == "__main__":
    main()
