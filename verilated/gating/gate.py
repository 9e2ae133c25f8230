"""Gates a verilated model: rewrites its clock cycle so that blocks at rest are not evaluated.

It writes the class MODEL_gated into Verilator's folder. `fall()` and then `rise()` are one cycle,
with the inputs as they stand before the first. Outputs are right after `rise()`; signals inside the
model are right only after `reveal()`. A model that cannot be gated gets the same class, made of
Verilator's own code.
"""

import argparse
import tomllib
from pathlib import Path

from design import Design
from domains import Hints, divide
from output import Writer
from signals import UnsupportedError
from wrapper import HEADER, UNGATED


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
    folder, model, follows_inputs = options.folder, options.model, options.answers_early

    try:
        design = Design(folder, model)
    except UnsupportedError as error:
        print(f"{model} is not gated, and will be slower: it has {error}")
        (folder / f"{model}_ungated.cpp").write_text(UNGATED.substitute(model=model))
        follows_inputs = True
    else:
        patterns = tomllib.loads(Path(__file__).with_name("hints.toml").read_text())
        hints = Hints(**{kind: design.matching(names) for kind, names in patterns.items()})
        source = Writer(design, divide(design, hints, options.answers_early), hints).source()
        (folder / f"{model}_gated.cpp").write_text(source)
    header = HEADER.substitute(model=model, follows_inputs=str(follows_inputs).lower())
    (folder / f"{model}_gated.h").write_text(header)


if __name__ == "__main__":
    main()
