"""timeline.json against the run's own files, and what `weir report` does to a folder."""

import csv
import unittest
from collections import defaultdict
from itertools import pairwise

from folders import INCAST, InScratchFolder, json_of, rows_of

TINY = ["fabric.hosts=2", "traffic.0.pattern=permutation", "traffic.0.size=1KB"]
FAULTS = [
    f"fault.{number}.{setting}"
    for number, (at, until) in enumerate([("1us", "5us"), ("3us", "9us")])
    for setting in [
        "kind=packet-errors",
        "probability=1e-9",
        "link=host1",
        f"at={at}",
        f"until={until}",
    ]
]


def nanoseconds(microseconds):
    return round(1000 * microseconds)


class Timeline(InScratchFolder):
    def test_it_tells_what_the_other_files_do_and_no_slices_overlap(self):
        self.simulate(*INCAST, *FAULTS)
        self.weir("report", self.out)
        events = json_of(self.out / "timeline.json")["traceEvents"]
        names = {e.get("tid", e["pid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
        tracks, spans = defaultdict(list), defaultdict(list)
        for event in (e for e in events if e["ph"] == "X"):
            span = nanoseconds(event["ts"]), nanoseconds(event["ts"] + event["dur"])
            tracks[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
            spans[names[event["pid"]], names[event["tid"]]].append(span)
        for track in tracks.values():
            for before, after in pairwise(track):
                self.assertLessEqual(before[1], after[0])

        self.assertEqual(spans["run", "faults of host1"], [(1000, 5000), (3000, 9000)])
        flows = [row for row in rows_of(self.out / "flows.csv") if row["src"] == "2"]
        self.assertEqual(len(spans["host2", "messages"]), 4)
        for (start, end), row in zip(spans["host2", "messages"], flows, strict=True):
            self.assertAlmostEqual(start, float(row["start_ns"]), delta=0.5)
            self.assertAlmostEqual(end - start, float(row["fct_ns"]), delta=1)

        links = rows_of(self.out / "links.csv")
        pauses = spans["host1", "host1>switch0 lane 3"]
        self.assertTrue(pauses)
        for row in (row for row in links if row["src"] == "host1"):
            paused = any(start <= float(row["start_ns"]) < end for start, end in pauses)
            self.assertEqual(paused, float(row["stall_pct"]) > 0)

        for column in ("use_pct", "peak_queue_bytes", "marks"):
            name = f"switch0>host0 lane 3 {column}"
            changes = {
                nanoseconds(e["ts"]): e["args"]["value"] for e in events if e["name"] == name
            }
            value = None
            for row in (row for row in links if row["dst"] == "host0"):
                value = changes.get(int(row["start_ns"]), value)
                self.assertEqual(value, float(row[column]))
        self.assertTrue(any(e["ph"] == "C" and e["name"].endswith("sent_gbps") for e in events))

    def test_slices_that_touch_take_turns_on_two_tracks(self):
        self.simulate(*TINY, "traffic.0.count=50", "traffic.0.depth=1")
        self.weir("report", self.out)
        events = json_of(self.out / "timeline.json")["traceEvents"]
        slices = [event for event in events if event["name"] == "write host1"]
        first, second = sorted({event["tid"] for event in slices})
        self.assertEqual([event["tid"] for event in slices], [first, second] * 25)


class Folder(InScratchFolder):
    def test_a_rerun_removes_the_report(self):
        self.simulate(*TINY)
        before = sorted(self.out.iterdir())
        for _ in range(2):
            self.assertEqual(self.weir("report", self.out), "")
        added = {file.name for file in self.out.iterdir() if file not in before}
        self.assertEqual(added, {"report.html", "timeline.json"})
        self.simulate(*TINY)
        self.assertEqual(sorted(self.out.iterdir()), before)

    def test_so_does_a_sweep_that_goes_on(self):
        self.simulate(*TINY, command=("sweep", "--seeds", "1"))
        self.weir("report", self.out)
        self.assertTrue((self.out / "report.html").exists())
        self.simulate(*TINY, command=("sweep", "--seeds", "2"))
        self.assertFalse((self.out / "report.html").exists())

    def test_a_file_of_the_users_is_never_lost(self):
        self.out.mkdir()
        (self.out / "report.html").write_text("mine")
        self.simulate(*TINY)
        self.assertIn("report.html.old1", self.weir("report", self.out))
        self.assertEqual((self.out / "report.html.old1").read_text(), "mine")

    def test_files_saved_on_windows_give_the_same_report(self):
        self.simulate(*TINY)
        self.weir("report", self.out)
        page = (self.out / "report.html").read_bytes()
        for file in [*self.out.glob("*.csv"), self.out / "result.json"]:
            file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
        self.weir("report", self.out)
        self.assertEqual((self.out / "report.html").read_bytes(), page)

    def test_tables_with_semicolons_and_decimal_commas_give_the_same_report(self):
        self.simulate(*TINY)
        self.weir("report", self.out)
        page = (self.out / "report.html").read_bytes()
        for file in self.out.glob("*.csv"):
            file.write_text(file.read_text().replace(",", ";").replace(".", ","), newline="\r")
        self.weir("report", self.out)
        self.assertEqual((self.out / "report.html").read_bytes(), page)

    def test_a_sweeps_columns_may_be_moved_and_added_to(self):
        self.simulate(*TINY, command=("sweep", "--vary", "fabric.delay=3m,9m"))
        self.weir("report", self.out)
        page = (self.out / "report.html").read_bytes()
        for file in self.out.glob("*.csv"):
            rows = rows_of(file)
            with file.open("w", newline="") as lines:
                writer = csv.DictWriter(lines, [f"my {file.stem}", *reversed(rows[0])], "note")
                writer.writeheader()
                writer.writerows(rows)
        self.weir("report", self.out)
        self.assertEqual((self.out / "report.html").read_bytes(), page)

    def test_a_table_that_lost_its_rows_or_gained_a_total_is_refused(self):
        self.simulate(*TINY, command=("sweep", "--vary", "fabric.delay=3m,9m"))
        run = self.out / rows_of(self.out / "sweep.csv")[0]["run"]
        for file in [run / "flows.csv", run / "links.csv", *self.out.glob("*.csv")]:
            good = file.read_text()
            file.write_text(good.splitlines()[0])
            self.assertIn(f"{file} has no rows", self.weir("report", file.parent, status=2))
            file.write_text(good + "Total" + "," * good.splitlines()[0].count(",") + "\n")
            last = f"{file}:{len(good.splitlines()) + 1}: "
            self.assertIn(last, self.weir("report", file.parent, status=2))
            file.write_text(good)

    def test_bad_input_is_refused_by_name_and_nothing_is_written(self):
        self.assertIn("is no folder", self.weir("report", self.out, status=2))
        self.assertIn("neither result.json nor sweep.csv", self.weir("report", ".", status=2))
        self.simulate(*TINY)
        for name, old, new, words in [
            ("result.json", '"format": 1', '"format": 2', "has format 2"),
            ("result.json", '"format": 1', '"format" 1', "result.json is not as a run writes it"),
            ("result.json", '"switches"', '"other"', "'switches' not found"),
            ("result.json", '"notes": ', '"notes": ' + "[" * 10**6, "nest at most 32 deep"),
            ("scenario.toml", "[fabric]", "[" + "a." * 10**6 + "a]", "nest at most 32 deep"),
            ("flows.csv", "0,1,1000", "0,1,many", 'flows.csv:2: bytes is "many"'),
            ("links.csv", "use_pct", "use", 'no column "use_pct"'),
            ("scenario.toml", "[fabric]", "[fabric", "scenario.toml:"),
        ]:
            good = (self.out / name).read_text()
            (self.out / name).write_text(good.replace(old, new))
            self.assertIn(words, self.weir("report", self.out, status=2))
            (self.out / name).write_text(good)
        self.assertFalse((self.out / "report.html").exists())


if __name__ == "__main__":
    unittest.main()
