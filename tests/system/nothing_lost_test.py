"""Stops runs half-way, and gives them no room to write."""

import csv
import functools
import json
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

WEIR = Path(os.environ["WEIR_PROGRAM"]).resolve()
# It would take hours.
ENDLESS = """
[fabric]
hosts = 2
[[traffic]]
pattern = "flow"
src = 0
dst = 1
size = "4KiB"
depth = 1
count = 100_000_000
"""


def no_room(left=0):
    """As on a full disk, files can be made but take no more than `left` bytes."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (left, left))


def whole_frames(capture):
    at, frames = 24, 0
    while at < len(capture):
        at += 16 + int.from_bytes(capture[at + 8 : at + 12], sys.byteorder)
        frames += 1
    if at != len(capture):
        raise AssertionError("the capture ends inside a frame")
    return frames


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "weir-out"
        (self.folder / "endless.toml").write_text(ENDLESS)

    def start(self, *arguments, before=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = self.enterContext(
            subprocess.Popen([*before, WEIR, *arguments], cwd=self.folder, text=True, **options)
        )
        self.addCleanup(process.kill)
        return process

    def weir(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        text = "".join(process.communicate(timeout=120))
        self.assertEqual(process.returncode, status, text)
        return text

    def await_traffic(self):
        """Gives the id of a run that has captured a few messages, and so is under way."""
        for _ in range(6000):
            for capture in self.out.glob("**/.weir-partial-*/pcap/host0.pcap"):
                if capture.stat().st_size > 50_000:
                    return int(capture.parents[1].name.rpartition("-")[2])
            time.sleep(0.02)
        raise AssertionError("the run did not start")

    def result(self):
        return json.loads((self.out / "result.json").read_text())

    def files(self):
        return {file: file.read_bytes() for file in self.out.rglob("*") if file.is_file()}


class Stopped(InFolder):
    def expect_partial(self, check):
        result = self.result()
        self.assertIs(result["partial"], True)
        self.assertEqual([failure["check"] for failure in result["failures"]], [check])
        self.assertGreater(result["messages"], 0)
        self.assertEqual(result["bytes"], result["messages"] * 4096)
        with (self.out / "flows.csv").open() as flows:
            self.assertEqual(len(list(csv.DictReader(flows))), result["messages"])
        self.assertEqual(list(self.out.glob(".weir-partial-*")), [])
        self.weir("report")

    def test_a_signal_leaves_the_results_so_far_and_still_ends_the_process(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            run = self.start("run", "endless.toml", "--pcap")
            self.await_traffic()
            # Twice, as `timeout` does.
            run.send_signal(number)
            run.send_signal(number)
            self.assertRegex(run.communicate(timeout=60)[0], "^INTERRUPTED")
            self.assertEqual(run.returncode, -number)
            self.assertEqual(self.result()["verdict"], "fail")
            self.expect_partial("interrupt")
            # Four packets and an ACK a message, and part of the one that was under way.
            frames = whole_frames((self.out / "pcap/host0.pcap").read_bytes())
            self.assertAlmostEqual(frames / 5, self.result()["messages"], delta=1)

    def test_so_does_one_to_all_ranks(self):
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-q", "-n", "2"]
        environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
        run = self.start("run", "endless.toml", "--pcap", before=mpirun, env=environment)
        self.await_traffic()
        for rank in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
            os.kill(int(rank), signal.SIGTERM)
        self.assertRegex(run.communicate(timeout=60)[0], "^INTERRUPTED")
        self.assertEqual(self.result()["ranks"], 2)
        self.expect_partial("interrupt")

    def test_so_does_the_time_limit(self):
        self.weir("run", "endless.toml", "--set", "run.time_limit=50us", status=1)
        self.expect_partial("time_limit")

    def test_a_run_that_ends_is_not_partial_even_if_it_fails(self):
        self.weir("run", "ping-pong", "--set", "expect.max_fct=1ns", status=1)
        self.assertIs(self.result()["partial"], False)

    def test_a_sweep_takes_no_interrupted_run_for_a_result(self):
        sweep = self.start("sweep", "endless.toml", "--pcap")
        os.kill(self.await_traffic(), signal.SIGTERM)
        self.assertIn("ended by signal 15", "".join(sweep.communicate(timeout=60)))
        self.assertEqual(sweep.returncode, 2)

    def test_a_killed_run_leaves_the_last_one_whole(self):
        self.weir("run", "ping-pong")
        before = self.files()
        run = self.start("run", "endless.toml", "--pcap")
        self.await_traffic()
        run.kill()
        run.wait()
        self.assertLessEqual(before.items(), self.files().items())


class NoRoom(InFolder):
    def test_it_is_found_before_the_work_and_the_last_results_stay(self):
        self.weir("run", "ping-pong")
        self.weir("report")
        before = self.files()
        for command in (
            ["run", "endless.toml"],
            ["sweep", "endless.toml"],
            ["size", "endless.toml", "switch.buffer"],
            ["report"],
            ["synth"],
            ["validate", "--out", "weir-out/new/deeper"],
        ):
            text = self.weir(*command, status=2, preexec_fn=no_room)
            self.assertRegex(text, "^weir: cannot write results to .*weir-out.*File too large\n$")
            self.assertEqual(self.files(), before, command)

    def test_a_capture_that_fills_the_disk_ends_the_run_at_once(self):
        text = self.weir(
            "run",
            "endless.toml",
            "--pcap",
            status=2,
            preexec_fn=functools.partial(no_room, 100_000),
        )
        self.assertRegex(text, "^weir: cannot write .*host..pcap: File too large\n$")

    def test_waves_that_do_not_fit_are_an_error(self):
        for room, words in [(100_000, "temporary files of --waves"), (9 << 20, "cut short")]:
            command = ["run", "incast", "--waves", "0us:60us"]
            text = self.weir(*command, status=2, preexec_fn=functools.partial(no_room, room))
            self.assertIn(words, text)
            self.assertFalse((self.out / "result.json").exists())

    def test_old_captures_that_cannot_be_removed_are_found_before_the_run(self):
        self.weir("run", "ping-pong", "--pcap")
        before = self.files()
        (self.out / "pcap").chmod(0o555)
        self.addCleanup((self.out / "pcap").chmod, 0o755)
        no_override = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
        text = self.weir("run", "endless.toml", status=2, before=no_override)
        self.assertRegex(text, "weir-out/pcap.*Permission denied")
        self.assertEqual(self.files(), before)

    def test_no_command_takes_a_full_standard_output_for_success(self):
        for command in ["run ping-pong", "report", "compare weir-out weir-out", "--help"]:
            with open("/dev/full", "w") as full:
                process = self.start(*command.split(), stdout=full)
            self.assertEqual(process.communicate()[1], "weir: cannot write to standard output\n")
            self.assertEqual(process.returncode, 2, command)


class Progress(InFolder):
    def test_no_color_keeps_control_sequences_from_a_terminal(self):
        terminals = []
        for no_color in ("", "1"):
            ours, theirs = pty.openpty()
            environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
            self.start("run", "endless.toml", f"--out=o{no_color}", stderr=theirs, env=environment)
            os.close(theirs)
            self.addCleanup(os.close, ours)
            terminals.append(ours)
        for terminal, start in zip(terminals, (b"\r\x1b[K", b"weir"), strict=True):
            self.assertTrue(select.select([terminal], [], [], 60)[0])
            self.assertEqual(os.read(terminal, 4), start)


if __name__ == "__main__":
    unittest.main()
