"""The manual's Markdown, taken apart."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ("rtl", "sc_models", "verilated", "host", "testbench", "tests", "cmake")
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def spans(text: str) -> list[str]:
    """What stands in backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]

    def column(self, place: int = 0) -> list[str]:
        return [row[place] for row in self.rows]


@dataclass(frozen=True)
class Page:
    name: str
    text: str

    @property
    def prose(self) -> str:
        return FENCE.sub("", self.text)

    @property
    def blocks(self) -> list[tuple[str, str]]:
        """The language and the text of each fenced block."""
        return FENCE.findall(self.text)

    @property
    def tables(self) -> list[Table]:
        found = []
        for table in re.findall(r"(?:^\|.*\n)+", self.prose, re.MULTILINE):
            header, _, *rows = (
                [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                for line in table.splitlines()
            )
            found.append(Table(header, rows))
        return found

    def listed(self, *headers: str) -> set[str]:
        """The spans in the first column of the tables that have one of these above it."""
        tables = [table for table in self.tables if table.header[0] in headers]
        return {span for table in tables for cell in table.column() for span in spans(cell)}


@cache
def page(name: str) -> Page:
    return Page(name, (CHECKOUT / name).read_text())


def doc(stem: str) -> Page:
    return page(f"docs/{stem}.md")


def all_pages() -> list[Page]:
    files = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
    return [page(str(file.relative_to(CHECKOUT))) for file in files]


@cache
def sources(*patterns: str) -> str:
    """The text of all the checkout's files that match."""
    files = (file for pattern in patterns for file in sorted(CHECKOUT.glob(pattern)))
    return "\n".join(file.read_text() for file in files)


def check_excerpt(excerpt: str, output: str) -> None:
    """Its lines must be lines of the output, in order. "..." stands for any text."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    for quoted in excerpt.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(quoted.split()).split("...")))
        if pattern.strip(".*") and not any(re.fullmatch(pattern, line) for line in lines):
            raise AssertionError(f"{quoted!r} is not in its place in:\n{output}")
