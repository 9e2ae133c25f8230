"""The shell commands that the manual and the program's help show."""

import re
import shlex
import signal
from dataclasses import dataclass
from itertools import groupby

from pages import Page, all_pages
from program import says, subcommands

LANGUAGES = {"sh", "console", "text", "toml", "json", "cpp", "cmake", "python", "mermaid"}
# What the comment of a command says if it fails on purpose.
ENDINGS = {"exits 1": 1, "aborts": 128 + signal.SIGABRT}


@dataclass(frozen=True)
class Command:
    line: str
    status: int = 0
    excerpt: str = ""

    @property
    def parts(self) -> list[list[str]]:
        """The words of each program that it starts, without variables and redirections."""
        lexer = shlex.shlex(re.sub(r" > \S+", "", self.line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        found = []
        for between, group in groupby(lexer, lambda word: word in ("&&", "|", "&", "<(", ")")):
            words = list(group)
            while words and re.match(r"[A-Z_]+=", words[0]):
                words.pop(0)
            if words and not between:
                found.append(words)
        return found


def command_of(line: str, excerpt: str = "") -> Command:
    """`./dev run` is weir, once that is built."""
    line, _, comment = line.partition(" # ")
    line = re.sub(r"^\./dev run\b", "weir", " ".join(line.split()))
    status = sum(status for words, status in ENDINGS.items() if words in comment)
    return Command(line, status, excerpt)


def commands_in(page: Page) -> list[Command]:
    found = []
    for language, block in page.blocks:
        if language not in LANGUAGES:
            raise AssertionError(f"{page.name}: a block's language is one of {sorted(LANGUAGES)}")
        if language == "sh":
            script = re.sub(r" <<'END'\n.*?^END$", "", block, flags=re.MULTILINE | re.DOTALL)
            lines = script.replace("\\\n", " ").splitlines()
            found += [command_of(line) for line in lines if line and not line.startswith("#")]
        elif language == "console":
            line, _, excerpt = block.partition("\n")
            found.append(command_of(line.removeprefix("$ "), excerpt))
    return found


def all_commands() -> dict[str, list[Command]]:
    """By the page or the help that shows them."""
    found = {page.name: commands_in(page) for page in all_pages()}
    for words in (["--help"], *([name, "--help"] for name in subcommands())):
        lines = re.findall(r"^Example: (.*)", says(*words), re.MULTILINE)
        found[" ".join(["weir", *words])] = [command_of(line) for line in lines]
    return found
