"""Every release must read the files in v1/, which weir 0.1.0 wrote. Never make them anew.

The run is of two hosts that each WRITE 3 messages of 4 KiB to a third. Its scenario.toml has every
key of that release, and trace.jsonl is `weir convert` of its captures. A later switch or NIC may
take another time, so no time is held to the old one.
"""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

WEIR = Path(os.environ["WEIR_PROGRAM"]).resolve()
MESSAGES, BYTES = 2 * 3, 2 * 3 * 4096


def fields_of(value, name=""):
    if isinstance(value, list):
        return fields_of(value[0], name) if value else set()
    if isinstance(value, dict):
        return {name}.union(*(fields_of(child, f"{name}.{key}") for key, child in value.items()))
    return {name}


class Version1(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(Path(__file__).parent / "v1", self.folder, dirs_exist_ok=True)

    def weir(self, *arguments):
        done = subprocess.run(
            [WEIR, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertNotIn("warning", done.stderr)
        return done.stdout

    def read(self, name):
        return (self.folder / name).read_text()

    def expect_all_delivered(self):
        result = json.loads(self.read("weir-out/result.json"))
        self.assertEqual((result["messages"], result["bytes"]), (MESSAGES, BYTES))

    def test_the_trace_replays(self):
        for mode in ("causal", "timed"):
            self.weir("replay", "trace.jsonl", "--mode", mode)
            self.expect_all_delivered()

    def test_the_scenario_runs_and_its_results_keep_every_field_and_column(self):
        self.weir("run", "run/scenario.toml")
        self.expect_all_delivered()
        old, new = (json.loads(self.read(f"{each}/result.json")) for each in ("run", "weir-out"))
        self.assertEqual(fields_of(old) - fields_of(new), set())
        for table in ("flows.csv", "links.csv", "senders.csv"):
            old, new = (self.read(f"{each}/{table}").split()[0] for each in ("run", "weir-out"))
            self.assertLessEqual(set(old.split(",")), set(new.split(",")))

    def test_the_result_is_drawn(self):
        self.weir("report", "run")
        self.assertIn(
            json.loads(self.read("run/result.json"))["digest"], self.read("run/report.html")
        )
        self.assertTrue(json.loads(self.read("run/timeline.json"))["traceEvents"])

    def test_the_result_is_a_baseline_for_a_new_run(self):
        self.weir("run", "run/scenario.toml")
        gate = ["--tolerance", "0%", "--gate", "bytes", "--gate", "messages"]
        self.weir("compare", "run", "weir-out", *gate)


if __name__ == "__main__":
    unittest.main()
