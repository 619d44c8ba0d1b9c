"""The plugin is right without a fault, and each fault of faults.json shows on its witness.

A fault's `group` is "a" if the shipped configs once missed it, and "b" if it restates the public report at `url`. Where
a report gives only the symptom, the mechanism is ours. `needs` lists what a witness takes beyond an ordinary case.
"""

import json
import os
import re
from pathlib import Path

from plugin_runs import SOURCE, ToolTest

HERE = Path(__file__).parent
PLUGIN = ("--plugin", os.environ["PLANTED_PLUGIN"])
FAULTS = json.loads((HERE / "faults.json").read_text())
# Witnesses that need any of these are left out.
LACKING = {"gigabytes"}


class FaultsTest(ToolTest):
    def test_the_right_kernels_pass_precommit(self):
        cases = self.cases(f"'{SOURCE}/configs/precommit.json' --backend planted", *PLUGIN, PLANTED_FAULT="")
        passed = {case["layer"] for case in cases if case["status"] == "passed"}
        self.assertLessEqual({fault["layer"] for fault in FAULTS}, passed)

    def test_each_witness_fails_only_with_its_fault(self):
        for fault in FAULTS:
            if LACKING.intersection(fault.get("needs", [])):
                continue
            with self.subTest(fault["name"]):
                flags = f"{fault['layer']} {fault['witness']}"
                self.assert_all_pass(self.cases(flags, *PLUGIN, PLANTED_FAULT=""), 1)
                (case,) = self.cases(flags, *PLUGIN, code=1, PLANTED_FAULT=fault["name"])
                self.assertEqual(case["status"], fault.get("status", "failed"))

    def test_the_list_and_the_plugin_have_the_same_faults(self):
        planted = re.findall(r"^FAULT\((\w+), (\w+),", (HERE / "faults.def").read_text(), re.MULTILINE)
        self.assertCountEqual([(fault["layer"], fault["name"]) for fault in FAULTS], planted)

    def test_an_unknown_fault_is_refused(self):
        self.refusal("softmax --shape 2", *PLUGIN, PLANTED_FAULT="misspelt")
