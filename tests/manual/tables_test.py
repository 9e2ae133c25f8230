"""Each reference table lists all that weir has, and nothing else.

The program is asked wherever it can say. Other lists are read from the source that defines them.
"""

import json
import re
import tempfile
import tomllib
import unittest
from pathlib import Path

from pages import CHECKOUT, Page, all_pages, doc, sources, spans
from program import examples, is_key, keys, options_in, run, says, shell, subcommands

SECTIONS = {"[[traffic]]": "traffic.0", "[[fault]]": "fault.0"}

# Between them, these give every field of result.json.
RUNS = (
    "run latency-load --set run.measure=20us",
    "run pause-storm",
    "run two-jobs",
    "run ping-pong",
    "run incast --set switch.alpha=1 --set traffic.0.size=1KiB",
    "run gpu-copies",
    "run remote-gpu",
    "run vxlan",
    "run reroute",
    "replay sample",
    "exec -- ib_write_bw -c XRC ::: ib_write_bw -c XRC host0",
    (
        "run permutation --set fabric.topology=file --set fabric.file=ring.txt"
        " --set fabric.hosts=5 --set traffic.0.shift=2 --set traffic.0.size=2MB"
        " --set fabric.manager.routes=shortest --set switch.buffer=96KiB"
    ),
)
# Its lists whose entries another page describes.
PAGES = {
    "collectives": "collectives",
    "ping_pongs": "host",
    "copies": "nodes",
    "remote_gpus": "nodes",
    "slowdown": "peers",
    "reroutes": "fabrics",
    "congestion_trees": "fabrics",
    "deadlock_cycle": "fabrics",
    "reduction_trees": "fabrics",
    "tenants": "vxlan",
    "programs": "exec",
    "unsupported": "exec",
    "drops_by_reason": "switch",
}


def keys_in_cell(cell, section):
    """`.b` after `x.a` is `x.b`, and `x.` and `y.` go before each later name."""
    found, prefixes = [], []
    for span in spans(cell):
        if span.endswith("."):
            prefixes.append(span)
        elif span.startswith("."):
            found.append(found[-1].rpartition(".")[0] + span)
        else:
            found += [prefix + span for prefix in prefixes or [""]]
    return {f"{SECTIONS.get(section, section)}.{name}" for name in found}


def keys_in_tables():
    entries = {"`pattern`": "[[traffic]]", "`kind`": "[[fault]]", "`topology`": "fabric"}
    found = set()
    for table in (table for page in all_pages() for table in page.tables):
        first, second = table.header[:2]
        if first.startswith("Key of "):
            for cell in table.column():
                found |= keys_in_cell(cell, spans(first)[0])
        elif second == "Its keys":
            without_defaults = re.sub(r"\(.*?\)", "", ",".join(table.column(1)))
            found |= keys_in_cell(f"{first} {without_defaults}", entries[first])
    bounded = doc("scenarios").listed("Results")
    return found | {f"expect.{side}_{name}" for name in bounded for side in ("min", "max")}


def fields_of(value):
    """The names at every depth."""
    if isinstance(value, dict):
        return set(value).union(*map(fields_of, value.values()))
    return set().union(*map(fields_of, value)) if isinstance(value, list) else set()


def words_of(page):
    return {word for span in spans(page.prose) for word in re.findall(r"\w+", span)}


def literals(pattern, *files):
    return set(re.findall(pattern, sources(*files)))


class TableTest(unittest.TestCase):
    def assert_within(self, some, others):
        self.assertTrue(some)
        self.assertEqual(set(some) - set(others), set())

    def assert_same(self, listed, real):
        self.assertTrue(listed)
        self.assertEqual(set(listed), set(real))


class CommandLine(TableTest):
    def test_commands(self):
        listed = {span.split()[1] for span in doc("commands").listed("Command")}
        self.assert_same(listed - {"--version", "COMMAND"}, subcommands())

    def test_the_verbs_of_dev(self):
        verbs = re.findall(r"^  (\w+) ", run(["./dev", "help"], CHECKOUT).stdout, re.MULTILINE)
        self.assert_same({span.split()[1] for span in doc("development").listed("Command")}, verbs)

    def test_options(self):
        own_page = {
            "replay": "replay",
            "exec": "exec",
            "sweep": "sweeps",
            "size": "sizing",
            "compare": "compare",
            "regress": "regression",
            "synth": "synthesis",
        }
        commands = doc("commands")
        for name in subcommands():
            with self.subTest(name):
                real = options_in(says(name, "--help")) | {"-h", "--help"}
                pages = [doc(own_page[name])] if name in own_page else []
                pages += [commands] if name in ("run", "replay", "exec") else []
                listed = {span.split()[0] for page in pages for span in page.listed("Option", "")}
                listed = {each for each in listed if each.startswith("-")}
                self.assertEqual(listed - real, set())
                rows = [row for row in commands.tables[0].rows if f"`weir {name}" in row[0]]
                listed |= set(re.findall(r"(?<![\w-])-+[a-z-]+", " ".join(rows[0])))
                self.assertEqual(real - listed - {"-h", "--help"}, set())

    def test_examples(self):
        self.assert_same(doc("commands").listed("Name"), examples())


class Scenarios(TableTest):
    def test_every_key_is_in_a_table(self):
        # An entry of a map is no key of its own.
        real = {re.sub(r"\.\d+$", "", key) for key in keys()}
        self.assert_within(real, keys_in_tables())

    def test_every_key_in_a_table_is_known(self):
        named = {re.sub(r"NAME|hostN", "host0", key) for key in keys_in_tables()}
        self.assertEqual({key for key in named if not is_key(key)}, set())

    def test_the_words_that_a_key_takes(self):
        for key, page in [
            ("traffic.0.pattern", "scenarios"),
            ("traffic.0.op", "scenarios"),
            ("fabric.topology", "fabrics"),
            ("fabric.routing", "fabrics"),
            ("fault.0.kind", "faults"),
            ("nic.congestion", "congestion"),
            ("switch.hardware.queueing", "hardware"),
        ]:
            with self.subTest(key):
                refusal = says("run", "incast", "--set", f"{key}=?")
                choices = re.split(
                    r", | or ", re.findall(r"expected (.*?)(?:, not .*)?$", refusal)[0]
                )
                self.assert_within(choices, re.findall(r"[\w-]+", " ".join(spans(doc(page).prose))))

    def test_node_profiles(self):
        files = CHECKOUT.glob("sc_models/gpu/profiles/*.toml")
        self.assert_same(doc("nodes").listed("`node.profile`"), {file.stem for file in files})

    def test_the_fields_of_a_verbs_trace(self):
        real = literals(r'fields\.take\(\s*"(\w+)"', "host/trace/*.cpp")
        (events,) = literals(r"seen_words\{(.*)\}", "host/trace/*.hpp")
        real |= set(re.findall(r"\w+", events))
        page = Page("", doc("traces").text.partition("## Fields of ")[0])
        self.assert_within(real, words_of(page))
        self.assert_within(page.listed("Field", "Further field"), real)


class Results(TableTest):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cables = [f"{n} {n + 5}" for n in range(5)] + [
            f"{n + 5} {(n + 1) % 5 + 5}" for n in range(5)
        ]
        ring = "10 5 10\n5 6 7 8 9\n" + "".join(f"{ends} 100Gbps 1us 0\n" for ends in cables)
        (cls.folder / "ring.txt").write_text(ring)
        cls.results = []
        for number, line in enumerate(RUNS):
            command, *words = line.split()
            run(["weir", command, f"--out={number}", *words], cls.folder, None)
            cls.results.append(json.loads((cls.folder / f"{number}/result.json").read_text()))

    def columns(self, file):
        return (self.folder / file).read_text().partition("\n")[0].split(",")

    def test_the_fields_of_result_json(self):
        page = doc("results")
        self.assert_same(page.listed("Field"), set().union(*self.results))
        reasons = doc("switch").listed("Drop reason")
        for name in page.listed("Field"):
            with self.subTest(name):
                real = fields_of([result.get(name) for result in self.results])
                own = doc(PAGES.get(name, "results"))
                self.assertEqual(real - words_of(own) - reasons, set())
                listed = page.listed(f"In `{name}`")
                listed |= own.listed("Field") if name == "collectives" else set()
                self.assertEqual(listed - real, set())

    def test_the_columns_of_the_tables(self):
        self.assert_same(doc("results").listed("Column"), self.columns("0/flows.csv"))
        for name in ("links.csv", "senders.csv"):
            listed = doc("telemetry").listed(f"`{name}`") | {"start_ns", "width_ns"}
            self.assert_same(listed, self.columns(f"0/{name}"))

    def test_the_files_of_a_run(self):
        shell("weir run latency-load --pcap --waves 0us:1us --set run.measure=1us", self.folder)
        shell("weir report", self.folder)
        listed = {name.split("/")[0] for name in doc("results").listed("File")}
        self.assert_same(listed, {file.name for file in self.folder.glob("weir-out/*")})

    def test_the_fields_of_inspect(self):
        capture, trace = (json.loads(says("inspect", "--json", x)) for x in ("sample", "write-bw"))
        page = doc("captures")
        self.assert_same(page.listed("Field"), capture)
        self.assert_within(fields_of(capture["files"]), words_of(page))
        page = Page("", doc("traces").text.partition("## Fields of ")[2])
        self.assert_same(page.listed("Field") | set(capture), trace)
        self.assert_within(fields_of(trace["files"]), words_of(page))

    def test_the_fields_of_size_json(self):
        shell("weir size ping-pong fabric.mtu --out size", self.folder)
        answer = json.loads((self.folder / "size/size.json").read_text())
        self.assert_same(doc("sizing").listed("Field"), answer)
        self.assert_within(fields_of(answer), words_of(doc("sizing")))

    def test_the_columns_of_a_sweep(self):
        shell("weir sweep ping-pong --out sweep", self.folder)
        own = {name for name in self.columns("sweep/sweep.csv") if "." not in name}
        listed = doc("sweeps").listed("In `sweep.csv`") - {"result.json"}
        self.assert_same(listed, own - doc("results").listed("Field") | {"verdict"})
        self.assertIn(",".join(self.columns("sweep/summary.csv")), spans(doc("sweeps").prose))


class Sources(TableTest):
    def test_checks(self):
        listed = {name for name in doc("checks").listed("Check") if "." not in name}
        files = ("testbench/checkers/*pp", "testbench/fabric/*pp")
        raised = r'(?:_check = |\bfail\(\s*|(?:log_?|log\(\))\.add\(\s*\{)"(\w+)"'
        self.assert_same(listed, literals(raised, *files))

    def test_bottlenecks(self):
        real = literals(r'Bottleneck\{\s*"(\w+)"', "testbench/telemetry/*.cpp")
        self.assert_same(doc("telemetry").listed("`kind`"), real)

    def test_drop_reasons(self):
        (names,) = literals(r"names\[drop_reasons\] = \{([^}]*)", "verilated/*pp")
        for listed in (doc("switch").listed("Drop reason"), doc("checks").listed("Reason")):
            self.assert_same(listed, re.findall(r"\w+", names))

    def test_the_statuses_of_a_message(self):
        real = literals(r'\{"(\w+)", Status::', "testbench/**/*pp")
        self.assert_same(doc("nic").listed("Status") | {"success"}, real)

    def test_the_parameters_of_the_switch(self):
        real = literals(r"parameter int (\w+)", "rtl/weir_switch.sv")
        self.assert_same(doc("switch").listed("Parameter"), real)

    def test_proofs(self):
        jobs = tomllib.loads(sources("tests/formal/jobs.toml"))
        listed = doc("proofs").listed("Job")
        self.assert_same(*({job.split("/")[0] for job in each} for each in (listed, jobs)))

    def test_folders(self):
        def folders(top):
            return {each.name for each in (CHECKOUT / top).iterdir() if each.is_dir()}

        self.assert_same(doc("switch").listed("Folder"), folders("rtl"))
        for top in ("sc_models", "host", "testbench"):
            self.assert_within(folders(top), words_of(doc("development")))


if __name__ == "__main__":
    unittest.main()
