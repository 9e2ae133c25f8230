"""The build folder that holds the mutated RTL and the test programs made from it."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from syntax import InputError
from trial import Test

BENCHES = "tests/rtl"
# The least that the benches need. Their other models are their own.
PRESETS = "8"


def read_sources(rtl: Path) -> dict[str, str]:
    """The files of weir.f, with their line ends as they are, so that a patch applies."""
    files = (rtl / "weir.f").read_text(encoding="utf-8-sig").split()
    return {file: (rtl / file).read_bytes().decode() for file in files}


def write_sources(rtl: Path, sources: Mapping[str, str]) -> None:
    """Leaves alone a file that is already right, so that a rerun builds nothing."""
    for file, text in {**sources, "weir.f": "".join(f"{file}\n" for file in sources)}.items():
        path = rtl / file
        if not path.exists() or path.read_bytes() != text.encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())


def build(project: Path, folder: Path, sources: Mapping[str, str], jobs: int) -> None:
    rtl = folder / "mutated"
    cache = folder / "CMakeCache.txt"
    if cache.exists() and not rtl.exists():
        raise InputError(f"{folder} holds another build; give --out a folder of its own")
    write_sources(rtl, sources)
    options = [f"-DWEIR_RTL_DIR={rtl}", f"-DWEIR_PRESETS={PRESETS}"]
    # With the flags of the ordinary build, ccache already has all but the generated code.
    options.append(f"-DWEIR_WERROR={os.environ.get('WEIR_WERROR') or 'OFF'}")
    for command in (
        ["cmake", "-S", str(project), "-B", str(folder), "--preset", "default", *options],
        ["ninja", "-C", str(folder), "-j", str(jobs), f"{BENCHES}/all"],
    ):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise InputError(f"the benches do not build with {rtl}, so no mutant was judged")


def list_tests(folder: Path) -> list[Test]:
    """Each case of the benches' programs. One in tests/rtl/port belongs to the block `port`."""
    benches = folder / BENCHES
    command = ["ctest", "--test-dir", str(benches), "--show-only=json-v1"]
    tests = []
    for test in json.loads(subprocess.check_output(command))["tests"]:
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        program = Path(test["command"][0])
        if program.is_relative_to(benches) and not properties.get("DISABLED"):
            block = "".join(program.relative_to(benches).parent.parts[:1])
            tests.append(Test(test["name"], block, tuple(test["command"])))
    return tests
