"""The work that the benchmark times, described once for every simulator."""

import random
from dataclasses import dataclass, replace

GBPS = 100
DELAY_NS = 1000
PAYLOAD_BYTES = 1024
FLIT_BYTES = 64

# The DCQCN thresholds of HPCC's paper at 100 Gb/s.
KMIN_KB = 400
KMAX_KB = 1600
PMAX = 0.2


@dataclass(frozen=True)
class Flows:
    """WRITEs that start together on lossless Ethernet. One leaf has no spines."""

    pairs: tuple[tuple[int, int], ...]
    size: int
    hosts: int = 8
    leaves: int = 1
    spines: int = 0
    dcqcn: bool = False
    # Packets to an ACK. Without it, each simulator keeps to its own habit.
    ack_every: int | None = None
    width_bits: int = 512

    @property
    def hosts_a_leaf(self) -> int:
        return self.hosts // self.leaves


@dataclass(frozen=True)
class Crossbar:
    """Equal packets to uniform destinations, offered at full rate to virtual output queues."""

    flits_a_packet: int
    flits_an_input: int
    ports: int = 8


@dataclass(frozen=True)
class Scenario:
    toml: str


@dataclass(frozen=True)
class Replay:
    """The capture of host0's link in a run of `source`."""

    source: Scenario


@dataclass(frozen=True)
class Programs:
    """Live verbs programs, a command a host."""

    commands: tuple[str, ...]


Work = Flows | Crossbar | Scenario | Replay | Programs


def incast(size: int) -> Flows:
    return Flows(tuple((host, 0) for host in range(1, 8)), size)


def permutation(size: int) -> Flows:
    return Flows(tuple((host, (host + 1) % 8) for host in range(8)), size)


def leaf_spine(size: int) -> Flows:
    # Of this module's methods, only random() is promised to stay the same.
    dice = random.Random(1)
    ring = sorted(range(32), key=lambda _: dice.random())
    pairs = tuple(sorted(zip(ring, ring[1:] + ring[:1], strict=True)))
    return Flows(pairs, size, hosts=32, leaves=4, spines=8)


def fat_tree(hosts: int, size: str) -> Scenario:
    return Scenario(f"""
        fabric = {{ topology = "fat-tree", hosts = {hosts} }}
        traffic = [{{ pattern = "permutation", shift = {hosts // 2}, size = "{size}" }}]""")


NDR = 'fabric = { link = "infiniband", rate = "NDR", delay = "10m", mtu = 4096 }'
MB = 1_000_000

# The row "permutation" again, as the pattern that the bare switch can be loaded with.
BARE = Scenario('traffic = [{ pattern = "permutation", size = "10MB" }]')

ROWS: dict[str, Work] = {
    "permutation": permutation(10 * MB),
    "permutation-ack-1": replace(permutation(10 * MB), ack_every=1),
    "permutation-ack-64": replace(permutation(10 * MB), ack_every=64),
    "permutation-2048": replace(permutation(10 * MB), width_bits=2048),
    "incast-1MB": incast(MB),
    "incast-1MB-dcqcn": replace(incast(MB), dcqcn=True),
    "incast-10MB": incast(10 * MB),
    "incast-10MB-dcqcn": replace(incast(10 * MB), dcqcn=True),
    "leaf-spine": leaf_spine(2 * MB),
    "leaf-spine-dcqcn": replace(leaf_spine(2 * MB), dcqcn=True),
    "crossbar": Crossbar(flits_a_packet=16, flits_an_input=64_000),
    "crossbar-64-flit": Crossbar(flits_a_packet=64, flits_an_input=128_000),
    "crossbar-1-flit": Crossbar(flits_a_packet=1, flits_an_input=8_000),
    "infiniband-400": Scenario(NDR + '\ntraffic = [{ pattern = "permutation", size = "10MB" }]'),
    "all-reduce": Scenario(
        NDR + '\ntraffic = [{ pattern = "all-reduce", algorithm = "in-network", size = "4MiB" }]'
    ),
    "replay": Replay(
        Scenario("""traffic = [{ pattern = "incast", size = "64KiB", count = 16, depth = 1 },
                               { pattern = "flow", size = "16KiB", count = 256, depth = 4 }]""")
    ),
    "perftest": Programs(("ib_write_bw -F -n 200", "ib_write_bw -F -n 200 host0")),
}
