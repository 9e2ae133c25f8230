"""Holds each command, in a block or in running text, to the words that its program knows."""

import re
import sys
import tomllib
import unittest
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise

from commands import all_commands, command_of
from pages import CHECKOUT, all_pages, sources, spans
from program import examples, is_key, keys, options_in, run, says, subcommands

SCRIPTS = {"bench": "bench/bench.py", "mutate": "mutation/mutate.py", "prove": "formal/prove.py"}


@cache
def help_of(verb):
    if verb not in SCRIPTS:
        return run(["./dev", "--help"], CHECKOUT).stdout
    return run([sys.executable, "-B", f"tests/{SCRIPTS[verb]}", "--help"], CHECKOUT).stdout


def in_cmake(pattern):
    return re.findall(pattern, sources("tests/**/CMakeLists.txt"))


def suites():
    return set(re.findall(r"^TEST\w*\((\w+),", sources("tests/**/*.cpp"), re.MULTILINE))


def values(words, *options):
    """What follows each of these options, unless it stands for the reader's own."""
    given = (value for option, value in pairwise(words) if option in options)
    return [value for value in given if not re.match(r"[^=]*(KEY|NAME)", value)]


def unknown_options(words, help_text):
    given = {word.strip("[]") for word in words if re.match(r"\[?-+[a-z]", word)}
    return given - options_in(help_text)


def unknown_to_weir(words):
    if "--" in words:
        words = words[: words.index("--")]
    if not words or words[0].isupper():
        return set()
    if words[0].startswith("-"):
        return unknown_options(words, says("--help"))
    if words[0] not in subcommands():
        return {words[0]}
    unknown = unknown_options(words, says(words[0], "--help"))
    named = {value.split("=")[0] for value in values(words, "--set", "--vary")}
    unknown |= {key for key in named if not is_key(key)}
    if words[0] in ("run", "replay", "inspect", "convert", "sweep", "size"):
        unknown |= {w for w in words[1:2] if re.fullmatch(r"[a-z][a-z-]+", w)} - set(examples())
    if words[0] == "examples":
        unknown |= {w for w in words[1:2] if w.islower() and "no built-in" in says("examples", w)}
    features = {each["name"] for each in tomllib.loads(sources("tests/plan.toml"))["feature"]}
    return unknown | set(values(words, "--feature")) - features


def unknown_to_ctest(words):
    labels = in_cmake(r"(?:weir_test\(|weir_block_test\(|LABELS )(\w+)")
    names = [*suites(), *in_cmake(r"NAME (\S+)")]
    return {
        choice
        for option, known in (("-L", labels), ("-R", names))
        for value in values(words, option)
        for choice in value.split("|")
        if not any(re.search(choice, each) for each in known)
    }


def unknown_to_dev(verb, *words):
    if not re.search(rf"^  {verb} ", help_of(None), re.MULTILINE):
        return {verb}
    if verb == "validate":
        return unknown_to_weir([verb, *words])
    if verb == "test":
        return unknown_to_ctest(words)
    unknown = unknown_options(words, help_of(verb)) if verb in SCRIPTS else set()
    named = {word for word in words if re.fullmatch(r"[A-Za-z][a-z][\w/]+", word)}
    if verb == "fuzz":
        unknown |= {word for word in named if not (CHECKOUT / "tests/fuzz/seeds" / word).is_dir()}
    if verb == "prove":
        jobs = set(tomllib.loads(sources("tests/formal/jobs.toml")))
        unknown |= named - jobs - {job.split("/")[0] for job in jobs}
    if verb == "bench":
        rows = re.split(r"[\s,]+", re.sub(r"-\n +", "-", help_of(verb)))
        unknown |= {row for value in values(words, "--rows") for row in value.split(",")} - {*rows}
    return unknown


def unknown_to_a_test_program(path, *words):
    unknown = set()
    program = re.fullmatch(r"build[\w-]*/(tests/.*)/(\w+)_test", path)
    if program and not re.search(
        rf"_test\({program[2]}\s", sources(f"{program[1]}/CMakeLists.txt")
    ):
        unknown.add(path)
    for word in words:
        suite = word.removeprefix("--gtest_filter=").split(".")[0]
        if word.startswith("--gtest_filter=") and not any(fnmatchcase(s, suite) for s in suites()):
            unknown.add(suite)
    return unknown


def unknown_words(command):
    unknown = set()
    for words in command.parts:
        programs = [i for i, word in enumerate(words) if re.fullmatch(r"(.*build/)?weir", word)]
        for place in programs:
            unknown |= unknown_to_weir(words[place + 1 :])
        if words[0] == "./dev" and words[1:]:
            unknown |= unknown_to_dev(*words[1:])
        elif words[0] == "ctest":
            unknown |= unknown_to_ctest(words)
        elif words[0].startswith("build"):
            unknown |= unknown_to_a_test_program(*words)
    return unknown


def unknown_keys(text):
    """Of the spans that start as a key does. One may be a run of a key's parts."""
    start = r"(?:fabric|switch|nic|node|run|expect|vxlan|traffic\.\d|fault\.\d)"
    named = (
        re.match(rf"(?:--set |--vary '?)?({start}(?:\.\w+)+)(?:$| ?=)", s) for s in spans(text)
    )
    return {
        name
        for name in {match[1] for match in named if match}
        if not re.search(r"\.(md|pcap|jsonl|toml|KEY)$", name)
        and not any(f".{name}." in f".{key}." for key in keys())
        and not is_key(name)
    }


class Words(unittest.TestCase):
    def test_commands_use_only_what_exists(self):
        commands = all_commands()
        for page in all_pages():
            inline = (s for s in spans(page.prose) if re.search(r"(^|[ /])weir |\./dev |^ctest", s))
            commands[page.name] += map(command_of, inline)
        for source, shown in commands.items():
            for command in shown:
                with self.subTest(f"{source}: {command.line}"):
                    self.assertEqual(unknown_words(command), set())

    def test_running_text_names_only_keys_that_exist(self):
        for page in all_pages():
            with self.subTest(page.name):
                self.assertEqual(unknown_keys(page.prose), set())

    def test_each_kind_of_wrong_word_is_caught(self):
        for line, wrong in [
            ("weir walk incast", "walk"),
            ("./dev run run outcast", "outcast"),
            ("weir examples connectx9", "connectx9"),
            ("weir synth --tops weir_port", "--tops"),
            ("weir synth --set switch.hardware.port=4", "switch.hardware.port"),
            ("weir regress --feature debits", "debits"),
            ("mpirun -n 2 build/weir run incast --quick", "--quick"),
            ("./dev polish", "polish"),
            ("./dev test -L 'axi|boat'", "boat"),
            ("./dev bench --rows leaf-spine,mesh", "mesh"),
            ("./dev mutate --all", "--all"),
            ("./dev prove Pfc Fifo/Depth5", "Fifo/Depth5"),
            ("./dev fuzz poems 60", "poems"),
            ("build/tests/rtl/no_test", "build/tests/rtl/no_test"),
            ("build/tests/rtl/rtl_test --gtest_filter='Lucky*'", "Lucky*"),
        ]:
            with self.subTest(line):
                self.assertEqual(unknown_words(command_of(line)), {wrong})
        self.assertEqual(unknown_keys("`nic.pcie`, `nic.vlan` or `nic.lan = 1`"), {"nic.lan"})


if __name__ == "__main__":
    unittest.main()
