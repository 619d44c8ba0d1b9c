"""`trend` over planted histories."""

import json
import shutil
from pathlib import Path

from histories import DAYS, HistoryTest
from reports import HOSTILE

STORED = Path(__file__).resolve().parents[1] / "stored" / "report-1.json"


class TrendTest(HistoryTest):
    def trend(self, *words, status=0):
        return json.loads(self.tool("trend", *(words or [self.reports]), "--json", "-", status=status).stdout)

    def changes(self, *words, status=0):
        changes = self.trend(*words, status=status)["changes"]
        return [(change["id"], change["kind"], Path(change["report"]).stem) for change in changes]

    def text(self, *words, status=0):
        return self.tool("trend", self.reports, *words, status=status).stdout

    def test_a_planted_week_is_told_correctly(self):
        self.plant_week()
        changes = self.changes(status=1)
        self.assertEqual(
            [change for change in changes if change[0] != "gemm flaky"],
            [
                ("gemm fixed", "fixed", "wednesday"),
                ("gemm breaks", "broke", "thursday"),
                ("gemm drifts", "slower", "friday"),
                ("gemm slows", "slower", "saturday"),
            ],
        )
        trend = self.trend(status=1)
        self.assertEqual([report["name"] for report in trend["reports"]], DAYS)
        told = [(finding["kind"], trend["cases"][finding["cases"][0]]["id"]) for finding in trend["findings"]]
        kinds = {"broken": "breaks", "slower": "slows", "drifting": "drifts", "flaky": "flaky", "fixed": "fixed"}
        self.assertEqual(told, [(kind, f"gemm {name}") for kind, name in kinds.items()])
        self.assertEqual(trend["regressions"], 3)
        self.assertEqual({change["backend"] for change in trend["changes"]}, {"cpu"})
        text = self.text(status=1)
        self.assertIn("since thursday (commit=c3)\n    last run before that: wednesday (commit=c2)\n", text)
        self.assertIn(".F..F..  gemm flaky", text)
        self.assertLess(len(text.splitlines()), 35)

    def test_what_was_put_right_is_no_regression(self):
        self.plant({"gemm a": ".FF....", "gemm b": [10, 10, 20, 20, 10, 10, 10], "gemm c": "FFFFFFF"})
        self.assertEqual(
            self.changes(),
            [
                ("gemm a", "broke", "tuesday"),
                ("gemm b", "slower", "wednesday"),
                ("gemm a", "fixed", "thursday"),
                ("gemm b", "faster", "friday"),
            ],
        )
        self.assertIn("Failing, and never passed\n  1 case of gemm on cpu\n", self.text())

    def test_verdicts_follow_the_rules_of_compare(self):
        self.plant({"lost": "..uu", "known": ".Fxx", "new": "uu..", "mended": "xx!.", "crash": "uuuC", "late": "  FF"})
        expected = [("known", "broke", "tuesday"), ("lost", "broke", "wednesday"), ("mended", "fixed", "wednesday")]
        self.assertEqual(self.changes(status=1), [*expected, ("crash", "broke", "thursday")])
        self.assertEqual(self.trend(status=1)["regressions"], 2)

    def test_a_case_that_the_last_report_lacks_is_told_but_does_not_count(self):
        self.plant({"gemm a": ". F ", "gemm b": "...."}, lambda day, report: report.update(complete=day < 3))
        self.assertEqual(self.changes(), [("gemm a", "broke", "wednesday")])
        text = self.text()
        for words in (
            "last run before that: monday",
            "last seen in wednesday",
            "Incomplete: thursday",
            "1 worse when last run; nothing is worse in the last report",
        ):
            self.assertIn(words, text)

    def test_one_fault_in_many_cases_is_one_finding(self):
        self.plant({f"gemm m={m} dtype={t}": ".FF" if t == "f16" else "..." for m in range(99) for t in ("f32", "f16")})
        text = self.text(status=1)
        self.assertIn("99 cases of gemm on cpu, since tuesday", text)
        self.assertIn("in common: dtype=f16 (true of none of the 99 others)", text)
        self.assertLess(len(text.splitlines()), 20)
        self.assertEqual(self.text("--verbose", status=1).count("failed  gemm"), 99)

    def test_a_new_device_inherits_verdicts_but_not_times(self):
        def replace(day, report):
            report["devices"][0]["name"] = "Old" if day < 2 else "New"

        self.plant({"gemm a": [10, 10, 30, 30], "gemm b": "..FF"}, replace)
        self.assertEqual(self.changes(status=1), [("gemm b", "broke", "wednesday")])
        text = self.text(status=1)
        self.assertIn("the device changed from Old to New", text)
        self.assertIn("cpu was timed on New from wednesday on", text)

    def test_devices_that_take_turns_stay_apart(self):
        def alternate(day, report):
            report["devices"][0]["name"] = "AB"[day % 2]

        self.plant({"gemm a": [10, 30, 10, 30, 10, 60], "gemm b": ".F.F.F"}, alternate)
        self.assertEqual(self.changes(status=1), [("gemm a", "slower", "saturday")])
        self.assertIn("on cpu (B), since saturday", self.text(status=1))

    def test_a_slow_processor_or_other_conditions_are_no_slowdown(self):
        def disturb(day, report):
            throttled, cold = (case["timing"] for case in report["cases"])
            throttled["probe_us"] = 15 if day > 1 else 10
            cold["cache"] = "cold" if day > 1 else "hot"

        self.plant({"gemm a": [10, 10, 15, 15], "gemm b": [10, 10, 50, 50]}, disturb)
        self.assertEqual(self.changes(), [])

    def test_a_core_that_is_shared_for_days_hides_only_what_it_may_explain(self):
        def share(day, report):
            for case in report["cases"]:
                case["timing"]["probe_us"] = 7 if day >= 4 else 5

        self.plant({"gemm a": [10] * 4 + [17] * 3, "gemm b": [10] * 4 + [40] * 3}, share)
        self.assertEqual(self.changes(status=1), [("gemm b", "slower", "friday")])
        self.assertIn("1 case got slower lately", self.text(status=1))

    def test_a_time_may_slow_recover_and_slow_again(self):
        self.plant({"gemm a": [10, 10.1, 20, 10, 9.9, 20, 20.2], "gemm b": [10, 20, 20, 40, 40, 80, 80]})
        self.assertEqual(
            sorted(self.changes(status=1)),
            [("gemm a", "faster", "thursday"), ("gemm a", "slower", "saturday"), ("gemm a", "slower", "wednesday")]
            + [("gemm b", "slower", day) for day in ("saturday", "thursday", "tuesday")],
        )

    def test_two_reports_show_a_slowdown_that_differs_among_the_cases(self):
        self.plant({f"gemm m={m}": [10, 12 + 2 * m] for m in range(10)})
        self.assertEqual(self.trend(status=1)["regressions"], 10)

    def test_one_bad_run_does_not_excuse_later_slowdowns(self):
        self.plant({f"gemm m={m}": [10, 20, 10, 10, 15, 15, 15] for m in range(10)})
        self.assertEqual(self.trend(status=1)["regressions"], 10)

    def test_a_last_time_that_noise_may_explain_is_mentioned(self):
        self.plant({"gemm a": [100, 106, 95, 104, 96, 103, 119]})
        self.assertEqual(self.changes(), [])
        self.assertIn("1 case got slower lately", self.text())

    def test_every_time_of_a_case_may_be_disturbed(self):
        def disturb(day, report):
            report["cases"][0]["timing"] |= {"probe_us": 10, "spread": 0} if day == 0 else {"probe_us": 5, "spread": 1}

        self.plant({"gemm a": [10, 10]}, disturb)
        self.assertEqual(self.changes(), [])

    def test_the_threshold_can_be_set(self):
        self.plant({"gemm a": [100, 100, 107, 107]})
        self.assertEqual(self.changes(), [])
        self.assertEqual(self.changes(self.reports, "--threshold", "5%", status=1), [("gemm a", "slower", "wednesday")])

    def test_other_files_may_lie_among_the_reports(self):
        self.plant({"gemm a": ".F"})
        folder = self.folder / self.reports
        self.save(f"{self.reports}/config.json", {"version": 1, "tests": []})
        self.tool("export", "softmax", "--shape", "3", "--to", folder / "work")
        shutil.copy(folder / "tuesday.json", folder / "zlatest.json")
        self.tool("compare", folder / "monday.json", "--json", folder / "compared.json")
        for _ in range(2):
            self.tool("trend", *sorted(folder.glob("*.json")), "--json", folder / "trend.json", status=1)
        trend = self.trend(status=1)
        self.assertEqual([report["name"] for report in trend["reports"]], ["monday", "tuesday"])
        self.assertRegex(trend["notes"][0], r"Skipped.*compared.json, .*config.json, .*trend.json and \d more")

    def test_bad_input_is_refused_and_nothing_is_lost(self):
        self.plant({"gemm a": ".."})
        monday = self.folder / self.reports / "monday.json"
        whole = monday.read_text()
        self.assertIn("this is a report", self.tool("trend", self.reports, "--json", monday, status=2).stderr)
        self.assertIn("absent.json", self.tool("trend", "absent.json", status=2).stderr)
        self.assertIn("found no report", self.tool("trend", self.save("list.json", []), status=2).stderr)
        for damaged in (whole[:-9], whole.replace("2026-03-02", "one day"), whole.replace('"passed",', '"fine",')):
            monday.write_text(damaged)
            self.assertIn("monday.json", self.tool("trend", self.reports, "--json", monday, status=2).stderr)
            self.assertEqual(monday.read_text(), damaged)

    def test_a_report_of_the_first_release_opens(self):
        later = json.loads(STORED.read_text())
        later["run"]["started"] = "2026-12-25T18:00:00+01:00"
        later["cases"][0]["status"] = "crashed"
        changes = self.changes(self.save("later.json", later), STORED, status=1)
        self.assertEqual(changes, [(later["cases"][0]["id"], "broke", "later")])

    def test_labels_reach_reports_merges_and_the_trend(self):
        case = ("run", "softmax", "--shape", "4,5", "--backend", "cpu")
        for part in ("1", "2"):
            self.tool(*case, "--shard", f"{part}/2", "--label", f"note={HOSTILE}", "--report", f"part{part}.json")
        self.tool("merge", "part1.json", "part2.json", "--label", "commit=a=b", "--report", "whole.json")
        self.assertEqual(self.trend("whole.json")["reports"][0]["labels"], {"note": HOSTILE, "commit": "a=b"})
        self.assertNotIn("\x1b", self.tool("trend", "whole.json").stdout)
        self.assertIn("KEY=VALUE", self.tool(*case, "--label", "3f2a1c", status=2).stderr)
