"""Runs the commands of the manual and of each --help as a reader would, page by page.

Each page has a scratch folder with the reader's own files, and with links to the checkout and the
build. words_test.py checks what it can of the commands that do not run here.
"""

import shutil
import sys
import tempfile
import unittest
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from commands import all_commands, commands_in
from pages import CHECKOUT, Page, all_pages, check_excerpt
from program import NO_CACHE, WEIR, run, shell

NOT_RUN = {
    "needs an RDMA device; record.md runs the recorder under weir exec instead": [
        "weir record -o * -- ib_*",
    ],
    "needs other machines": ["ssh node0 *", "mpirun --host *"],
    "needs Slurm": ["weir sweep * --shard ?$SLURM_ARRAY_TASK_ID/16? *"],
    "needs a display": ["gtkwave *"],
    "needs the measurements; validation_test.py runs it where they are": [
        "./dev validate --data DIR",
        "weir validate --data *",
    ],
    "installs into the system, or needs that; tests/install does the same under a prefix": [
        "./dev package",
        "sudo apt install ./build/weir_*.deb",
        "cmake --install build --prefix ~/.local",
        "cp -r /usr/share/weir/bench .",
        "cmake -S bench -B bench/build -G Ninja",
        "cmake --build bench/build && bench/build/cable_bench",
    ],
    "is the build or the tests that this one is part of": [
        "./dev build",
        "./dev test*",
        "./dev prove*",
        "cmake --preset default *",
        "cmake --build ../my-build",
        "ctest --test-dir ../my-build",
    ],
    "builds a switch, which takes a minute; a tutorial does that once": [
        "weir run incast --set switch.hardware.*",
        "weir sweep latency-load *--vary switch.hardware.queueing=*",
        "* WEIR_HARDWARE=* build/tests/rtl/rtl_test *",
    ],
    "builds the tests with coverage, which takes minutes": ["weir regress *"],
    "runs Yosys for minutes": ["weir synth*", "./dev tool yosys *"],
    "makes a build of its own, and then runs for minutes": [
        "./dev fuzz*",
        "WEIR_FUZZ_TARGET=* build-fuzz/*",
        "./dev mutate",
        "./dev mutate --seed *",
        "./dev mutate --only *",
        "WEIR_MUTANT=* build-mutation/*",
    ],
    "runs for minutes": ["./dev bench*", "WEIR_VECTORS=10000000 *"],
}

# Anything else might reach beyond the scratch folder, so it is not tried.
RUNNABLE = [
    *("weir *", "./dev mutate *", "build/*", "mpirun -n 2 build/weir *", "verilator *"),
    *("cp *", "mkdir *", "export *", "source", "wait"),
]

ON_THIS_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def matches(line, patterns):
    return any(fnmatchcase(line, pattern) for pattern in patterns)


def is_excused(command):
    return any(matches(command.line, patterns) for patterns in NOT_RUN.values())


def follow(command, folder):
    if not all(matches(" ".join(words), RUNNABLE) for words in command.parts):
        raise AssertionError(f"add this to RUNNABLE, or to NOT_RUN with a reason: {command.line}")
    # ./dev itself would first install what it lacks.
    mutate = f"{sys.executable} -B tests/mutation/mutate.py"
    line = command.line.replace("./dev mutate", mutate)
    check_excerpt(command.excerpt, shell(line, folder, command.status, **ON_THIS_MACHINE))


class Commands(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.files = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shell(Path(__file__).with_name("readers_files.sh").read_text(), cls.files)
        for name in ("rtl", "tests"):
            (cls.files / name).symlink_to(CHECKOUT / name)
        (cls.files / "build").mkdir()
        for name in ("weir", "include", "sc_models", "testbench", "tests"):
            (cls.files / "build" / name).symlink_to(WEIR.parent / name)

    def scratch(self):
        # One level down, since some commands write beside the checkout.
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        return shutil.copytree(self.files, top / "weir", symlinks=True)

    def test_each_command_exits_as_the_manual_says(self):
        for source, commands in all_commands().items():
            if source.startswith("docs/tutorials/"):
                continue  # tutorials_test.py follows those.
            folder = self.scratch()
            for command in commands:
                if not is_excused(command):
                    with self.subTest(f"{source}: {command.line}"):
                        follow(command, folder)

    def test_a_run_or_sweep_that_is_left_out_gets_as_far_as_its_first_nanosecond(self):
        folder = self.scratch()
        shutil.copytree(folder / "my-modules", folder / "mine")
        left_out = [each for page in all_commands().values() for each in page if is_excused(each)]
        for words in (words for command in left_out for words in command.parts):
            if words[:2] not in (["weir", "run"], ["weir", "sweep"]):
                continue
            pairs = list(pairwise(words))
            fixed = [f"--set={value}" for option, value in pairs if option == "--set"]
            varied = (value.split("=") for option, value in pairs if option == "--vary")
            points = [[f"--set={key}={x}"] for key, values in varied for x in values.split(",")]
            for point in points or [[]]:
                with self.subTest(" ".join(words + point)):
                    line = ["weir", "run", words[2], *fixed, *point, "--set=run.time_limit=1ns"]
                    done = run(line, folder, None)
                    self.assertRegex(done.stdout + done.stderr, f"time_limit came|{NO_CACHE}")

    def test_each_help_has_an_example_of_its_own_command(self):
        for source, commands in all_commands().items():
            if source.endswith("--help"):
                name = source.removesuffix(" --help")
                self.assertTrue(any(name in command.line for command in commands), source)

    def test_each_excuse_is_still_needed(self):
        lines = [command.line for commands in all_commands().values() for command in commands]
        for pattern in (pattern for patterns in NOT_RUN.values() for pattern in patterns):
            self.assertTrue(any(fnmatchcase(line, pattern) for line in lines), pattern)

    def test_each_scenario_loads_and_each_trace_replays(self):
        folder = self.scratch()
        for page in all_pages():
            for language, block in page.blocks:
                with self.subTest(f"{page.name}: {block}"):
                    if language == "toml":
                        self.check_scenario(block, folder)
                    elif language == "json":
                        self.check_trace(block, folder)

    def check_scenario(self, block, folder):
        (folder / "block.toml").write_text(block)
        if "[[feature]]" in block:
            done = run(["weir", "regress", "--plan=block.toml", "--build=none"], folder, 2)
            return self.assertIn("none is no build of weir", done.stderr)
        # A part of a scenario may leave out the traffic, or its size.
        sized = [] if "size =" in block else ["--set=traffic.0.size=1KiB"]
        paired = ["--set=traffic.0.pattern=permutation"] if "traffic" not in block else []
        line = ["weir", "run", "block.toml", *sized, *paired, "--set=run.time_limit=1ns"]
        self.assertIn("time_limit came", run(line, folder, 1).stdout)

    def check_trace(self, block, folder):
        # A part of a trace follows a header, and requests that it may wait for.
        start = '{"weir_trace": 1}\n' + 3 * '{"src": 0, "dst": 1, "bytes": 64}\n'
        (folder / "block.jsonl").write_text(block if "weir_trace" in block else start + block)
        self.assertEqual(run(["weir", "replay", "block.jsonl"], folder).stderr, "")

    def test_a_wrong_page_is_caught(self):
        def read(text):
            for command in commands_in(Page("page", text)):
                follow(command, self.scratch())

        good = (
            "```sh\nweir run ping-pong \\\n  --set run.time_limit=1us  # exits 1\n```\n"
            "```console\n$ weir examples\n...\nincast Seven hosts ...\n```\n"
        )
        read(good)
        for right, wrong in [
            ("# exits 1", "# passes"),
            ("=1us", "=1s"),
            ("--set", "--put"),
            ("Seven", "Six"),
            ("```sh", "```"),
            ("$ weir examples", "$ weir examples | cat"),
        ]:
            with self.subTest(wrong), self.assertRaises(AssertionError):
                read(good.replace(right, wrong))


if __name__ == "__main__":
    unittest.main()
