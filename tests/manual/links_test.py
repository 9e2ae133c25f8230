"""Whatever the manual points to exists: pages, headings, files, modules and variables."""

import re
import unittest
from functools import cache

from pages import CHECKOUT, SOURCE_FOLDERS, Page, all_pages, page, sources, spans


def anchors(of):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", of.prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(of):
    """Each link within the checkout: as written, its file, and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", of.prose):
        name, _, anchor = link.partition("#")
        own = CHECKOUT / of.name
        yield link, (own.parent / name).resolve() if name else own, anchor


def broken_links(of):
    return {
        link
        for link, file, anchor in links(of)
        if not file.exists()
        or (anchor and anchor not in anchors(page(str(file.relative_to(CHECKOUT)))))
    }


@cache
def file_names():
    return {file.name for folder in SOURCE_FOLDERS for file in (CHECKOUT / folder).rglob("*")}


def missing_things(of):
    """Paths from the top of the checkout, source files by their bare names, modules, variables."""
    shown = " ".join([*spans(of.prose), *(text for kind, text in of.blocks if kind == "sh")])
    tops = "|".join([*SOURCE_FOLDERS, "docs", r"\.ci", r"\.github"])
    paths = re.findall(rf"(?:^| |\$PWD/)((?:{tops})/[\w./-]*)", shown)
    files = re.findall(r"(?:^| )(\w+\.(?:[ch]pp|sv|py|f|gtkw))\b", shown)
    code = sources(
        "dev",
        "CMakeLists.txt",
        *(f"{top}/**/*.{end}" for top in SOURCE_FOLDERS for end in ("?pp", "sv", "txt", "cmake")),
        "tests/mutation/*.py",
        "cmake/*.in",
    )
    names = r"weir_[a-z]\w+|WEIR_\w+"
    return (
        {path for path in paths if not (CHECKOUT / path).exists()}
        | set(files) - file_names()
        | {name for name in re.findall(rf"(?:\b|-D)({names})", shown) if name not in code}
    )


class Links(unittest.TestCase):
    def test_each_link_and_anchor_resolves(self):
        for each in all_pages():
            with self.subTest(each.name):
                self.assertEqual(broken_links(each), set())

    def test_each_file_module_and_variable_exists(self):
        for each in all_pages():
            with self.subTest(each.name):
                self.assertEqual(missing_things(each), set())

    def test_the_readme_lists_every_page(self):
        readme, *others = all_pages()
        index = Page(readme.name, readme.text.partition("## Manual")[2])
        listed = {file for _, file, _ in links(index)}
        self.assertEqual({CHECKOUT / each.name for each in others} - listed, set())

    def test_each_picture_is_shown(self):
        shown = {file for each in all_pages() for _, file, _ in links(each)}
        pictures = {f for f in CHECKOUT.glob("docs/**/*") if f.suffix in (".png", ".svg")}
        self.assertEqual(pictures - shown, set())

    def test_a_wrong_page_is_caught(self):
        wrong = Page("docs/nic.md", "[a](switch.md#pfc) [b](swich.md) [c](switch.md#fc) [d](#fc)")
        self.assertEqual(broken_links(wrong), {"swich.md", "switch.md#fc", "#fc"})
        gone = {"rtl/gone", "gone.hpp", "weir_gone", "WEIR_GONE"}
        wrong = Page("", " ".join(f"`{each}`" for each in [*gone, "rtl/weir.f", "weir_port"]))
        self.assertEqual(missing_things(wrong), gone)


if __name__ == "__main__":
    unittest.main()
