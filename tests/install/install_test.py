"""Makes the Debian package, unpacks it under another prefix, and uses it as a stranger would."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WEIR_BUILD"])
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        top.chmod(0o755)
        output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", top / "package")
        (cls.package,) = (top / "package").glob("*.deb")
        output_of("dpkg-deb", "--extract", cls.package, top / "root")
        cls.prefix = (top / "root/usr").rename(top / "some where")

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home.chmod(0o777)

    def shell(self, script, status=0):
        environment = {
            "HOME": str(self.home),
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "PREFIX": str(self.prefix),
        }
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.home,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
            **NOBODY,
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def result(self):
        return json.loads((self.home / "weir-out/result.json").read_text())

    def test_the_package_depends_on_its_libraries_and_tools(self):
        depends = output_of("dpkg-deb", "--field", self.package, "Depends")
        names = {each.split()[0] for each in depends.split(",")}
        libraries = {"libsystemc", "libopenmpi3", "libpcap0.8", "libibverbs1", "librdmacm1"}
        tools = {"verilator", "g++", "cmake", "ninja-build", "python3", "util-linux", "zlib1g-dev"}
        self.assertEqual((libraries | tools) - names, set())

    def test_no_file_leads_back_to_the_checkout_or_the_build(self):
        path = rf"(?<![\w.}}])({re.escape(str(CHECKOUT))}|{re.escape(str(BUILD))})/"
        for file in self.prefix.rglob("*"):
            self.assertTrue(file.resolve().is_relative_to(self.prefix), file)
            # Compiled code may name its sources in assertions.
            if file.is_file() and not file.read_bytes().startswith((b"\x7fELF", b"!<arch>")):
                self.assertIsNone(re.search(path, file.read_text(errors="replace")), file)

    def test_the_version_is_the_packages(self):
        version = output_of("dpkg-deb", "--field", self.package, "Version")
        self.assertEqual(self.shell("weir --version"), f"weir {version}")

    def test_examples_replays_and_reports_run_also_through_a_link(self):
        self.shell('ln -s "$PREFIX/bin/weir" link; ./link replay sample; weir replay write-bw')
        self.shell("weir run ping-pong; weir report; weir sweep ping-pong --seeds 2 --out grid")
        self.assertIn("Chart", (self.home / "weir-out/report.html").read_text())

    def test_stock_programs_run_and_are_recorded(self):
        bw = "ib_write_bw -F -n 5 -s 1024"
        self.shell(f"weir exec -- {bw} ::: weir record -o a.jsonl -- {bw} 127.0.0.1")
        self.assertEqual(self.result()["bytes"], 5 * 1024)
        self.shell("weir replay a.jsonl")
        self.assertEqual(self.result()["bytes"], 5 * 1024)

    def test_what_needs_a_checkout_says_so(self):
        for command in ("regress", "validate"):
            self.assertIn("needs a checkout", self.shell(f"weir {command}", status=2))
        self.assertEqual(list(self.home.iterdir()), [])

    def test_synthesis_gives_the_users_yosys_the_programs_own_rtl(self):
        yosys = self.home / "yosys"
        yosys.write_text('#!/bin/sh\necho "ERROR: $(cd rtl && cat $(cat weir.f) | wc -c)"; exit 1')
        yosys.chmod(0o755)
        size = self.shell('cd "$PREFIX/share/weir/rtl"; cat $(cat weir.f) | wc -c').strip()
        self.assertIn(f"ERROR: {size};", self.shell("PATH=$HOME:$PATH weir synth", status=2))

    def test_a_bench_of_ones_own_builds_on_the_cmake_package(self):
        self.shell('cp -r "$PREFIX/share/weir/bench" .; cmake -S bench -B build -G Ninja')
        self.assertIn("PASS", self.shell("cmake --build build; build/cable_bench"))

    @unittest.skipUnless(os.environ.get("WEIR_SLOW_TESTS"), "WEIR_SLOW_TESTS is not set")
    def test_other_hardware_is_built_on_demand(self):
        self.shell("weir run ping-pong --set fabric.hosts=2 --set switch.hardware.ports=2")
        self.assertEqual(self.result()["switches"][0]["radix"], 2)
        self.assertEqual(len(list(self.home.glob(".cache/weir/hardware/*.so"))), 1)

    def offered(self, line):
        """What the installed completion offers with the cursor at the end of `line`."""
        words = " ".join(f"'{word}'" for word in line.split(" "))
        return self.shell(
            'source "$PREFIX/share/bash-completion/completions/weir"\n'
            f"COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
            '_weir; echo "${COMPREPLY[@]}"'
        ).split()

    def test_every_command_has_an_example_and_all_its_options_complete(self):
        commands = re.findall(r"^  ([a-z]+) ", self.shell("weir --help"), re.MULTILINE)
        self.assertIn("replay", commands)
        self.assertCountEqual(self.offered("weir "), commands)
        for command in ["", *(f"{name} " for name in commands)]:
            text = self.shell(f"weir {command}--help")
            self.assertRegex(text, f"Example: .*weir {command}".rstrip())
            options = ",".join(re.findall(r"^  (-\S+)", text, re.MULTILINE)).split(",")
            self.assertCountEqual(self.offered(f"weir {command}-"), options)

    def test_examples_keys_and_files_complete(self):
        (self.home / "inner.toml").touch()
        self.assertEqual(self.offered("weir run in"), ["incast", "inner.toml"])
        self.assertEqual(self.offered("weir replay wr"), ["write-bw"])
        self.assertEqual(self.offered("weir run incast --set fabric.del"), ["fabric.delay="])
        self.assertEqual(self.offered("weir size incast switch.pfc.h"), ["switch.pfc.headroom"])
        self.assertEqual(self.offered("weir run incast --out in"), [])
        self.assertEqual(self.offered("weir exec -- ib_write_bw -"), [])


if __name__ == "__main__":
    unittest.main()
