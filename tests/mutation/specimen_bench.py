"""Writes a bench that sets the schemata of specimen.sv beside each of its plain-text mutants."""

import sys
from pathlib import Path

from schemata import WAIVERS, schemata
from sites import find_mutants

SOURCE = Path(__file__).with_name("specimen.sv").read_text()
SOURCES = {"specimen.sv": SOURCE}
MUTANTS = list(find_mutants(SOURCES))


def bench() -> str:
    """Output 0 is the schemata's, 1 the original's, and the rest are those of MUTANTS."""
    texts = [SOURCE, *(mutant.apply(SOURCE) for mutant in MUTANTS)]
    names = ["specimen", *(f"plain{number}" for number in range(len(texts)))]
    return "\n".join(
        [
            *schemata(SOURCES, MUTANTS).values(),
            *(WAIVERS + t.replace("specimen", name) for name, t in zip(names[1:], texts)),
            "module specimen_bench (input logic clk_i, input logic [7:0] a_i, b_i,",
            f"                       output logic [63:0] states_o[{len(names)}]);",
            *(f"  {n} of_{n} (.*, .state_o(states_o[{i}]));" for i, n in enumerate(names)),
            "endmodule\n",
        ]
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(bench())
