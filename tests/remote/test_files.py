"""What goes to a device, and what comes back."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import numpy
from boards import IS_WRONG, SEGFAULTS, SMALL, SOURCE, TOOL, BoardTest, unruly

needs_opencl = unittest.skipUnless(os.environ["HAS_OPENCL"] == "1", "no OpenCL")
COUNTED = 'tee sent | sh -c "$1"'


class Files(BoardTest):
    def bytes_sent(self):
        return (self.scratch / "sent").stat().st_size

    def test_inputs_go_over_once_and_dumps_come_back(self):
        self.set_login(shell=COUNTED)
        (self.folder / "real/deep").mkdir(parents=True)
        (self.folder / "link").symlink_to("real/deep")
        numpy.save(self.folder / "real/x.npy", numpy.random.default_rng(1).random((100, 1000), "f4"))
        case = ("run", "softmax", "--shape", "100x1000", "--input", "src=link/../x.npy", "--backend", "cpu")
        (here,) = self.report(*case, "--dump", "here", remote=False)["cases"]
        (there,) = self.report(*case, "--dump", "there")["cases"]
        self.assertGreater(self.bytes_sent(), 1_000_000)
        for key in ("id", "status", "params", "accuracy"):
            self.assertEqual(there[key], here[key])
        self.assertIn("--remote", there["replay"])
        dumps = [{f.name: f.read_bytes() for f in (self.folder / each["dump"]).iterdir()} for each in (here, there)]
        self.assertEqual(sorted(dumps[1]), ["actual.npy", "params.json", "reference.npy", "src.npy"])
        self.assertTrue(dumps[0] == dumps[1])
        self.execute(*case)
        self.assertLess(self.bytes_sent(), 20_000)
        self.assertEqual(list((self.cache / "runs").iterdir()), [])

    def test_a_crash_leaves_the_inputs_of_its_dump_and_no_earlier_output(self):
        (self.folder / "dump/0001").mkdir(parents=True)
        (self.folder / "dump/0001/actual.npy").touch()
        self.assertEqual(self.statuses(*unruly(SEGFAULTS), "--dump", "dump", code=1), ["crashed"])
        self.assertTrue((self.folder / "dump/0001/src.npy").exists())
        self.assertFalse((self.folder / "dump/0001/actual.npy").exists())

    def test_an_output_file_is_judged_beside_a_remote_backend(self):
        self.execute("run", *SMALL, "--dump", "dump", remote=False)
        cases = self.report("run", *SMALL, "--actual", "dump/0001/actual.npy")["cases"]
        self.assertEqual({case["backend"]: case["status"] for case in cases}, {"file": "passed", "cpu": "passed"})

    def test_a_plugin_brings_its_libraries(self):
        def compile_library(*words):
            subprocess.run([os.environ["C_COMPILER"], "-shared", "-fPIC", *words], cwd=self.folder, check=True)

        (self.folder / "libs").mkdir()
        (self.folder / "exp.c").write_text("#include <math.h>\nfloat own_exp(float x) { return expf(x); }\n")
        source = (SOURCE / "examples/plugins/softmax.c").read_text()
        self.assertIn("expf(", source)
        (self.folder / "mine.c").write_text("float own_exp(float);\n" + source.replace("expf(", "own_exp("))
        compile_library("exp.c", "-o", "libs/libown.so", "-lm")
        include = f"-I{SOURCE}/backends/plugin/include"
        compile_library(include, "mine.c", "-o", "mine.so", "-Llibs", "-lown", "-lm", f"-Wl,-rpath,{self.folder}/libs")
        self.assertEqual(self.statuses("softmax", "--shape", "3x17", "--plugin", "mine.so"), ["passed"])
        message = self.execute("run", *SMALL[:3], "--plugin", "absent.so", code=2)[1]
        self.assertIn(f"plugin {self.folder}/absent.so", message)
        self.assertNotIn("board's", message)

    def test_a_python_kernel_brings_what_it_imports(self):
        (self.folder / "parts").mkdir()
        (self.folder / "parts/maths.py").write_text("from numpy import exp\n")
        (self.folder / "lib").mkdir()
        for name in ("first", "second", "third", "lib/fourth"):
            (self.folder / f"{name}.py").touch()
        (self.folder / "unrelated.py").write_text("PRIVATE = 1\n")
        (self.folder / "mine.py").write_text(
            "from parts.maths import exp\n"
            "import importlib, os, sys; import first\n"
            "if first: import second\n"
            "importlib.import_module('third')\n"
            "sys.path.append(os.path.join(os.path.dirname(__file__), 'lib'))\n"
            "import fourth\n"
            "def softmax(src, axis):\n"
            "    e = exp(src - src.max(axis, keepdims=True))\n"
            "    return e / e.sum(axis, keepdims=True)\n"
        )
        case = (*SMALL[:3], "--plugin", "mine.py", "--python")
        self.assertEqual(self.statuses(*case, sys.executable), ["passed"])
        self.assertNotIn(b"PRIVATE = 1\n", [file.read_bytes() for file in self.cache.glob("files/*/data")])
        self.assertIn("cannot start python9", self.execute("run", *case, "python9", code=2)[1])

    def test_a_transfer_that_is_cut_leaves_no_file(self):
        self.set_login(shell='dd bs=4096 count=300 status=none | sh -c "$1"')
        self.assertIn("while sending layercheck", self.execute("run", *SMALL, code=3)[1])
        self.assertEqual([file for file in self.cache.rglob("*") if file.is_file()], [])

    def test_a_damaged_cache_is_mended(self):
        self.execute("run", *unruly(1))
        for pattern in ("*/data", "*/libc.so.6"):
            for file in (self.cache / "files").glob(pattern):
                file.chmod(0o700)
                os.truncate(file, 1000)
            self.assertEqual(self.statuses(*unruly(1)), ["passed"])

    def test_two_runs_share_a_new_device(self):
        runs = [self.start("run", *unruly(1), "--seed", "1..50") for _ in range(2)]
        for run in runs:
            self.assertIn("50 passed", run.communicate()[0])

    def test_the_cache_avoids_a_folder_where_nothing_may_run(self):
        self.set_login('mount -t tmpfs -o noexec none "$HOME"; mkdir temporary; export TMPDIR=$PWD/temporary')
        self.assertEqual(self.statuses(*SMALL), ["passed"])
        self.assertTrue(list(self.scratch.glob("temporary/layercheck-remote-*/files/*/layercheck")))

    def test_a_full_disk_is_named(self):
        self.set_login('mount -t tmpfs -o size=1m none "$HOME"')
        self.assertIn("No space left", self.execute("run", *SMALL, code=3)[1])

    def test_the_report_and_the_jobs_follow_the_device(self):
        self.set_login(shell=f"exec taskset -c {min(os.sched_getaffinity(0))} unshare --uts sh -c 'hostname pi; sh'")
        report = self.report("run", *SMALL)
        self.assertEqual((report["host"]["name"], report["host"]["cores"]), ("pi", 1))
        self.assertEqual((report["run"]["jobs"], report["run"]["threads"]), (1, 1))

    def test_the_other_commands(self):
        self.assertIn("cpu:generic", self.execute("list", "devices", "--backend", "cpu:all")[0])
        self.assertIn("timing", self.report("bench", *SMALL, "--min-time", "0", "--max-time", "0.01")["cases"][0])
        self.assertIn("shape=4x1", self.execute("shrink", *unruly(IS_WRONG), "--keep", "shape=4x", code=1)[0])
        self.assertIn("passed", self.execute("explore", "softmax", "--backend", "cpu", "--cases", "20")[0])
        self.assertEqual(len(self.logins()), 4)
        self.execute("run", *SMALL, "--dry-run")
        self.assertEqual(len(self.logins()), 4)

    def test_another_architecture_is_told_how_to_get_a_bundle(self):
        other = "aarch64" if os.uname().machine == "x86_64" else "x86_64"
        self.set_login(f"mkdir bin; echo 'echo {other}' > bin/uname; chmod +x bin/uname; PATH=$PWD/bin:$PATH")
        self.assertIn(f"scripts/make-bundle.sh {other}", self.execute("run", *SMALL, code=2)[1])
        self.assertIn("has no program", self.execute("run", *SMALL, "--remote-bundle", ".", code=2)[1])

    def test_a_config_cannot_name_a_remote(self):
        config = {"version": 1, "tests": [{"layer": "softmax", "shape": [3], "remote": "sh -c"}]}
        (self.folder / "config.json").write_text(json.dumps(config))
        self.assertIn('"remote"', self.execute("run", "config.json", code=2, remote=False)[1])

    def test_a_build_folder_serves_as_a_bundle(self):
        self.assertEqual(self.statuses(*SMALL, "--remote-bundle", Path(TOOL).parent), ["passed"])

    @needs_opencl
    def test_a_lone_kernel_brings_its_headers(self):
        self.home = self.scratch / "home"  # OpenCL's options cannot hold a space.
        self.home.mkdir()
        self.set_login()
        self.folder = self.scratch / "user/plain"
        for name in ("kernels", "include", "shared"):
            (self.folder / name).mkdir(parents=True)
        shutil.copy(SOURCE / "examples/opencl-kernel/softmax.cl", self.folder / "shared/body.h")
        (self.folder / "include/outer.h").write_text('#include "body.h"\n')
        (self.folder / "kernels/softmax.cl").write_text("#include <outer.h>\n")
        (test,) = json.loads((SOURCE / "examples/opencl-kernel/softmax.json").read_text())["tests"]
        options = f"-Iinclude -I {self.folder}/shared"
        test |= {"shape": [3, 17], "beta": 1, "opencl_kernel": test["opencl_kernel"] | {"options": options}}
        (self.folder / "kernels/case.json").write_text(json.dumps({"version": 1, "tests": [test]}))
        (case,) = self.report("run", "kernels/case.json")["cases"]
        self.assertEqual(case["params"]["opencl_kernel"]["options"], options)

    @needs_opencl
    def test_tuning_files_stay_on_the_host(self):
        def device(*words):
            return json.loads(self.execute("list", "devices", "--backend", "opencl", "--json", *words)[0])[0]

        name = "".join(letter if letter.isalnum() else "-" for letter in device()["name"].lower())
        saved = self.folder / "cache/layercheck/tuning" / f"{name}.txt"
        saved.parent.mkdir(parents=True)
        saved.write_text("version 1\n")
        self.assertEqual(device()["tuning"], str(saved))
        shutil.copy(saved, self.folder / "mine.txt")
        self.assertEqual(device("--backend-option", "opencl.tuning=mine.txt")["tuning"], str(self.folder / "mine.txt"))
