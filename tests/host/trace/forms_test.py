"""A capture gives the same requests however it was taken. scapy and editcap make the forms."""

import gzip
import json
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from contextlib import closing
from pathlib import Path

from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III, ERSPAN_PlatformSpecific
from scapy.contrib.mac_control import MACControlClassBasedFlowControl
from scapy.contrib.roce import cnp
from scapy.layers.inet import IP, UDP, fragment
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Ether
from scapy.packet import Raw
from scapy.utils import RawPcapReader, RawPcapWriter

SAMPLE = Path(__file__).parents[3] / "testbench/examples/sample.pcap"
DATE = 1_700_000_000 * 10**9
MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
COLLECTOR = Ether(**MACS) / IP(src="192.0.2.1", dst="192.0.2.2")
IPV4 = 0x0800
TYPE_1, TYPE_2 = GRE(proto=0x88BE), GRE(proto=0x88BE, seqnum_present=1) / ERSPAN_II(ver=1)
TYPE_3 = GRE(proto=0x22EB, seqnum_present=1)
MIRRORS = {
    "ERSPAN I": COLLECTOR / TYPE_1,
    "ERSPAN II": COLLECTOR / TYPE_2,
    "ERSPAN III": COLLECTOR / TYPE_3 / ERSPAN_III(),
    "ERSPAN III, platform": COLLECTOR / TYPE_3 / ERSPAN_III(o=1) / ERSPAN_PlatformSpecific(),
    "ERSPAN II, VLAN, IPv6": Ether(**MACS) / Dot1Q() / IPv6(src="::1", dst="::2") / TYPE_2,
    "GRE with a checksum": COLLECTOR / GRE(proto=0x6558, chksum_present=1),
}


def records_of(path):
    """Times are spread to whole microseconds, which every form of file can hold."""
    with closing(RawPcapReader(str(path))) as reader:
        return [(DATE + 1000 * (m.sec * 10**9 + m.usec), frame) for frame, m in reader]


def under(headers, skipped=0):
    return lambda frame: bytes(headers / Raw(frame[skipped:]))


def with_fcs(frame):
    return frame + struct.pack("<I", zlib.crc32(frame))


def over_ipv6(frame):
    ip = IP(frame[14:])
    udp = frame[34 : 14 + ip.len - 4]
    ends = {"src": f"fd00::{ip.src}", "dst": f"fd00::{ip.dst}", "nh": 17, "plen": len(udp) + 4}
    masked = bytes(IPv6(tc=0xFF, fl=0xFFFFF, hlim=0xFF, **ends))
    masked += udp[:6] + b"\xff\xff" + udp[8:12] + b"\xff" + udp[13:]
    icrc = struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))
    return bytes(Ether(**MACS) / IPv6(tc=ip.tos, **ends) / Raw(udp + icrc))


class Forms(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.records = records_of(SAMPLE)
        self.clean = self.requests(self.saved(self.records))

    def run_here(self, *command, status=0, given=None):
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, input=given, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout if status == 0 else done.stderr.decode()

    def weir(self, *arguments, **options):
        return self.run_here(os.environ["WEIR_PROGRAM"], *arguments, **options)

    def saved(self, records, link_type=1, name="form", **options):
        options.setdefault("nano", True)
        tick = 1 if options["nano"] else 1000
        with RawPcapWriter(str(self.folder / name), linktype=link_type, **options) as writer:
            writer.write_header(None)
            for time, frame in records:
                writer.write_packet(frame, sec=time // 10**9, usec=time % 10**9 // tick)
        return name

    def changed(self, change, link_type=1):
        return self.saved([(time, change(frame)) for time, frame in self.records], link_type)

    def edited(self, *options):
        self.run_here("editcap", *options, self.saved(self.records), "edited")
        return "edited"

    def requests(self, name, **options):
        """The verbs trace, which holds all that a replay takes from a capture."""
        self.weir("convert", name, "-o", "trace", **options)
        lines = [json.loads(line) for line in (self.folder / "trace").read_text().splitlines()]
        self.assertGreater(len(lines), 4)
        return lines

    def inspected(self, name):
        return json.loads(self.weir("inspect", "--json", name))

    def test_file_formats(self):
        self.assertEqual(self.requests(self.saved(self.records, nano=False)), self.clean)
        for nano in (False, True):
            name = self.saved(self.records, nano=nano, endianness=">")
            self.assertEqual(self.requests(name), self.clean)
        self.assertEqual(self.requests(self.saved(self.records, gz=True)), self.clean)
        self.assertEqual(self.requests(self.edited("-F", "pcapng", "-a", "1:note")), self.clean)

    def test_standard_input(self):
        contents = (self.folder / self.edited("-F", "pcapng")).read_bytes()
        self.assertEqual(self.requests("-", given=gzip.compress(contents)), self.clean)
        digests = set()
        for name in ("edited", "-"):
            self.weir("replay", name, "--out", "out", given=contents)
            digests.add(json.loads((self.folder / "out/result.json").read_text())["digest"])
        self.assertEqual(len(digests), 1)
        self.assertIn("read once", self.weir("inspect", "-", "-", status=2, given=contents))

    def test_link_layers(self):
        for name, change, link_type in [
            ("FCS", with_fcs, 1),
            ("cooked", under(CookedLinux(proto=IPV4), 14), 113),
            ("cooked v2", under(CookedLinuxV2(proto=IPV4), 14), 276),
            ("raw IP", lambda frame: frame[14:], 101),
            ("IPv4", lambda frame: frame[14:], 228),
        ]:
            with self.subTest(name):
                self.assertEqual(self.requests(self.changed(change, link_type)), self.clean)

    def test_tags_add_only_their_priority(self):
        tag = Dot1Q(prio=3, vlan=100, type=IPV4)
        for name, headers, link_type in [
            ("VLAN", Ether(**MACS) / tag, 1),
            ("QinQ", Ether(**MACS) / Dot1AD(prio=3) / tag, 1),
            ("two 802.1Q tags", Ether(type=0x8100, **MACS) / Dot1Q(prio=3, type=0x8100) / tag, 1),
            ("cooked VLAN", CookedLinux(proto=0x8100) / tag, 113),
        ]:
            with self.subTest(name):
                self.assertEqual(
                    self.requests(self.changed(under(headers, 14), link_type)),
                    [line | {"pcp": 3} if "dscp" in line else line for line in self.clean],
                )

    def test_ipv6_changes_only_the_addresses(self):
        name = self.changed(over_ipv6)
        found = self.inspected(name)
        self.assertEqual(found["warnings"], [])
        text = json.dumps(self.requests(name)).replace('"ipv6"', '"ipv4"')
        for new, old in zip(found["hosts"], self.clean[0]["hosts"], strict=True):
            text = text.replace(f'"{new}"', f'"{old}"')
        self.assertEqual(json.loads(text), self.clean)

    def test_infiniband_without_erf(self):
        keys = ["fabric.link=infiniband", "traffic.0.size=5000", "traffic.0.count=4"]
        self.weir("run", os.devnull, "--pcap", "--out", "out", *[f"--set={key}" for key in keys])
        erf = records_of(self.folder / "out/pcap/host0.pcap")
        # Without its own timestamp, a record has that of the file.
        packets = [(time, bytes(8) + record[8:]) for time, record in erf if record[8] == 21]
        bare = self.saved([(time, record[16:]) for time, record in packets], 247, "bare")
        self.assertEqual(self.requests(bare), self.requests(self.saved(packets, 197)))

    def test_remote_mirrors(self):
        for name, headers in MIRRORS.items():
            with self.subTest(name):
                self.assertEqual(self.requests(self.changed(under(headers))), self.clean)
        bare_ip = under(COLLECTOR / TYPE_3 / ERSPAN_III(ft=2), 14)
        self.assertEqual(self.requests(self.changed(bare_ip)), self.clean)
        cooked = under(CookedLinux() / COLLECTOR[IP] / TYPE_2)
        self.assertEqual(self.requests(self.changed(cooked, 113)), self.clean)

        pieces = [
            (time, bytes(piece))
            for time, frame in self.records
            for piece in fragment(COLLECTOR / TYPE_2 / Raw(with_fcs(frame)), 600)
        ]
        self.assertGreater(len(pieces), len(self.records))
        self.assertEqual(self.requests(self.saved(pieces)), self.clean)

    def test_tshark_finds_rdma_in_those_mirrors_too(self):
        time, frame = self.records[0]
        name = self.saved([(time, under(headers)(frame)) for headers in MIRRORS.values()])
        psns = self.run_here("tshark", "-r", name, "-T", "fields", "-e", "infiniband.bth.psn")
        self.assertEqual(psns.split(), [b"%d" % int.from_bytes(frame[51:54])] * len(MIRRORS))

    def test_a_snap_length_of_128(self):
        name = self.edited("-s", "128")
        self.assertEqual(self.requests(name), self.clean)
        long_frames = sum(len(frame) > 128 for _, frame in self.records)
        self.assertEqual(self.inspected(name)["cut_frames"], long_frames)

    def test_a_clock_that_is_set_back_loses_one_gap(self):
        for place in (1, 4, 7, 9, 13, 21):
            before, after = self.records[:place], self.records[place:]
            gap = after[0][0] - before[-1][0]
            closed = self.saved(before + [(time - gap, frame) for time, frame in after], name="a")
            stepped = self.saved(before + [(time - 10**9, frame) for time, frame in after])
            self.assertEqual(self.requests(stepped), self.requests(closed), place)
        self.assertEqual(self.inspected(stepped)["backward_steps"], 1)

    def test_copies_from_a_mirror_port_or_from_every_interface(self):
        for copies in (2, 3):
            echoed = [(t + 10 * copy, frame) for t, frame in self.records for copy in range(copies)]
            name = self.saved(sorted(echoed))
            self.assertEqual(self.requests(name), self.clean)
            self.assertEqual(self.inspected(name)["duplicates"], (copies - 1) * len(self.records))

    def test_retransmissions(self):
        writes = [(time + 1, frame) for time, frame in self.records if frame[42] in (6, 7)][:2]
        name = self.saved(sorted(self.records + writes))
        self.assertEqual(self.requests(name), self.clean)
        self.assertEqual(self.inspected(name)["retransmissions"], 2)

    def test_a_start_in_mid_message_loses_only_what_was_missed(self):
        whole = self.inspected(self.saved(self.records))
        first = next(record for record in self.records if record[1][42] == 6)
        late = self.inspected(self.saved([record for record in self.records if record != first]))
        self.assertEqual(late["messages"], whole["messages"])
        self.assertEqual(late["bytes"], whole["bytes"] - whole["mtu"])
        self.assertEqual(late["repaired_messages"], 1)

    def test_pfc_frames_and_cnps_are_reported(self):
        time, frame = self.records[-1]
        pause = Ether(src=MACS["src"], dst="01:80:c2:00:00:01", type=0x8808)
        pause /= MACControlClassBasedFlowControl(c3_enabled=1, c3_pause_time=500)
        ip = IP(frame[14:])
        notice = Ether(**MACS) / IP(src=ip.src, dst=ip.dst) / UDP(dport=4791) / cnp(17)
        name = self.saved(self.records + [(time, bytes(each)) for each in (pause, pause, notice)])
        self.assertEqual(self.requests(name), self.clean)
        self.assertRegex(self.weir("inspect", name).decode(), r"\(1 CNP\), 2 PFC frames")
        self.weir("replay", name, "--out", "out")
        replay = json.loads((self.folder / "out/result.json").read_text())["replays"][0]
        for found in (self.inspected(name), replay):
            self.assertEqual((found["pause_frames"], found["cnps"]), (2, 1))

    def test_two_link_types_in_one_file_are_refused_with_advice_that_works(self):
        self.saved(self.records, name="plain")
        self.run_here("mergecap", "-w", "IN", "plain", self.changed(lambda f: f[14:], 101))
        advice = self.weir("inspect", "IN", status=2).split("Ethernet with: ")[1]
        self.run_here("sh", "-c", advice)
        self.assertEqual(self.requests("OUT"), self.clean)


if __name__ == "__main__":
    unittest.main()
