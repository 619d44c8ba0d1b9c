import json
import os
import shlex
import shutil
import unittest

from plugin_runs import SOURCE, TOOL, ToolTest


def changed(source, old, new):
    assert old in source
    return source.replace(old, new, 1)


def starting_with(statement):
    return changed(RIGHT, "  float largest", f"  {statement}\n  float largest")


RIGHT = (SOURCE / "examples/opencl-kernel/softmax.cl").read_text()
# No barrier parts the two reductions. The last work-item overwrites the maximum, so running them in order hides that.
RACY = changed(RIGHT, "get_local_id(0);\n  barrier(CLK_LOCAL_MEM_FENCE);", "63 - get_local_id(0);")
READS_PAST = changed(RIGHT, "i < length; i += lanes) largest", "i <= length; i += lanes) largest")
LONE = "--cl-file softmax.cl --cl-args src,dst,length,beta,local:256 --cl-global 64,outer --cl-local 64,1"
PLUGIN = "--plugin " + shlex.quote(os.environ["SOFTMAX_PLUGIN"])
RACE = r"^Oclgrind reports: Read-write data race at local memory, in kernel softmax, line \d+ `.*` and line \d+ `.*`$"


@unittest.skipUnless(shutil.which("oclgrind"), "oclgrind is not installed")
class OclgrindTest(ToolTest):
    def softmax(self, source, flags, shape="2x100", code=0, **environment):
        (self.folder / "softmax.cl").write_text(source)
        flags = f"softmax --shape {shape} --jobs 1 --timeout 60 {flags}"
        return self.cases(flags, code=code, SOFTMAX_SOURCE=source, **environment)

    def reason(self, source, flags=LONE, status="failed", **more):
        (case,) = self.softmax(source, flags + " --oclgrind", code=1, **more)
        self.assertEqual(case["status"], status)
        return case["reason"]

    def test_right_kernels_pass(self):
        equal_writes = starting_with("partial[0] = 1;")
        inlined_restrict = "static float first(global const float* restrict p) { return *p; }\n" + changed(
            RIGHT, "fmax(largest, src[i])", "fmax(largest, first(src + i))"
        )
        for form in [LONE, PLUGIN]:
            for source in [RIGHT, equal_writes, inlined_restrict]:
                with self.subTest(form=form, source=source):
                    self.assert_all_pass(self.softmax(source, form + " --oclgrind", "2x100,3x17"), 2)

    def test_faults_that_leave_the_numbers_right_fail_only_under_the_simulator(self):
        overrun = r"^Oclgrind reports: Invalid read of size 4 at global memory, in kernel softmax, line 23 `for .*`$"
        for form in [LONE, PLUGIN]:
            for source, reason in [(RACY, RACE), (READS_PAST, overrun)]:
                with self.subTest(form=form, reason=reason):
                    self.assert_all_pass(self.softmax(source, form), 1)
                    self.assertRegex(self.reason(source, form), reason)

    def test_other_faults_are_named(self):
        for statement, cause in [
            ("if (lane == 0) dst[2 * length] = 0;", "Invalid write of size 4 at global memory"),
            ("if (lane < 3) barrier(CLK_LOCAL_MEM_FENCE);", "divergence detected (barrier)"),
            ("partial[0] = lane;", "Write-write data race at local memory"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.reason(starting_with(statement)))

    def test_the_workspace_has_its_exact_size(self):
        parameters = "beta, local float* partial"
        source = changed(starting_with("spare[1] = 0;"), parameters, parameters + ", global float* spare")
        self.assertIn("Invalid write of size 4", self.reason(source, PLUGIN))

    def test_the_other_memory_checks_stay_on(self):
        source = changed(RIGHT, "/ sum;", "/ sum;\n  if (lane == 0) *(global float*)src = 0;")
        self.assertIn("changed its input src", self.reason(source))

    def test_each_case_gets_its_own_reports_however_many_came_before(self):
        source = changed(RIGHT, "/ sum;", "/ sum;\n  if (length % 2) partial[64 + lane] = 0;")
        flags = LONE + " --oclgrind"
        cases = self.softmax(source, flags, "20x3,2x4,1x5,1x6", code=1, OCLGRIND_MAX_ERRORS="1", OCLGRIND_QUICK="1")
        self.assertEqual([case["status"] for case in cases], ["failed", "passed", "failed", "passed"])

    def test_a_report_outlives_its_worker(self):
        source = starting_with("for (partial[64] = 0; *(volatile global const float*)src != 12345;) {}")
        (self.folder / "softmax.cl").write_text(source)
        (case,) = self.cases(f"softmax --shape 1x9 {LONE} --oclgrind --timeout 5", code=1)
        self.assertEqual(case["status"], "timeout")
        self.assertIn("Invalid write of size 4 at local memory", case["reason"])

    def test_a_kernel_that_the_simulator_cannot_run_is_an_error(self):
        halves = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + starting_with("beta = (half)beta * (half)beta;")
        intrinsic = starting_with("beta *= __builtin_popcount(length) / 3;")
        for form in [LONE, PLUGIN]:
            for source, cause in [(halves, "Unsupported float size"), (intrinsic, "llvm.ctpop")]:
                with self.subTest(form=form, cause=cause):
                    self.assertRegex(self.reason(source, form, "error"), "^Oclgrind cannot run .*" + cause)

    def test_replay_and_shrink_keep_the_flag(self):
        (case,) = self.softmax(RACY, LONE + " --oclgrind", code=1)
        self.assertIn("data race", self.execute(TOOL, *shlex.split(case["replay"])[1:], code=1).stdout)
        shrunk = self.execute(TOOL, *shlex.split(f"shrink softmax --shape 2x9 {LONE} --oclgrind"), code=1).stdout
        self.assertRegex(shrunk, r"(?s)smallest failing case.*shape=1x1 .*data race.*replay: .* --oclgrind")

    def test_a_host_backend_runs_only_if_named_and_with_a_warning(self):
        self.assertEqual([case["backend"] for case in self.cases("softmax --shape 9 --oclgrind")], ["opencl"])
        done = self.execute(TOOL, *"run softmax --shape 9 --oclgrind --backend cpu,opencl".split())
        self.assertIn("2 passed", done.stdout)
        self.assertEqual(done.stderr, "warning: cpu is no OpenCL backend, so Oclgrind does not check it\n")

    def test_runs_with_and_without_the_flag_do_not_mix(self):
        run = [TOOL, *"run softmax --shape 8,9 --backend cpu".split()]
        self.execute(*run, "--shard=1/2", "--report=1.json", "--oclgrind")
        self.execute(*run, "--shard=2/2", "--report=2.json")
        self.assertIs(json.loads((self.folder / "1.json").read_text())["run"]["oclgrind"], True)
        self.execute(*run, "--shard=1/2", "--report=1.json", "--oclgrind", "--resume")
        for flags in ["--shard=1/2 --report=1.json", "--shard=2/2 --report=2.json --oclgrind"]:
            self.assertIn("--oclgrind", self.execute(*run, *flags.split(), "--resume", code=2).stderr)
        self.assertIn("run.oclgrind", self.execute(TOOL, "merge", "1.json", "2.json", "--report=3.json", code=2).stderr)

    def test_it_is_refused_without_the_simulator_and_for_timing(self):
        flags = "softmax --shape 9 --oclgrind".split()
        for command in ["run", "shrink"]:
            self.assertIn("no oclgrind", self.execute(TOOL, command, *flags, code=3, PATH=str(self.folder)).stderr)
        self.assertIn("times mean nothing", self.execute(TOOL, "bench", *flags, code=2).stderr)
