"""Runs the proofs of jobs.toml on the RTL: Yosys makes a circuit of each, and ABC checks it."""

import argparse
import json
import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

COVER_CYCLES = 80

# What is asked of a harness. properties.v turns each question into plain assertions.
Question = Literal["assertions", "step", "covers"]
Engine = Literal["induction", "pdr", "bmc", "random"]


@dataclass(frozen=True)
class Job:
    """A table of jobs.toml, whose head describes the keys."""

    name: str
    harness: str
    engine: Engine
    parameters: dict[str, int] = field(default_factory=dict)
    depth: int = 0
    random_cycles: int = 0
    must_fail: str = ""

    def __post_init__(self) -> None:
        if self.engine not in get_args(Engine):
            raise ValueError(f"{self.name}: engine must be one of {', '.join(get_args(Engine))}")
        if (self.engine == "bmc") != (self.depth > 0):
            raise ValueError(f"{self.name}: the engine bmc and a depth go together")
        if (self.engine == "random") != bool(self.must_fail):
            raise ValueError(f"{self.name}: the engine random and must_fail go together")


class ProofError(Exception):
    """A job did not show what it claims."""


@dataclass(frozen=True)
class Counterexample:
    assertion: str
    cycle: int
    trace: Path

    def __str__(self) -> str:
        return f"{self.assertion} fails in cycle {self.cycle}; trace: {self.trace}"


class Prover:
    """One job, and the folder that takes its circuits, logs and trace."""

    def __init__(self, job: Job, rtl: Path, out: Path, seconds: int) -> None:
        self.job = job
        self.rtl = rtl
        self.seconds = seconds
        self.folder = out / job.name

    def run(self, log: str, *command: str) -> str:
        path = self.folder / f"{log}.log"
        with path.open("w") as file:
            try:
                status = subprocess.call(
                    command, cwd=self.folder, stdout=file, stderr=file, timeout=self.seconds
                )
            except subprocess.TimeoutExpired:
                raise ProofError(f"no answer in {self.seconds} s; log: {path}") from None
        text = path.read_text()
        if status != 0:
            errors = [line for line in text.splitlines() if "error" in line.lower()]
            raise ProofError("\n".join([f"{command[0]} failed; log: {path}", *errors[:10]]))
        return text

    def yosys(self, log: str, script: str) -> str:
        return self.run(log, "yosys", "-p", script)

    def abc(self, question: Question, script: str) -> str:
        return self.run(
            f"{question}-abc", "yosys-abc", "-s", "-c", f"read {question}.aig; fold; {script}"
        )

    def elaborate(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "trace.vcd").unlink(missing_ok=True)
        # Links keep the user's paths out of the scripts, where a space would split them.
        for name, target in (("rtl", self.rtl), ("formal", HERE)):
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to(target)
        job = self.job
        parameters = " ".join(f"-G {name}={value}" for name, value in job.parameters.items())
        questions = ["assertions", "covers"] + (["step"] if job.engine == "induction" else [])
        others = f"delete t:$check r:FLAVOR=assert %i c:{job.must_fail} %d" if job.must_fail else ""
        circuits = "".join(
            f"""
            design -load gates
            {"setattr -unset init" if question == "step" else ""}
            techmap -max_iter 1 -D {question.upper()} -map formal/properties.v t:$assert t:$cover
            write_aiger -zinit -no-startoffset -ywmap {question}.json {question}.aig
            """
            for question in questions
        )
        self.yosys(
            "elaborate",
            f"""
            read_slang -j 1 --top {job.harness} {parameters} -F rtl/weir.f -y formal formal/{job.harness}.sv
            {others}
            script formal/gates.ys
            {circuits}
            """,
        )

    def names(self, question: Question) -> list[str]:
        """The properties, in the order of the circuit's outputs."""
        paths = json.loads((self.folder / f"{question}.json").read_text())["asserts"]
        return [".".join(part.lstrip("\\") for part in path) for path in paths]

    def replay(self, question: Question) -> None:
        """Turns ABC's counterexample, which has only the circuit's inputs, into waves."""
        pins = json.loads((self.folder / f"{question}.json").read_text())
        bits = pins["inputs"] + pins["seqs"] + pins["inits"]
        first = len(bits) - len(pins["inits"])
        signals = [
            {"path": bit["path"], "offset": bit["offset"], "width": 1, "init_only": index >= first}
            for index, bit in enumerate(bits)
        ]
        # Between the flip-flops' line and the closing one, there is a line for each cycle.
        cycles = (self.folder / "trace.aiw").read_text().splitlines()[1:-1]
        steps = [{"bits": "".join(line[bit["input"]] for bit in reversed(bits))} for line in cycles]
        witness = {
            "format": "Yosys Witness Trace",
            "clocks": pins["clocks"],
            "signals": signals,
            "steps": steps,
        }
        (self.folder / "trace.yw").write_text(json.dumps(witness))
        self.yosys("trace", "read_rtlil words.il; sim -q -hdlname -r trace.yw -vcd trace.vcd")

    def refute(self, question: Question, script: str, proved: str) -> Counterexample | None:
        """Runs an engine, which must find a counterexample or else print `proved`."""
        log = self.abc(question, f"{script}; write_cex -a trace.aiw")
        if found := re.search(r"Output (\d+) of miter .* was asserted in frame (\d+)", log):
            self.replay(question)
            name = self.names(question)[int(found[1])]
            return Counterexample(name, int(found[2]), self.folder / "trace.vcd")
        if not re.search(proved, log):
            raise ProofError(f"ABC gave no verdict; log: {self.folder / question}-abc.log")
        return None

    def search(self, question: Question, cycles: int) -> Counterexample | None:
        script = f"strash; scleanup; dc2; bmc3 -g -F {cycles}"
        return self.refute(question, script, f"No output asserted in {cycles} frames")

    def check_assertions(self) -> Counterexample | None:
        if self.job.engine == "pdr":
            return self.refute("assertions", "strash; scleanup; dc2; pdr", "Property proved")
        # The base of an induction is the cycle of reset and the one after it.
        return self.search("assertions", self.job.depth if self.job.engine == "bmc" else 2)

    def check_step(self) -> None:
        if not (found := self.search("step", 2)):
            return
        # A trace from reset says more, so a little effort goes into finding one.
        script = "strash; scleanup; dc2; bmc3 -g -F 24 -C 5000"
        if real := self.refute("assertions", script, "No output asserted"):
            raise ProofError(str(real))
        raise ProofError(f"in the induction step, from a state that may be unreachable, {found}")

    def check_covers(self) -> None:
        names = self.names("covers")
        if cycles := self.job.random_cycles:
            engine = f"&get; &trim -o; &put; sim3 -a -W 1 -F {cycles} -R 1"
        else:
            # A bounded proof says nothing of what lies beyond its depth.
            engine = f"bmc3 -g -a -F {self.job.depth if self.job.engine == 'bmc' else COVER_CYCLES}"
        log = self.abc("covers", f"strash; scleanup; {engine}")
        reached = {int(index) for index in re.findall(r"Output +(\d+) was asserted", log)}
        if missed := [name for index, name in enumerate(names) if index not in reached]:
            raise ProofError(f"covers not reached: {', '.join(missed)}")

    def prove(self) -> str:
        job = self.job
        self.elaborate()
        if job.must_fail:
            script = f"strash; scleanup; sim3 -W 1 -F {job.random_cycles} -R 1"
            if found := self.refute("assertions", script, "did not assert"):
                return f"as it must, {found}"
            raise ProofError(f"{job.must_fail} must fail, but no run made it")
        assertions, covers = len(self.names("assertions")), len(self.names("covers"))
        if not assertions or not covers:
            raise ProofError("a proof needs at least one assertion and one cover")
        if found := self.check_assertions():
            raise ProofError(str(found))
        if job.engine == "induction":
            self.check_step()
        self.check_covers()
        reach = f"for {job.depth} cycles" if job.engine == "bmc" else "for ever"
        return f"{assertions} assertions hold {reach}, {covers} covers reached"


def read_jobs() -> list[Job]:
    tables = tomllib.loads((HERE / "jobs.toml").read_text())
    return [Job(name, **table) for name, table in tables.items()]


def is_named(job: Job, name: str) -> bool:
    return f"{job.name}/".lower().startswith(f"{name.lower().removeprefix('proof.')}/")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev prove", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="JOB", help="Fifo/Depth4, or Fifo; all if none")
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    parser.add_argument("--rtl", type=Path, default=ROOT / "rtl", help="the folder of weir.f")
    parser.add_argument("--out", type=Path, default=ROOT / "build/proofs", help="for logs, traces")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for each run of a tool")
    args = parser.parse_args()

    try:
        jobs = read_jobs()
    except (TypeError, ValueError) as error:
        parser.error(f"jobs.toml: {error}")
    for name in args.names:
        if not any(is_named(job, name) for job in jobs):
            parser.error(f"there is no job {name}; --list names them")
    if args.names:
        jobs = [job for job in jobs if any(is_named(job, name) for name in args.names)]
    if args.list:
        print("\n".join(job.name for job in jobs))
        return 0
    if not (args.rtl / "weir.f").is_file():
        parser.error(f"there is no weir.f in {args.rtl}")

    def passes(job: Job) -> bool:
        prover = Prover(job, args.rtl.resolve(), args.out.resolve(), args.timeout)
        try:
            print(f"PASS {job.name}: {prover.prove()}\n", end="", flush=True)
        except ProofError as error:
            print(f"FAIL {job.name}: {error}\n", end="", flush=True)
            return False
        return True

    with ThreadPoolExecutor(int(os.environ.get("WEIR_JOBS", "0")) or os.cpu_count()) as pool:
        return 0 if all(list(pool.map(passes, jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
