"""The page of `trend` in headless Chromium."""

from browser import BrowserTest
from histories import HistoryTest
from reports import HOSTILE
from selenium.webdriver.support.select import Select


class TrendPageTest(BrowserTest, HistoryTest):
    def open(self, status):
        self.tool("trend", self.reports, "--html", "trend.html", status=status)
        self.browser.get((self.folder / "trend.html").as_uri())

    def test_a_week_can_be_read_and_searched(self):
        self.plant_week()
        self.open(1)
        self.assertEqual(self.texts("#conclusion"), ["3 cases are worse now"])
        self.assertEqual(self.texts("#findings .badge"), ["broken", "slower", "drifting", "flaky", "fixed"])
        self.assertIn("Mar 5", self.texts("#times text"))
        self.assertEqual(self.texts("#shown"), ["1–50 of 125"])
        self.press("1 drifting")
        self.find("#cases .row").click()
        self.assertRegex(self.texts("#cases li")[0], r"gradually from monday \(commit=c0\) to sunday")
        self.press("Reset")
        self.find("#faults .slot:nth-of-type(4)").click()
        self.assertEqual(self.texts("#cases .case"), ["gemm breaks"])
        Select(self.find("#run")).select_by_index(0)
        self.find("#search").send_keys("m=11")
        self.assertEqual(self.texts("#shown"), ["1–11 of 11"])

    def test_runs_stand_where_their_times_are(self):
        def pause(day, report):
            report["run"]["started"] = f"2026-03-{(1, 2, 6)[day]:02}T00:00:00Z"

        self.plant({"gemm a": "FFF"}, pause)
        self.open(0)
        bars = self.find("#faults .mark.bad").get_attribute("d").split("M")[1:]
        first, second, third = (float(bar.split()[0]) for bar in bars)
        self.assertAlmostEqual((third - second) / (second - first), 4)
        self.assertFalse(self.find("#times").is_displayed())

    def test_one_report_is_drawn_too(self):
        self.plant({"gemm a": [5]})
        self.open(0)
        self.assertEqual(self.texts("#cases td.figure"), ["5 µs"])

    def test_every_text_of_a_report_stays_text(self):
        def spoil(day, report):
            report["run"]["labels"] = {HOSTILE: HOSTILE}
            report["cases"][0] |= dict.fromkeys(("name", "layer", "backend", "reason", "replay"), HOSTILE)

        self.plant({HOSTILE: ".F"}, spoil)
        self.open(1)
        self.find("#cases .row").click()
        self.assertEqual(self.texts("#cases .replay"), [HOSTILE])
        self.assertIsNone(self.browser.execute_script("return window.injected"))
        self.assertEqual((len(self.texts("script")), self.texts("img")), (2, []))

    def test_the_page_does_not_grow_with_the_cases(self):
        self.plant({f"gemm m={m}": [m + 1] * 20 + ["F" if m % 2 else m + 1] * 10 for m in range(1000)})
        self.open(1)
        self.assertLess(self.browser.execute_script("return document.querySelectorAll('*').length"), 2000)
        self.assertLess((self.folder / "trend.html").stat().st_size, 600_000)
