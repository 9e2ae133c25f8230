"""Writes RTL that holds many mutants at once, so that it is built only once.

The variable WEIR_MUTANT switches one of them on, by its id. Lines keep their numbers.
"""

import re
from collections.abc import Iterable, Mapping

from mutant import Mutant

VARIABLE = "WEIR_MUTANT"
PACKAGE_FILE = "weir_mutant_pkg.sv"
PACKAGE = f"""package weir_mutant_pkg;
  int unsigned chosen =
      $c32("std::getenv(\\"{VARIABLE}\\") ? std::strtoul(std::getenv(\\"{VARIABLE}\\"), 0, 16) : 0");
endpackage
"""
# Faults are not lint-clean.
RULES = "ALWCOMBORDER CMPCONST LATCH SELRANGE UNOPTFLAT UNSIGNED WIDTH WIDTHCONCAT"
WAIVERS = "".join(f"/* verilator lint_off {rule} */ " for rule in RULES.split())
# With no mutant on, each module says this and its file's name, which shows what a test holds.
ROLL_CALL = "weir_mutant_pkg: "


def switched(source: str, mutants: Iterable[Mutant]) -> str:
    """Puts each mutant in front of what it replaces, which goes on holding those within it."""
    insertions = []
    for depth, mutant in enumerate(sorted(mutants, key=lambda m: (m.start, -m.end))):
        is_on = f"weir_mutant_pkg::chosen == 32'h{mutant.id}"
        if mutant.is_statement:
            opening, closing = f"begin if ({is_on}) begin {mutant.after} end else ", " end "
        else:
            opening, closing = f"({is_on} ? ({mutant.after}) : ", ")"
        insertions += [(mutant.start, 1, depth, opening), (mutant.end, 0, -depth, closing)]
    for position, _, _, text in sorted(insertions, reverse=True):
        source = source[:position] + text + source[position:]
    return source


def with_roll_call(file: str, source: str) -> str:
    call = (
        f'initial if (weir_mutant_pkg::chosen == 0) $fdisplay(32\'h80000002, "{ROLL_CALL}{file}");'
    )
    return re.sub(r"^(?=endmodule\b)", lambda _: call + " ", source, flags=re.MULTILINE)


def schemata(sources: Mapping[str, str], mutants: list[Mutant]) -> dict[str, str]:
    """The text of each file, in the order of compilation."""
    files = {PACKAGE_FILE: PACKAGE}
    for file, source in sources.items():
        own = [mutant for mutant in mutants if mutant.file == file]
        files[file] = WAIVERS + with_roll_call(file, switched(source, own))
    return files
