"""Other simulators on the same work: their input files, and the proof that they finished it."""

import math
import re
from pathlib import Path

from timing import BenchError, Run, execute
from work import DELAY_NS, GBPS, KMAX_KB, KMIN_KB, PAYLOAD_BYTES, PMAX, Crossbar, Flows


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n")


def require_all_flows(name: str, work: Flows, finished: list[tuple[int, int, int]]) -> None:
    """`finished` has the source, the destination and the bytes of each flow that ended."""
    whole = sorted((src, dst) for src, dst, size in finished if size >= work.size)
    if whole != sorted(work.pairs):
        raise BenchError(f"{name} finished {len(whole)} of {len(work.pairs)} flows")


def data_packets(work: Flows) -> int:
    return len(work.pairs) * math.ceil(work.size / PAYLOAD_BYTES)


class Hpcc:
    """The program `third` of the ns-3 model that comes with HPCC, with its traces off."""

    name = "ns-3 HPCC"
    START_S = 2

    def __init__(self, program: Path, work: Flows, folder: Path) -> None:
        self.program, self.work, self.folder = program, work, folder
        leaves = range(work.hosts, work.hosts + work.leaves)
        spines = range(leaves.stop, leaves.stop + work.spines)
        links = [(host, leaves[host // work.hosts_a_leaf]) for host in range(work.hosts)]
        links += [(leaf, spine) for leaf in leaves for spine in spines]
        write_lines(
            folder / "topology.txt",
            [
                f"{spines.stop} {len(leaves) + len(spines)} {len(links)}",
                " ".join(map(str, [*leaves, *spines])),
                *(f"{a} {b} {GBPS}Gbps {DELAY_NS}ns 0" for a, b in links),
            ],
        )
        flows = [f"{src} {dst} 3 100 {work.size} {self.START_S}" for src, dst in work.pairs]
        write_lines(folder / "flows.txt", [str(len(flows)), *flows])
        write_lines(folder / "traced.txt", ["0"])
        write_lines(folder / "config.txt", [f"{k} {v}" for k, v in self.settings().items()])

    def settings(self) -> dict[str, object]:
        work, rate = self.work, GBPS * 10**9
        return {
            "TOPOLOGY_FILE": "topology.txt",
            "FLOW_FILE": "flows.txt",
            "TRACE_FILE": "traced.txt",
            "TRACE_OUTPUT_FILE": "trace.bin",
            "FCT_OUTPUT_FILE": "fct.txt",
            "PFC_OUTPUT_FILE": "pfc.txt",
            "QLEN_MON_FILE": "queues.txt",
            "ENABLE_TRACE": 0,
            "SIMULATOR_STOP_TIME": self.START_S + 1,
            # It would sample every queue every 100 ns, so it starts after the end.
            "QLEN_MON_START": (self.START_S + 2) * 10**9,
            "PACKET_PAYLOAD_SIZE": PAYLOAD_BYTES,
            # In MiB: weir has one a port.
            "BUFFER_SIZE": work.hosts_a_leaf + work.spines,
            "USE_DYNAMIC_PFC_THRESHOLD": 1,
            # Past its first interval it acknowledges every packet, so chunks make ACKs rarer.
            "L2_ACK_INTERVAL": work.size if work.ack_every else 1,
            "L2_CHUNK_SIZE": (work.ack_every or 1) * PAYLOAD_BYTES,
            "ACK_HIGH_PRIO": 1,
            "HAS_WIN": 0,
            "CC_MODE": int(work.dcqcn),
            "ENABLE_QCN": int(work.dcqcn),
            "KMIN_MAP": f"1 {rate} {KMIN_KB}",
            "KMAX_MAP": f"1 {rate} {KMAX_KB}",
            "PMAX_MAP": f"1 {rate} {PMAX}",
            # As in weir's variant `hpcc`.
            "ALPHA_RESUME_INTERVAL": 1,
            "RATE_DECREASE_INTERVAL": 4,
            "RP_TIMER": 300,
            "EWMA_GAIN": 1 / 256,
            "FAST_RECOVERY_TIMES": 1,
            "RATE_AI": "20Mb/s",
            "RATE_HAI": "200Mb/s",
            "MIN_RATE": "1000Mb/s",
        }

    def run(self) -> Run:
        def node(address: str) -> int:
            return int(address, 16) >> 8 & 0xFFFF

        completions = self.folder / "fct.txt"
        completions.write_text("")
        cost, _ = execute([self.program, "config.txt"], self.folder)
        rows = [line.split() for line in completions.read_text().splitlines()]
        require_all_flows(self.name, self.work, [(node(r[0]), node(r[1]), int(r[4])) for r in rows])
        data = data_packets(self.work)
        return Run(
            cost,
            simulated_us=max(int(row[6]) for row in rows) / 1000,
            packets=data + data // (self.work.ack_every or 1),
        )


class Htsim:
    """The program `htsim_roce`, which has PFC and no DCQCN, and acknowledges every packet."""

    name = "htsim"

    @staticmethod
    def can_do(work: Flows) -> bool:
        return not work.dcqcn and work.ack_every in (None, 1)

    def __init__(self, program: Path, work: Flows, folder: Path) -> None:
        self.program, self.work, self.folder = program, work, folder
        # It has no lone switch, so one leaf gets a spine that nothing uses.
        spines = max(work.spines, 1)
        link = [f"Downlink_speed_Gbps {GBPS}", f"Downlink_Latency_ns {DELAY_NS}"]
        write_lines(
            folder / "fabric.topo",
            [
                *(f"Nodes {work.hosts}", "Tiers 2", f"Podsize {work.hosts}"),
                *("Tier 0", *link, f"Radix_Down {work.hosts_a_leaf}", f"Radix_Up {spines}"),
                f"Oversubscribed {work.hosts_a_leaf // spines}",
                *("Tier 1", *link, f"Radix_Down {work.leaves}"),
            ],
        )
        flows = [
            f"{src}->{dst} id {number} start 0 size {work.size}"
            for number, (src, dst) in enumerate(work.pairs, 1)
        ]
        write_lines(
            folder / "flows.cm", [f"Nodes {work.hosts}", f"Connections {len(flows)}", *flows]
        )

    def run(self) -> Run:
        options = (
            f"-topo fabric.topo -tm flows.cm -nodes {self.work.hosts} -linkspeed {GBPS * 1000} "
            f"-mtu {PAYLOAD_BYTES} -strat ecmp_host -paths 1 -q 1000 -end 1000000"
        )
        cost, text = execute([self.program, *options.split()], self.folder)
        rows = re.findall(r"Flow Roce_(\d+)_(\d+) \d+ finished at (\S+) total bytes (\d+)", text)
        # A flow says so again for each packet that it had sent beyond its size.
        first = {(int(src), int(dst)): (float(at), int(size)) for src, dst, at, size in rows[::-1]}
        require_all_flows(self.name, self.work, [(*pair, end[1]) for pair, end in first.items()])
        return Run(
            cost,
            simulated_us=max(at for at, _ in first.values()),
            packets=2 * data_packets(self.work),
        )


class BookSim:
    """One router of BookSim 2, with a virtual channel for each output and one round of iSLIP."""

    QUEUE_FLITS = 256
    LEAST_QUEUE_PACKETS = 16
    # With one-flit packets it reaches 0.99, and FIFO inputs 0.62.
    LEAST_THROUGHPUT = 0.8

    def __init__(self, program: Path, work: Crossbar, folder: Path) -> None:
        self.program, self.work, self.folder = program, work, folder
        self.name = f"BookSim, {work.flits_a_packet}-flit"
        settings = {
            "topology": "fly",
            "k": work.ports,
            "n": 1,
            "routing_function": "dest_tag",
            "noq": 1,
            "num_vcs": work.ports,
            "vc_buf_size": max(self.QUEUE_FLITS, self.LEAST_QUEUE_PACKETS * work.flits_a_packet),
            "vc_allocator": "islip",
            "sw_allocator": "islip",
            "alloc_iters": 1,
            "routing_delay": 0,
            "speculative": 1,
            "traffic": "uniform",
            "packet_size": work.flits_a_packet,
            "injection_rate_uses_flits": 1,
            "injection_rate": 1.0,
            # It stops after one period, all of which is counted, and does not drain.
            "sim_type": "throughput",
            "warmup_periods": 0,
            "max_samples": 1,
            "sample_period": work.flits_an_input,
            "latency_thres": -1.0,
        }
        write_lines(folder / "config", [f"{key} = {value};" for key, value in settings.items()])

    def run(self) -> Run:
        cost, text = execute([self.program, "config"], self.folder)
        rates = re.findall(r"Accepted flit rate average ?= (\S+)", text)
        throughput = float(rates[0]) if rates else 0
        if throughput < self.LEAST_THROUGHPUT:
            raise BenchError(f"BookSim carried {throughput} flits a port a cycle:\n{text[-2000:]}")
        cycles = self.work.flits_an_input
        flit_hops = throughput * self.work.ports * cycles
        return Run(
            cost,
            cycles=cycles,
            packets=flit_hops / self.work.flits_a_packet,
            flit_hops=flit_hops,
            throughput=throughput,
        )
