"""Reads one clock cycle of a model out of the C++ that Verilator 5.006 wrote for it."""

import re
from pathlib import Path

from flow import use_of
from signals import MEMBER, Signals, UnsupportedError, parse_declaration, renamed, union
from statements import Parser, Statement, logical_lines, reads_of

RISING_EDGE = (
    "vlSelf->__VactTriggered.at(0U) = ((IData)(vlSelf->clk_i) "
    "& (~ (IData)(vlSelf->__Vtrigrprev__TOP__clk_i)));"
)
# weir never turns assertions off.
KNOWN = {
    "vlSymsp->_vm_contextp__->assertOn()": "true",
    "vlSelf->__VicoTriggered.at(0U)": "true",
    "vlSelf->__VnbaTriggered.at(0U)": "true",
}
DECLARATION = re.compile(r"\S+ \w+;")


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
        if "eval_postponed" in self.functions:
            raise UnsupportedError("$strobe or $monitor")

        self.read_functions = 0
        # What follows the inputs, and what follows the edge. Reset is left to Verilator's own code.
        self.before_edge, self.after_edge = self.cycle(reset="0U")
        if reads_of(self.before_edge + self.after_edge) & self.signals.parts_in("vlSelf->clk_i"):
            raise UnsupportedError("logic that reads the level of clk_i")

        settling = "\n".join(
            line for name in self.functions if "stl_" in name for line in self.lines_of(name)
        )
        if "__Vsampled" in settling:
            raise UnsupportedError("$sampled in combinational logic")
        target = r"^(?:VL_\w+\([\d, ]*)?(vlSelf->\w+(?: ?\[\w+U\])*)"
        # Verilator's settling code works these out afresh, so only what it starts from, and
        # what else waves show, has to be kept for them.
        self.derived = self.signals.parts_in(" ".join(re.findall(target, settling, re.MULTILINE)))
        traced = "".join(file.read_text() for file in folder.glob(f"{model}__Trace__*.cpp"))
        shown = self.signals.parts_in(" ".join(set(re.findall(r"vlSelf->\w+", traced + settling))))
        self.observed = self.outputs | (shown & ~self.derived) | self.needed_by_reset()

    def needed_by_reset(self) -> int:
        """The registers and latches whose old values a cycle of reset reads."""
        before, after = self.cycle(reset="1U")
        named = union(signal.parts() for signal in self.signals if "__V" not in signal.name)
        settled = self.derived & use_of(before + after).killed
        return use_of(before + after).exposed & self.members & named & ~settled & ~self.inputs

    def matching(self, patterns: list[str]) -> int:
        pattern = re.compile("|".join(patterns))
        return union(signal.parts() for signal in self.signals if pattern.fullmatch(signal.path))

    def lines_of(self, function: str) -> list[str]:
        return list(logical_lines(self.functions.get(function, "").partition("// Body\n")[2]))

    def cycle(self, reset: str) -> tuple[list[Statement], list[Statement]]:
        known = KNOWN | {"vlSelf->rst_i": reset}
        before = self.inlined("eval_ico", known) if "eval_ico" in self.functions else []
        # `eval` begins by taking the values that $past and concurrent assertions see.
        start = self.functions["eval"].partition("// Body\n")[0].partition("// Init\n")[2]
        sampling = [line for line in logical_lines(start) if not DECLARATION.fullmatch(line)]
        after = sampling + self.inlined("eval_nba", known)
        return Parser(self.signals, before).block(), Parser(self.signals, after).block()

    def inlined(self, function: str, known: dict[str, str]) -> list[str]:
        self.read_functions += 1
        prefix = f"f{self.read_functions}_"
        names, lines = {}, []
        for line in self.functions[function].partition("// Body\n")[0].splitlines():
            if local := parse_declaration(line, prefix):
                self.signals.add(local)
                names[local.name.removeprefix(prefix)] = local.name
                # Verilator clears it at every call, and a path that does not assign it finds that.
                if not re.search("__V(dly|temp)", local.name):
                    lines.append(f"{local.name} = {{}};")

        for line in self.lines_of(function):
            for text, value in known.items():
                line = re.sub(rf"{re.escape(text)}(?!\w)", value, line) if text in line else line
            call = re.fullmatch(rf"{self.root}___(\w+)\(vlSelf\);", line)
            if call and call[1] in self.functions:
                lines += self.inlined(call[1], known)
            elif "__Vm_traceActivity" not in line:
                lines.append(renamed(line, names).replace("__Vlabel", f"__Vlabel_{prefix}"))
        return lines
