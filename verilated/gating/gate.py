"""Gates a verilated model: rewrites its clock cycle so that blocks at rest are not evaluated.

It writes the class MODEL_gated into Verilator's folder. `fall()` and then `rise()` are one cycle,
with the inputs as they stand before the first. Outputs are right after `rise()`; signals inside the
model are right only after `reveal()`. After `wake()`, the next cycle evaluates every block. A model
that cannot be gated gets the same class, made of Verilator's own code.
"""

import argparse
import tomllib
from pathlib import Path

from design import Design
from domains import Hints, divide
from output import Writer
from signals import UnsupportedError
from wrapper import HEADER, UNGATED


def gated_source(design: Design, answers_early: bool) -> str:
    patterns = tomllib.loads(Path(__file__).with_name("hints.toml").read_text())
    hints = Hints(design.matching(patterns["busy"]), design.matching(patterns["still"]))
    return Writer(design, divide(design, hints, answers_early), hints).source()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument(
        "--answers-early",
        action="store_true",
        help="outputs that follow the inputs are right after fall(), and not after rise()",
    )
    options = parser.parse_args()
    folder, model, answers_early = options.folder, options.model, options.answers_early

    try:
        source, gated = gated_source(Design(folder, model), answers_early), True
    except (UnsupportedError, RecursionError) as error:
        reason = "very deep nesting" if isinstance(error, RecursionError) else error
        print(f"{model} is not gated, and will be slower: it has {reason}")
        source, gated = UNGATED.substitute(model=model), False
    (folder / f"{model}_{'gated' if gated else 'ungated'}.cpp").write_text(source)
    header = HEADER.substitute(model=model, gated=int(gated), answers_early=int(answers_early))
    (folder / f"{model}_gated.h").write_text(header)


if __name__ == "__main__":
    main()
