"""Links and devices that fail."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

from boards import HANGS, IS_SLOW, SEGFAULTS, SMALL, WORKS, BoardTest, unruly

SWEEP = ("run", *unruly(IS_SLOW), "--seed", "1..600", "--jobs", "3", "--report", "out.json")


class Link(BoardTest):
    def start_sweep(self, *words):
        sweep = self.start(*SWEEP, *words)
        self.wait_until(lambda: sum(file.read_text().count("\n") for file in self.folder.glob("out.json.*")) > 5)
        return sweep

    def cases(self):
        return json.loads((self.folder / "out.json").read_text())["cases"]

    def assert_nothing_was_lost(self, sweep):
        self.assertIn("reconnecting", self.finish(sweep)[1])
        self.assertEqual([case["status"] for case in self.cases()], ["passed"] * 600)
        self.assertIn(sum("ran again" in str(case.get("warnings")) for case in self.cases()), (1, 2, 3))

    def wait_for_hung_kernel(self, logins=1):
        self.wait_until(lambda: list(self.cache.glob("runs/*/host/**/started.log")) and len(self.logins()) == logins)

    def test_a_crash_or_a_hang_costs_its_case_and_no_login(self):
        cases = self.report("run", *unruly(SEGFAULTS, HANGS, WORKS), "--timeout", "2", "--jobs", "1", code=1)["cases"]
        self.assertEqual([case["status"] for case in cases], ["crashed", "timeout", "passed"])
        self.assertEqual((cases[0]["signal"], cases[0]["output"]), ("SIGSEGV", "about to fall\n"))
        self.assertEqual(len(self.logins()), 1)

    def test_a_reboot_that_empties_the_cache_loses_nothing(self):
        self.set_login("[ ! -e booting ] || exit 255")
        sweep = self.start_sweep()
        (self.scratch / "booting").touch()
        self.power_off()
        shutil.rmtree(self.cache)
        self.wait_until(lambda: len(self.logins()) > 2)
        (self.scratch / "booting").unlink()
        self.assert_nothing_was_lost(sweep)

    def test_a_silent_link_is_no_timeout_of_a_case(self):
        self.set_login(shell='cat | setsid sh -c "$1" | cat')
        sweep = self.start_sweep("--remote-wait", "24", "--timeout", "3")
        for process in self.processes():
            if Path(f"/proc/{process}/comm").read_text() == "cat\n":
                os.kill(process, signal.SIGSTOP)
        self.assert_nothing_was_lost(sweep)

    def test_only_the_case_that_brings_the_device_down_twice_is_blamed(self):
        sweep = self.start("run", *unruly(HANGS, WORKS), "--jobs", "1", "--report", "out.json")
        for logins in (1, 2):
            self.wait_for_hung_kernel(logins)
            for log in self.cache.glob("runs/*/host/**/started.log"):
                log.unlink()
            self.power_off()
        self.finish(sweep, 1)
        self.assertEqual([case["status"] for case in self.cases()], ["crashed", "passed"])
        self.assertIn("bring the device down", self.cases()[0]["reason"])

    def test_a_device_that_stays_away_ends_the_run_which_can_resume(self):
        self.set_login("[ ! -e off ] || { echo 'No route to host' >&2; exit 255; }")
        sweep = self.start_sweep("--remote-wait", "1")
        (self.scratch / "off").touch()
        self.power_off()
        out = self.finish(sweep, 1)[0]
        for part in ("did not come back", "No route to host", "--resume"):
            self.assertIn(part, out)
        (self.scratch / "off").unlink()
        self.execute(*SWEEP, "--resume", code=1)
        self.assertEqual(sorted(case["status"] for case in self.cases()), ["error"] + ["passed"] * 599)

    def test_a_hung_kernel_ends_with_the_host(self):
        for ending in (signal.SIGINT, signal.SIGKILL):
            self.set_login(shell='exec setsid --fork --wait sh -c "$1"')
            sweep = self.start("run", *unruly(HANGS))
            self.wait_for_hung_kernel(1 if ending == signal.SIGINT else 2)
            sweep.send_signal(ending)
            self.finish(sweep, -ending)

    def test_a_hung_kernel_ends_when_the_host_falls_silent(self):
        sweep = self.start("run", *unruly(HANGS), "--remote-wait", "12")
        self.wait_for_hung_kernel()
        sweep.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: not self.processes())
        sweep.kill()
        self.finish(sweep, -signal.SIGKILL)

    def test_a_command_that_gives_no_shell_is_explained(self):
        self.set_login("echo 'Permission denied (publickey)' >&2; exit 255")
        message = self.execute("run", *SMALL, code=3)[1]
        self.assertIn("Permission denied", message)
        self.assertIn("password", message)
        self.set_login("sleep 1000")
        started = time.monotonic()
        self.assertIn("no answer within", self.execute("run", *SMALL, "--remote-wait", "1", code=3)[1])
        self.assertLess(time.monotonic() - started, 30)
        self.remote = " "
        self.assertIn("empty", self.execute("run", *SMALL, code=2)[1])
