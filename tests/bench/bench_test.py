"""The benchmark's tool. Scripts stand in for the peers, and print what the real ones do."""

import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import budgets
from peers import BookSim, Hpcc, Htsim
from rounds import cpu_s, ratio, take_turns
from runs import Weir
from timing import BenchError, Cost, Run, execute
from work import Crossbar, Flows, leaf_spine

WEIR = Path(os.environ["WEIR_PROGRAM"])
TWO_FLOWS = Flows(((0, 3), (2, 1)), 10_240, hosts=4, leaves=2, spines=2)


class InAFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def script(self, body):
        path = self.folder / "peer"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path


class Peers(InAFolder):
    HPCC_ROWS = ("0b000001 0b000301 10000 100 10240 2 9000 1", "0b000201 0b000101 1 1 10240 2 8 1")
    HTSIM_ROWS = (
        "Flow Roce_0_3 70 finished at 9.5 total bytes 10240",
        "Flow Roce_2_1 72 finished at 8 total bytes 10240",
    )

    def hpcc(self, rows):
        return Hpcc(self.script(f"echo '{chr(10).join(rows)}' >fct.txt"), TWO_FLOWS, self.folder)

    def htsim(self, rows):
        return Htsim(self.script(f"echo '{chr(10).join(rows)}'"), TWO_FLOWS, self.folder)

    def test_simulated_time_is_that_of_the_last_flow(self):
        self.assertEqual(self.hpcc(self.HPCC_ROWS).run().simulated_us, 9)
        self.assertEqual(self.htsim(self.HTSIM_ROWS).run().simulated_us, 9.5)

    def test_a_missing_or_short_flow_is_refused(self):
        for peer, (first, second) in ((self.hpcc, self.HPCC_ROWS), (self.htsim, self.HTSIM_ROWS)):
            for rows in ([first], [first, second.replace("10240", "1024")]):
                with self.assertRaisesRegex(BenchError, "finished 1 of 2 flows"):
                    peer(rows).run()

    def test_a_crossbar_counts_what_it_accepted_and_must_be_saturated(self):
        def booksim(rate):
            script = self.script(f"echo 'Accepted flit rate average= {rate}'")
            return BookSim(script, Crossbar(4, 1000), self.folder).run()

        self.assertAlmostEqual(booksim(0.9).flit_hops, 0.9 * 8 * 1000)
        with self.assertRaisesRegex(BenchError, "carried 0.62 flits"):
            booksim(0.62)

    def test_the_files_for_the_peers_give_weir_the_same_work(self):
        ours = Weir(WEIR, TWO_FLOWS, self.folder).run()
        self.hpcc([])
        self.htsim([])
        for arguments in (["config.txt"], ["config.txt", "--set", "traffic.0.file=flows.cm"]):
            execute([WEIR, "run", *arguments, "--out", "theirs"], self.folder)
            self.assertEqual(self.flows("theirs"), self.flows("out"))
        self.assertEqual(ours.packets, 2 * (10 + 1))

    def flows(self, out):
        heading, *rows = (
            line.split(",") for line in (self.folder / out / "flows.csv").read_text().splitlines()
        )
        return sorted([row[heading.index(key)] for key in ("src", "dst", "bytes")] for row in rows)


class Method(InAFolder):
    def test_a_program_that_fails_is_reported_with_its_output(self):
        with self.assertRaisesRegex(BenchError, "status 3:\nno luck"):
            execute([self.script("echo no luck; exit 3")], self.folder)

    def test_rounds_interleave_and_a_ratio_is_the_median_of_their_own(self):
        times = iter([1, 2, 30, 10, 4, 4])

        def entrant():
            return Run(Cost(next(times), 0, 0))

        self.assertEqual(ratio(cpu_s, *take_turns([entrant, entrant], 3)), 1)

    def test_weirs_flit_hops_are_its_packets_beats(self):
        run = Weir(WEIR, Crossbar(flits_a_packet=4, flits_an_input=40), self.folder).run()
        self.assertEqual((run.packets, run.flit_hops), (8 * 10, 8 * 40))

    def test_the_leaf_spines_flows_are_a_permutation_without_loops(self):
        pairs = leaf_spine(1).pairs
        self.assertEqual([sorted(ends) for ends in zip(*pairs)], [list(range(32))] * 2)
        self.assertFalse([pair for pair in pairs if pair[0] == pair[1]])

    def test_htsim_is_left_out_where_it_would_do_other_work(self):
        self.assertTrue(Htsim.can_do(TWO_FLOWS))
        self.assertFalse(Htsim.can_do(replace(TWO_FLOWS, dcqcn=True)))
        self.assertFalse(Htsim.can_do(replace(TWO_FLOWS, ack_every=64)))

    def test_a_count_fails_above_its_budget_and_far_below_it(self):
        self.assertIn("6.0% more", budgets.complaint("run", 1.06))
        self.assertIn("stale", budgets.complaint("run", 0.89))
        self.assertIsNone(budgets.complaint("run", 1.04))
        self.assertIsNone(budgets.complaint("run", 0.91))

    def test_mistakes_on_the_command_line_are_named(self):
        tool = [sys.executable, "-B", Path(__file__).with_name("bench.py"), "--weir", WEIR]
        for arguments, message in (
            (["--rows", "incast"], "'incast' is none of permutation,"),
            (["--ns3", self.folder], "is not a program"),
            (["--rounds", "0"], "not a count from 1"),
        ):
            done = subprocess.run([*tool, *arguments], capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    unittest.main()
