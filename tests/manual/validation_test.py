"""docs/validation.md and its plots are what `weir validate` writes now."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from pages import CHECKOUT
from program import run

SKIPPED = 77


def written_in(folder):
    files = [folder / "validation.md", *folder.glob("validation/*")]
    return {file.name: file.read_text() for file in files}


class Validation(unittest.TestCase):
    def test_the_page_and_its_plots_are_current(self):
        data = Path(os.environ["WEIR_TEST_DATA"]).resolve()
        with tempfile.TemporaryDirectory() as folder:
            run(["weir", "validate", "--data", str(data), "--out", "."], folder)
            fresh = written_in(Path(folder))
        kept = written_in(CHECKOUT / "docs")
        self.assertCountEqual(kept, fresh)
        for name, text in fresh.items():
            with self.subTest(name):
                self.assertEqual(kept[name], text, "renew it with ./dev validate")


if __name__ == "__main__":
    if not os.environ.get("WEIR_TEST_DATA"):
        print("WEIR_TEST_DATA is not set")
        sys.exit(SKIPPED)
    unittest.main()
