"""What has misled the users of other network simulators."""

import csv
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

WEIR = Path(os.environ["WEIR_PROGRAM"]).resolve()
DOCS = Path(__file__).resolve().parents[2] / "docs"


class Pitfalls(unittest.TestCase):
    def run_example(self, name, *settings):
        """Gives the summary, and leaves the results in `self.out`."""
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [WEIR, "run", name, "--out", self.out, *(f"--set={each}" for each in settings)]
        return subprocess.check_output(command, cwd=self.out, text=True)

    def result(self):
        return json.loads((self.out / "result.json").read_text())

    def test_senders_that_tie_share_the_drops_whichever_ports_they_have(self):
        times = []
        for receiver in range(4):
            self.run_example("lossy", f"traffic.0.dst={receiver}")
            result = self.result()
            ports = [each for each in result["switches"][0]["ports"] if each["port"] != receiver]
            for port in ports:
                share = sum(port["drops_by_reason"].values()) / result["drops"]
                self.assertAlmostEqual(share, 1 / 3, delta=0.05)
            times.append(result["fct_ns"]["max"])
        self.assertLess(max(times) / min(times), 1.02)

    def test_the_summary_leads_from_dscp_to_priority_to_lossless_or_not(self):
        self.assertRegex(self.run_example("incast"), r"priority 3 +lossless.*; DSCP 24-31\n")
        summary = self.run_example("lossy", "switch.dscp_map={46=3}")
        self.assertRegex(summary, r"priority 3 +lossy.*; DSCP 24-31, 46\n")

    def test_an_xoff_beyond_the_buffer_is_blamed_for_the_drops(self):
        command = [WEIR, "run", "incast", "--set=switch.pfc.xoff=500KiB"]
        command += ["--set=switch.buffer=128KiB", "--set=run.time_limit=100us"]
        with tempfile.TemporaryDirectory() as folder:
            run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        self.assertIn("XOFF at 512000 bytes is out of reach in a buffer of 131072", run.stdout)

    def test_every_field_and_column_has_a_name_that_the_manual_defines(self):
        self.run_example("dcqcn-incast", "traffic.0.size=64KiB")
        names = set(self.result())
        for table in ("flows.csv", "links.csv", "senders.csv"):
            with (self.out / table).open() as rows:
                names.update(next(csv.reader(rows)))
        manual = (DOCS / "results.md").read_text() + (DOCS / "telemetry.md").read_text()
        self.assertEqual(names - set(re.findall(r"`(\w+)`", manual)), set())


if __name__ == "__main__":
    unittest.main()
