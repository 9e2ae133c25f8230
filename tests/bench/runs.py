"""weir on each kind of work."""

import json
import re
from pathlib import Path

from timing import BenchError, Command, Run, execute
from work import (
    DELAY_NS,
    FLIT_BYTES,
    GBPS,
    KMAX_KB,
    KMIN_KB,
    PAYLOAD_BYTES,
    PMAX,
    Crossbar,
    Flows,
    Programs,
    Replay,
    Scenario,
    Work,
)

# LRH, BTH, RETH and ICRC.
WRITE_HEADER_BYTES = 40


def flows_toml(work: Flows) -> str:
    lines = [
        f"fabric.hosts = {work.hosts}",
        f'fabric.rate = "{GBPS}Gbps"',
        f'fabric.delay = "{DELAY_NS}ns"',
        f"fabric.mtu = {PAYLOAD_BYTES}",
        f"switch.hardware.width = {work.width_bits}",
    ]
    if work.spines:
        lines += [
            'fabric.topology = "leaf-spine"',
            f"fabric.leaves = {work.leaves}",
            f"fabric.spines = {work.spines}",
        ]
    if work.dcqcn:
        lines += [
            "switch.ecn.enabled = true",
            f'switch.ecn.kmin = "{KMIN_KB}kB"',
            f'switch.ecn.kmax = "{KMAX_KB}kB"',
            f"switch.ecn.pmax = {PMAX}",
            'nic.congestion = "dcqcn"',
            'nic.dcqcn.variant = "hpcc"',
        ]
    if work.ack_every:
        lines.append(f"nic.ack_every = {work.ack_every}")
    lines += [
        f"[[traffic]]\nsrc = {src}\ndst = {dst}\nsize = {work.size}" for src, dst in work.pairs
    ]
    return "\n".join(lines)


def crossbar_toml(work: Crossbar) -> str:
    """Unacknowledged WRITEs that fill whole beats, so that nothing else crosses the crossbar."""
    return f"""
        fabric.link = "infiniband"
        fabric.hosts = {work.ports}
        fabric.rate = "{GBPS}Gbps"
        fabric.delay = "100ns"
        fabric.mtu = {max(PAYLOAD_BYTES, work.flits_a_packet * FLIT_BYTES)}
        switch.speedup = 1
        [[traffic]]
        pattern = "uniform"
        transport = "uc"
        size = {work.flits_a_packet * FLIT_BYTES - WRITE_HEADER_BYTES}
        count = {work.flits_an_input // work.flits_a_packet}"""


class Weir:
    name = "weir"

    def __init__(self, program: Path, work: Work, folder: Path) -> None:
        self.program, self.work, self.folder = program, work, folder
        self.scenario = folder / "scenario.toml"
        self.out = folder / "out"
        self.arguments = self.prepare(work)
        if isinstance(work, Flows) and work.width_bits != FLIT_BYTES * 8:
            self.run()  # The first use builds that hardware.

    def prepare(self, work: Work) -> Command:
        match work:
            case Flows():
                self.scenario.write_text(flows_toml(work))
            case Crossbar():
                self.scenario.write_text(crossbar_toml(work))
            case Scenario(toml):
                self.scenario.write_text(toml)
            case Replay(source):
                making = [self.program, *self.prepare(source), "--pcap", "--out", "source"]
                execute(making, self.folder)
                return ["replay", "source/pcap/host0.pcap"]
            case Programs(commands):
                return ["exec", "--", *" ::: ".join(commands).split()]
        return ["run", self.scenario]

    def command(self) -> Command:
        return [self.program, self.arguments[0], "--out", self.out, *self.arguments[1:]]

    def run(self, ranks: int = 1) -> Run:
        """weir's exit status says that the work was done, and that every check held."""
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
        cost, _ = execute([*(mpirun if ranks > 1 else []), *self.command()], self.folder)
        result = json.loads((self.out / "result.json").read_text())
        if result["ranks"] != ranks:
            raise BenchError(f"weir used {result['ranks']} of {ranks} ranks")
        flit_hops = throughput = 0
        if isinstance(self.work, Crossbar):
            flit_hops = result["packets"] * self.work.flits_a_packet
            flit_ns = FLIT_BYTES * 8 / GBPS
            throughput = flit_hops / self.work.ports * flit_ns / result["sim_time_ns"]
        return Run(
            cost,
            simulated_us=result["sim_time_ns"] / 1000,
            cycles=result["rtl_cycles"],
            packets=result["packets"],
            flit_hops=flit_hops,
            throughput=throughput,
            digest=result["digest"],
        )

    def instructions(self) -> int:
        counts = self.folder / "instructions.txt"
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no"]
        execute([*valgrind, f"--cachegrind-out-file={counts}", *self.command()], self.folder)
        return int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])
