"""The built weir, and what it says of itself."""

import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

WEIR = Path(os.environ["WEIR_PROGRAM"]).resolve()
# No folder can be made here, so a run that needs other hardware stops where it would build it.
NO_CACHE = "/dev/null/hardware"


def run(
    command: list[str], folder: str | Path, status: int | None = 0, **variables: str
) -> subprocess.CompletedProcess[str]:
    """With weir on PATH. A `status` of None takes any."""
    path = f"{WEIR.parent}:{os.environ['PATH']}"
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "PATH": path, "WEIR_CACHE": NO_CACHE, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if status not in (None, done.returncode):
        raise AssertionError(
            f"exit status {done.returncode}, not {status}: {command}\n{done.stdout}{done.stderr}"
        )
    return done


def shell(script: str, folder: str | Path, status: int = 0, **variables: str) -> str:
    # With `exit`, bash outlives its last command, and gives a signal as a status.
    command = ["bash", "-euo", "pipefail", "-c", f"{script}\nexit"]
    return run(command, folder, status, **variables).stdout


@cache
def says(*arguments: str) -> str:
    """What it prints to either stream, whatever its status."""
    with tempfile.TemporaryDirectory() as folder:
        done = run([str(WEIR), *arguments], folder, None)
    return done.stdout + done.stderr


def subcommands() -> list[str]:
    return re.findall(r"^  ([a-z]+) ", says("--help"), re.MULTILINE)


def options_in(help_text: str) -> set[str]:
    """Of a help by CLI11 or by argparse."""
    return {
        name
        for names in re.findall(r"^  (-[\w, -]*?)(?: [A-Z]|  |$)", help_text, re.MULTILINE)
        for name in re.split(r", ?", names)
    }


def examples() -> list[str]:
    return [line.split()[0] for line in says("examples").splitlines()]


@cache
def keys() -> frozenset[str]:
    """Those that hold no name of the user's choice, with 0 for the number of an entry."""
    found = set(re.findall(r"local keys='(.*)'", says("completion"))[0].split())
    # These patterns' keys exist only in an entry that has the pattern.
    for example in ("gpu-copies", "remote-gpu"):
        with tempfile.TemporaryDirectory() as folder:
            run([str(WEIR), "run", example, "--set", "run.time_limit=1ns"], folder, 1)
            resolved = Path(folder, "weir-out/scenario.toml").read_text()
        entry = resolved.split("[[traffic]]")[1]
        found |= {f"traffic.0.{key}" for key in re.findall(r"^(\w+) =", entry, re.MULTILINE)}
    return frozenset(found)


def is_key(name: str) -> bool:
    name = re.sub(r"^(traffic|fault)\.\d+\.", r"\1.0.", name)
    if name in keys():
        return True
    answer = says("run", "ping-pong", "--set", f"{name}=?")
    return f"{name}=?".lower() in answer.lower() and "unknown key" not in answer
