"""Plants folders of reports, a day apart."""

import copy
import datetime
import random

from reports import ToolTest, steady_timing

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
STATUSES = {"F": "failed", "u": "unsupported", "C": "crashed", "x": "expected_failure", "!": "unexpected_pass"}


class HistoryTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.timed = cls.timed_report()

    def setUp(self):
        self.reports = self.id().rsplit(".")[-1]
        (self.folder / self.reports).mkdir()

    def entry(self, case, outcome):
        entry = {"id": case, "layer": "gemm", "backend": "cpu", "status": "passed", "replay": f"layercheck run {case}"}
        if outcome in STATUSES:
            return entry | {"status": STATUSES[outcome], "reason": "3 of 8 elements are outside their budget"}
        return entry if outcome == "." else entry | {"timing": steady_timing(self.timed, outcome)}

    def plant(self, histories, change=lambda day, report: None):
        """A case's history has for each day a time, a letter of STATUSES, "." for a pass, or " " for no run."""
        for day, outcomes in enumerate(zip(*histories.values(), strict=True)):
            report = copy.deepcopy(self.timed)
            started = datetime.datetime(2026, 3, 2, 3) + datetime.timedelta(days=day)
            report["run"] |= {"started": f"{started.isoformat()}Z", "labels": {"commit": f"c{day}"}}
            report["cases"] = [self.entry(*each) for each in zip(histories, outcomes, strict=True) if each[1] != " "]
            change(day, report)
            self.save(f"{self.reports}/{DAYS[day] if day < len(DAYS) else day}.json", report)

    def plant_week(self, change=lambda day, report: None):
        noise = random.Random(1)

        def times(factor):
            return [100 * factor(day) * noise.gauss(1, 0.01) for day in range(7)]

        histories = {f"gemm m={m}": times(lambda day: 1) for m in range(120)}
        histories |= {"gemm breaks": "...FFFF", "gemm fixed": "FF.....", "gemm flaky": ".F..F.."}
        histories["gemm drifts"] = times(lambda day: 1.03**day)
        histories["gemm slows"] = times(lambda day: 1.5 if day >= 5 else 1)
        self.plant(histories, change)
