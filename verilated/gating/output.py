"""Writes a gated cycle as C++."""

from collections.abc import Iterator
from dataclasses import dataclass

from design import Design
from domains import Domain, Hints
from flow import use_of
from guards import key_of
from signals import MEMBER, renamed, union
from statements import Action, Branch, Statement, reads_of, writes_of
from waking import WORD_BITS, Waker, wake
from wrapper import GATED

# g++'s time grows much faster than a function does.
FUNCTION_STATEMENTS = 5000


@dataclass
class Function:
    name: str
    domains: list[Domain]
    watches_inputs: bool


def size_of(body: list[Statement]) -> int:
    return sum(
        1 + (s.text.count("\n") if isinstance(s, Action) else size_of(s.then + s.otherwise))
        for s in body
    )


def functions_of(phase: str, domains: list[Domain], first: bool) -> list[Function]:
    functions, size = [Function(f"{phase}0", [], first)], 0
    for domain in domains:
        if size > FUNCTION_STATEMENTS:
            functions.append(Function(f"{phase}{len(functions)}", [], False))
            size = 0
        functions[-1].domains.append(domain)
        size += size_of(domain.body)
    return functions


def as_statements(domain: Domain) -> list[Statement]:
    if domain.sensitivity is None:
        return domain.body
    return [Branch("", domain.sensitivity, domain.body, [])]


class Writer:
    def __init__(self, design: Design, phases: list[list[Domain]], hints: Hints) -> None:
        self.design = design
        self.busy = hints.busy
        self.sleepers = [d for phase in phases for d in phase if d.sensitivity is not None]
        self.numbers = {id(domain): number for number, domain in enumerate(self.sleepers)}
        self.waker = Waker(self.sleepers, design.signals)
        self.inputs = {f"input{i}": w for i, w in enumerate(self.waker.watches(design.inputs))}
        self.before_edge = functions_of("before_edge", phases[0], True) if phases[1:] else []
        self.at_edge = functions_of("at_edge", phases[-1], not phases[1:])

        # A signal that no function reads before it writes it is a local variable of each.
        lasting = design.observed | self.waker.watched
        for function in self.before_edge + self.at_edge:
            lasting |= use_of([s for d in function.domains for s in as_statements(d)]).exposed
        self.lasting = design.signals.whole(lasting)
        self.held = list(design.signals.owners(self.lasting & ~design.members))
        self.names = {
            s.name: s.name.removeprefix(MEMBER)
            for s in design.signals
            if not s.parts() & self.lasting
        }
        self.names |= {signal.name: f"state->{signal.name}" for signal in self.held}

    def hinted(self, branch: Branch, in_busy_code: bool) -> str:
        """g++ lays the likely path out straight, which matters as much as its length."""
        if not in_busy_code or not branch.enables or "LIKELY" in branch.condition:
            return branch.condition
        terms = [term for term in key_of(branch) if term != "1U"]
        valid = (
            len(terms) == 1 and terms[0] in self.design.signals.by_name and branch.tests & self.busy
        )
        return f"VL_{'' if valid else 'UN'}LIKELY({branch.condition})"

    def lines(self, body: list[Statement], indent: str, in_busy_code: bool) -> Iterator[str]:
        for statement in body:
            if isinstance(statement, Action):
                yield indent + statement.text
                continue
            condition = self.hinted(statement, in_busy_code)
            yield f"{indent}if ({condition}) {{"
            rare = condition.startswith("VL_UNLIKELY")
            yield from self.lines(statement.then, indent + " ", in_busy_code and not rare)
            if statement.otherwise:
                yield f"{indent}}} else {{"
                yield from self.lines(statement.otherwise, indent + " ", in_busy_code)
            yield f"{indent}}}"

    def domain(self, domain: Domain) -> list[str]:
        number = self.numbers.get(id(domain))
        if number is None:
            return ["{", *self.lines(self.waker.waking(domain.body, -1, 0, False), " ", True), "}"]
        word, bit = f"awake[{number // WORD_BITS}]", f"{1 << number % WORD_BITS:#x}U"
        body = self.lines(self.waker.waking(domain.body, -1, 1 << number, False), " ", False)
        return [f"if (VL_UNLIKELY({word} & {bit})) {{", f" {word} &= ~{bit};", *body, "}"]

    def function(self, function: Function) -> str:
        used = union(reads_of(d.body) | writes_of(d.body) for d in function.domains)
        lines = [f"{s.type} {s.name};" for s in self.design.signals.owners(used & ~self.lasting)]
        if function.watches_inputs:
            for name, watch in self.inputs.items():
                copy = f"state->{name}"
                lines.append(f"if (VL_UNLIKELY({watch.differs(copy)})) {{")
                lines.append(f" {watch.keep(copy)} {wake(watch.wakes)} }}")
        for domain in function.domains:
            lines += self.domain(domain)
        body = renamed("\n".join(lines), self.names)
        return f"""__attribute__((noinline))
void {function.name}(Pins* __restrict vlSelf, State* __restrict state) {{
auto awake = state->awake;
{body.replace("vlSymsp->", "vlSelf->vlSymsp->")}
state->awake = awake;
}}
"""

    def source(self) -> str:
        fields = [f"std::array<std::uint32_t, {len(self.sleepers) // WORD_BITS + 1}> awake;"]
        fields += (watch.declare(name) for name, watch in self.inputs.items())
        fields += (f"{signal.type} {signal.name};" for signal in self.held)

        def calls(functions: list[Function]) -> str:
            return " ".join(f"{function.name}(&pins(), state_.get());" for function in functions)

        return GATED.substitute(
            model=self.design.model,
            constants="\n".join(self.design.constants),
            fields="\n".join(fields),
            functions="\n".join(map(self.function, self.before_edge + self.at_edge)),
            before_edge=calls(self.before_edge),
            at_edge=calls(self.at_edge),
        )
