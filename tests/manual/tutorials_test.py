"""Runs the tutorials as a reader would, and holds their text to what the commands print.

Each `sh` block must succeed. The lines of a `text` block must be, in order, lines of the output of
the `sh` block before it; "..." stands for any text. A figure in bold must be in that output too.
"""

import os
import re
import tempfile
import unittest

from pages import CHECKOUT, FENCE, check_excerpt
from program import shell

TUTORIALS = CHECKOUT / "docs" / "tutorials"


def check_figures(prose, output):
    for figure in re.findall(r"\*\*([^*]*\d[^*]*)\*\*", prose):
        if not re.search(rf"(?<![\d.]){re.escape(figure)}(?!\.?\d)", output):
            raise AssertionError(f"{figure!r} is not in:\n{output}")


def follow(page):
    """Gives how many blocks of output it checked."""
    output, checked = "", 0
    parts = FENCE.split(page)
    with tempfile.TemporaryDirectory() as folder:
        cache = os.environ.get("WEIR_CACHE") or os.environ.get(
            "WEIR_TEST_CACHE", f"{folder}/hardware"
        )
        for language, block, prose in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            if language == "sh":
                output = shell(block, folder, WEIR_CACHE=cache)
            elif language == "text":
                check_excerpt(block, output)
                checked += 1
            else:
                raise AssertionError(f"a block is `sh` or `text`, and not {language!r}")
            check_figures(prose, output)
    return checked


class Tutorials(unittest.TestCase):
    def test_each_tutorial_says_what_its_commands_print(self):
        pages = sorted(TUTORIALS.glob("*.md"))
        self.assertTrue(pages)
        for page in pages:
            with self.subTest(page.name):
                self.assertGreater(follow(page.read_text()), 0)

    def test_a_wrong_page_is_caught(self):
        good = "```sh\necho a 12.5 us; echo b\n```\n```text\na ... us\nb\n```\nIt is **12.5 us**.\n"
        self.assertEqual(follow(good), 1)
        for right, wrong in [
            ("echo b", "false; echo b"),
            ("a ... us\nb", "b\na ... us"),
            ("a ... us", "a 12.6 us"),
            ("**12.5 us**", "**2.5 us**"),
            ("**12.5 us**", "**12**"),
            ("```sh", "```bash"),
        ]:
            with self.subTest(wrong), self.assertRaises(AssertionError):
                follow(good.replace(right, wrong))


if __name__ == "__main__":
    unittest.main()
