"""The table of speeds: weir on each row, and beside it the peers that can do the same work."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from peers import BookSim, Hpcc, Htsim
from rounds import Figure, cpu_s, middle, peak_mb, ratio, take_turns
from runs import Weir
from timing import BenchError, Run
from work import Crossbar, Flows, Programs, Work

Peer = Hpcc | Htsim | BookSim


@dataclass(frozen=True)
class Setup:
    weir: Path
    scratch: Path
    rounds: int
    ns3: Path | None = None
    htsim: Path | None = None
    booksim: Path | None = None

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def weir_on(self, work: Work) -> Weir:
        return Weir(self.weir, work, self.folder())

    def peers_on(self, work: Work) -> list[Peer]:
        peers: list[Peer] = []
        if isinstance(work, Flows):
            if self.ns3:
                peers.append(Hpcc(self.ns3, work, self.folder()))
            if self.htsim and Htsim.can_do(work):
                peers.append(Htsim(self.htsim, work, self.folder()))
        if isinstance(work, Crossbar) and self.booksim:
            # One-flit packets are how BookSim's crossbars are usually studied.
            for flits in sorted({1, work.flits_a_packet}):
                same = replace(work, flits_a_packet=flits)
                peers.append(BookSim(self.booksim, same, self.folder()))
        return peers


def pace(run: Run) -> float:
    return run.simulated_us / cpu_s(run)


def flit_pace(run: Run) -> float:
    return run.flit_hops / cpu_s(run)


COLUMNS: list[tuple[str, str, Figure]] = [
    ("CPU s", ".3f", cpu_s),
    ("peak MB", ".0f", peak_mb),
    ("simulated us", ",.0f", lambda run: run.simulated_us),
    ("us/CPU-s", ",.0f", pace),
    ("cycles/CPU-s", ",.0f", lambda run: run.cycles / cpu_s(run)),
    ("packets/CPU-s", ",.0f", lambda run: run.packets / cpu_s(run)),
]


def print_line(label: str, cells: list[str], remark: str = "") -> None:
    widths = [len(title) + 2 for title, _, _ in COLUMNS]
    figures = "".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
    print(f"{label:<20}{figures}  {remark}".rstrip(), flush=True)


def print_heading() -> None:
    print_line("", [title for title, _, _ in COLUMNS])


def print_runs(label: str, runs: list[Run], remarks: list[str]) -> None:
    values = [(middle(figure, runs), style) for _, style, figure in COLUMNS]
    if runs[0].flit_hops:
        flits = f"{middle(flit_pace, runs):,.0f} flit-hops/CPU-s"
        remarks = [f"{flits} at {runs[0].throughput:.3f} of capacity", *remarks]
    cells = [format(value, style) if value else "-" for value, style in values]
    print_line(label, cells, "; ".join(remarks))


def time_row(setup: Setup, name: str, work: Work, count_instructions: bool) -> None:
    weir, peers = setup.weir_on(work), setup.peers_on(work)
    ours, *theirs = take_turns([weir.run, *(peer.run for peer in peers)], setup.rounds)
    if len({run.digest for run in ours}) != 1:
        raise BenchError(f"the rounds of {name} gave different digests")
    remarks = []
    # Valgrind 3.19 has no pidfd_open, by which weir sees a live program end.
    if count_instructions and not isinstance(work, Programs):
        count = weir.instructions()
        remarks.append(f"{count / 1e6:,.0f} M instructions, {count / ours[0].cycles:,.0f} a cycle")
    print_runs(name, ours, remarks)
    for peer, runs in zip(peers, theirs, strict=True):
        if isinstance(work, Crossbar):
            remark = f"weir has {ratio(flit_pace, ours, runs):.2f} x its pace"
        else:
            remark = (
                f"weir has {ratio(pace, ours, runs):.2f} x its pace, "
                f"and takes {ratio(cpu_s, ours, runs):.2f} x its CPU time"
            )
        print_runs(f"  {peer.name}", runs, [remark])
