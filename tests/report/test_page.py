"""The page of `compare` in headless Chromium."""

from browser import BrowserTest
from reports import HOSTILE, steady_timing, with_cases
from selenium.webdriver.support.select import Select


class PageTest(BrowserTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.timed = cls.timed_report()

    def open(self, *reports, status=0):
        names = [self.save(f"{index}.json", report) for index, report in enumerate(reports)]
        self.tool("compare", *names, "--html", "page.html", status=status)
        self.browser.get((self.folder / "page.html").as_uri())

    def test_a_model_shows_its_total_and_gaps(self):
        tests = [{"name": HOSTILE, "layer": "softmax", "shape": [4, size], "occurrences": 3} for size in range(2, 16)]
        model = {"name": HOSTILE, "left_out": [{"operator": "TopK", "reason": HOSTILE}]}
        config = self.save("model.json", {"model": model, "tests": tests})
        self.open(self.report_of("bench", config, "--backend", "cpu", "--max-time", "0", "--min-time", "0"))
        self.assertEqual(self.texts("#totals h2"), [f"Time of {HOSTILE}"])
        self.assertEqual(self.texts("#totals th .badge"), ["partial"])
        self.assertEqual(self.texts("#totals li"), ["cpu: 1 left out (1 TopK).", f"TopK: {HOSTILE}."])
        self.assertEqual(len(self.texts("#totals tr[hidden]")), 2)
        self.find("#totals .panel > button").click()
        self.assertEqual(self.texts("#totals tr[hidden]"), [])

    def test_a_failure_shows_where_it_is_wrong_and_how_to_run_it_again(self):
        report = self.failing_report()
        entry = report["cases"][0]
        self.open(report)
        self.assertEqual(self.texts("#conclusion"), ["0 passed, 1 failed"])
        self.assertEqual(self.texts("#support .bad"), ["0/1"])
        wrong_cells = sum(share > 0 for share in entry["accuracy"]["heat_map"]["cells"])
        self.assertEqual(len(self.texts("#failures .heat-map rect")), wrong_cells)
        self.assertFalse(self.find("#roofline").is_displayed())
        self.find("#failures .case").click()
        self.assertEqual(self.texts("#cases .replay"), [entry["replay"]])

    def test_every_text_of_a_report_stays_text(self):
        keys = ("id", "name", "layer", "backend", "reason", "implementation", "output", "replay")
        report = with_cases(self.timed, [{**dict.fromkeys(keys, HOSTILE), "status": "crashed"}, {"name": "<!--"}])
        report["devices"] = [{"backend": HOSTILE, "name": HOSTILE, "driver": "</script>{{page.css}}"}]
        self.open(report)
        self.find("#cases .row").click()
        self.assertEqual(self.texts("#cases .name"), [HOSTILE, "<!--"])
        self.assertEqual(self.texts("#cases pre"), [HOSTILE])
        self.assertIsNone(self.browser.execute_script("return window.injected"))
        self.assertEqual((len(self.texts("script")), self.texts("img")), (2, []))

    def test_twenty_thousand_cases_can_be_paged_filtered_and_sorted(self):
        def sweep(slowdowns):
            changes = [
                {"id": f"gemm n={n}.", "timing": steady_timing(self.timed, (1 + n) * slowdowns.get(n, 1))}
                for n in range(20_000)
            ]
            return with_cases(self.timed, changes)

        self.open(sweep({}), sweep({777: 2, 19_000: 3}), status=1)
        self.assertLess(self.browser.execute_script("return document.querySelectorAll('*').length"), 10_000)
        for chart in ("speedup", "roofline", "budget"):
            self.assertTrue(self.texts(f"#{chart} circle"), chart)
        self.assertEqual(len(self.texts("#speedup .alarming")), 2)

        self.press("Next")
        self.assertEqual(self.texts("#shown"), ["101–200 of 20,000"])
        self.press("speed-up")
        self.assertEqual(self.texts("#cases .case")[:2], ["gemm n=19000.", "gemm n=777."])
        self.press("median")
        self.press("median")
        self.assertEqual(self.texts("#cases .case")[:2], ["gemm n=19000.", "gemm n=19999."])
        self.find("#search").send_keys("N=1234.")
        self.assertEqual(self.texts("#cases .case"), ["gemm n=1234."])
        Select(self.find("#kind")).select_by_value("slower")
        self.assertEqual(self.texts("#shown"), ["No case matches"])
        self.press("2 regressed")
        self.assertEqual(self.texts("#cases .regressed .case"), ["gemm n=19000.", "gemm n=777."])
