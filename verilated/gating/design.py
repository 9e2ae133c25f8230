"""Reads one clock cycle of a model out of the C++ that Verilator 5.006 wrote for it."""

import re
from pathlib import Path

from signals import MEMBER, Signals, UnsupportedError, parse_declaration, renamed, union
from statements import Parser, Statement, logical_lines

RISING_EDGE = (
    "vlSelf->__VactTriggered.at(0U) = ((IData)(vlSelf->clk_i) "
    "& (~ (IData)(vlSelf->__Vtrigrprev__TOP__clk_i)));"
)
# weir never turns assertions off, and leaves reset to Verilator's own code.
KNOWN = {
    "vlSymsp->_vm_contextp__->assertOn()": "true",
    "vlSelf->rst_i": "0U",
    "vlSelf->__VicoTriggered.at(0U)": "true",
    "vlSelf->__VnbaTriggered.at(0U)": "true",
}


class Design:
    def __init__(self, folder: Path, model: str) -> None:
        self.model = model
        self.root = f"{model}___024root"
        self.signals = Signals()
        header = (folder / f"{self.root}.h").read_text()
        for line in header.splitlines():
            if signal := parse_declaration(line, MEMBER):
                self.signals.add(signal)
        self.members = union(signal.parts() for signal in self.signals)
        self.inputs = union(s.parts() for s in self.signals if s.direction == "IN")
        self.outputs = union(s.parts() for s in self.signals if s.direction == "OUT")

        code = "".join(
            file.read_text() for file in sorted(folder.glob(f"{self.root}__DepSet*.cpp"))
        )
        self.constants = sorted(set(re.findall(r"^extern const .*;$", code, re.MULTILINE)))
        function = rf"^(?:\w+ )?void {self.root}___(\w+)\([^)]*\) {{\n(.*?)^}}"
        self.functions = dict(re.findall(function, code, re.MULTILINE | re.DOTALL))
        if set(re.findall(r"VlTriggerVec<(\d+)>", header)) != {"1"}:
            raise UnsupportedError("a second clock, or a combinational loop")
        if RISING_EDGE not in self.lines_of("eval_triggers__act") or self.lines_of("eval_act"):
            raise UnsupportedError("a clock that is not the rising edge of clk_i")

        self.read_functions = 0
        # What follows the inputs, and what follows the edge.
        self.before_edge = self.region("eval_ico")
        self.after_edge = self.region("eval_nba")

        settling = "\n".join(
            line for name in self.functions if "stl_" in name for line in self.lines_of(name)
        )
        target = r"^(?:VL_\w+\([\d, ]*)?(vlSelf->\w+(?: ?\[\w+U\])*)"
        # Verilator's settling code works these out afresh, so only what it starts from, and
        # what else waves show, has to be kept for them.
        self.derived = self.signals.parts_in(" ".join(re.findall(target, settling, re.MULTILINE)))
        traced = "".join(file.read_text() for file in folder.glob(f"{model}__Trace__*.cpp"))
        shown = self.signals.parts_in(" ".join(set(re.findall(r"vlSelf->\w+", traced + settling))))
        self.observed = self.outputs | (shown & ~self.derived)

    def matching(self, patterns: list[str]) -> int:
        pattern = re.compile("|".join(patterns))
        return union(signal.parts() for signal in self.signals if pattern.fullmatch(signal.path))

    def lines_of(self, function: str) -> list[str]:
        return list(logical_lines(self.functions.get(function, "").partition("// Body\n")[2]))

    def region(self, function: str) -> list[Statement]:
        lines = self.inlined(function) if function in self.functions else []
        return Parser(self.signals, lines).block()

    def inlined(self, function: str) -> list[str]:
        self.read_functions += 1
        prefix = f"f{self.read_functions}_"
        names = {}
        for line in self.functions[function].partition("// Body\n")[0].splitlines():
            if local := parse_declaration(line, prefix):
                self.signals.add(local)
                names[local.name.removeprefix(prefix)] = local.name

        lines = []
        for line in self.lines_of(function):
            for known, value in KNOWN.items():
                line = re.sub(rf"{re.escape(known)}(?!\w)", value, line) if known in line else line
            call = re.fullmatch(rf"{self.root}___(\w+)\(vlSelf\);", line)
            if call and call[1] in self.functions:
                lines += self.inlined(call[1])
            elif "__Vm_traceActivity" not in line:
                lines.append(renamed(line, names).replace("__Vlabel", f"__Vlabel_{prefix}"))
        return lines
