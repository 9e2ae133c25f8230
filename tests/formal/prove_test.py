"""prove.py claims no more than ABC has said. The tools' answers are scripted here."""

import unittest
from pathlib import Path

from prove import Job, ProofError, Prover

ANSWERS = {
    "assertions": "No output asserted in 2 frames.",
    "step": "No output asserted in 2 frames.",
    "covers": "Output 0 was asserted in frame 3",
}


class Scripted(Prover):
    def __init__(self, lacking="", **answers):
        super().__init__(Job("Job", "harness", "induction"), Path(), Path(), 1)
        self.lacking = lacking
        self.answers = ANSWERS | answers

    def elaborate(self):
        pass

    def names(self, question):
        return [] if question == self.lacking else ["only"]

    def abc(self, question, script):
        return self.answers[question]


class Verdicts(unittest.TestCase):
    def test_an_induction_needs_its_base_its_step_and_its_covers(self):
        self.assertIn("for ever", Scripted().prove())
        for question in ANSWERS:
            with self.subTest(question), self.assertRaises(ProofError):
                Scripted(**{question: "No output asserted in 1 frames."}).prove()

    def test_a_harness_without_an_assertion_or_a_cover_proves_nothing(self):
        for question in ("assertions", "covers"):
            with self.subTest(question), self.assertRaisesRegex(ProofError, "at least one"):
                Scripted(lacking=question).prove()

    def test_a_job_whose_keys_do_not_fit_its_engine_is_refused(self):
        for keys in (
            {"engine": "inductive"},
            {"engine": "random", "random_cycles": 100},
            {"engine": "induction", "must_fail": "only"},
            {"engine": "bmc"},
            {"engine": "pdr", "depth": 10},
        ):
            with self.subTest(keys), self.assertRaises(ValueError):
                Job("Job", "harness", **keys)


if __name__ == "__main__":
    unittest.main()
