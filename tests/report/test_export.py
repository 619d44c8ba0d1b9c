"""Sweeps that go out as files, through the example device, and back."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
from reports import ToolTest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "file-device"
NORM = ["rms_norm", "--shape", "2x3x4x5", "--residual", "--layout", "nhwc", "--tensor-padding", "1"]


class ExportTest(ToolTest):
    def setUp(self):
        self.work = self.folder / "work"
        shutil.rmtree(self.work, ignore_errors=True)

    def export(self, *words, computes=True):
        self.tool("export", *words, "--to", "work")
        if computes:
            subprocess.run([sys.executable, EXAMPLE / "device.py", self.work], check=True)
        return [self.work / case["folder"] for case in json.loads((self.work / "manifest.json").read_text())["cases"]]

    def judge(self, *words, status=0):
        return self.report_of("run", *words, "--actual", "work", status=status)["cases"]

    def test_the_example_sweep_comes_back_with_its_times(self):
        config = str(EXAMPLE / "cases.json")
        self.assertEqual(len(self.export(config)), 500)
        report = self.report_of("run", config, "--actual", "work")
        self.assertEqual(report["summary"]["passed"], 500)
        self.assertEqual(report["devices"][0]["name"], "NumPy")
        self.assertEqual({case["timing"]["samples"] for case in report["cases"]}, {5})
        self.assertIn("Slowest cases", self.tool("compare", self.save("device.json", report)).stdout)

    def test_an_export_alone_holds_no_answer(self):
        (folder,) = self.export(*NORM, computes=False)
        inputs = {f"{name}.{kind}" for name in ("src", "residual", "scale") for kind in ("npy", "bin")}
        self.assertEqual({file.name for file in folder.iterdir()}, inputs | {"case.json", "params.json"})
        self.assertIn("neither dst.npy nor dst.bin", self.judge(*NORM, status=1)[0]["reason"])

    def test_each_bad_output_costs_its_own_case(self):
        sweep = [*NORM, "--seed", "1..9"]
        folders = self.export(*sweep)
        (folders[0] / "dst.bin").unlink()
        (folders[1] / "sum.bin").unlink()
        (folders[2] / "dst.bin").write_bytes((folders[2] / "dst.bin").read_bytes()[:-4])
        numpy.save(folders[3] / "dst.npy", numpy.zeros((2, 4, 5, 3)))
        numpy.save(folders[4] / "dst.npy", numpy.zeros((2, 3, 4, 5)))
        shutil.copy(folders[5] / "src.bin", folders[5] / "sum.bin")
        (folders[6] / "result.json").write_text('{"time_us": -1}')
        shutil.rmtree(folders[7])
        cases = self.judge(*sweep, status=1)
        causes = ["neither dst", "neither sum", "bytes", "shape", "different", "of sum", "time_us", "not exported"]
        for case, cause in zip(cases, causes, strict=False):
            self.assertIn(cause, case["reason"])
        self.assertEqual([case["status"] == "passed" for case in cases], [False] * 8 + [True])
        self.assertNotIn("timing", cases[5])
        self.assertIn("of sum", self.tool(*shlex.split(cases[5]["replay"])[1:], status=1).stdout)

    def test_outputs_of_an_earlier_export_or_another_seed_are_not_judged(self):
        self.export(*NORM)
        self.assertEqual(self.judge(*NORM, "--tolerance", "1e-3:0")[0]["status"], "passed")
        self.assertIn("changed", self.judge(*NORM, "--seed", "2", status=1)[0]["reason"])
        self.export(*NORM, "--seed", "2", computes=False)
        self.assertIn("earlier export", self.judge(*NORM, status=1)[0]["reason"])
        self.export(*NORM, computes=False)
        self.assertIn("neither", self.judge(*NORM, status=1)[0]["reason"])

    def test_data_that_differs_from_the_exported_is_named(self):
        (folder,) = self.export(*NORM)
        self.save(folder / "case.json", {"data_digest": "0"})
        self.assertIn("other data or scales", self.judge(*NORM, status=1)[0]["reason"])

    def test_backends_share_a_folder_and_layouts_do_not(self):
        test = {"layer": "softmax", "shape": [1, 2, 3, 4], "layout": ["nchw", "nhwc"]}
        config = self.save("two.json", {"tests": [test | {"backend": "cpu"}, test | {"backend": "absent"}]})
        self.assertEqual(len(self.export(config)), 2)
        self.assertEqual([(case["backend"], case["status"]) for case in self.judge(config)], [("file", "passed")] * 2)

    def test_a_device_declares_its_roundings_or_declines(self):
        product = ["gemm", "--m", "16", "--n", "16", "--k", "256", "--dtype", "f16"]
        (folder,) = self.export(*product)
        self.assertEqual(self.judge(*product, status=3)[0]["reason"], "no gemm")
        self.judge(*product, "--require-support", status=1)
        a, b = (numpy.load(folder / f"{name}.npy") for name in "ab")
        numpy.save(folder / "dst.npy", sum(numpy.outer(column, row) for column, row in zip(a.T, b, strict=True)))
        (folder / "result.json").unlink()
        self.judge(*product, status=1)
        self.save(folder / "result.json", {"declares": ["f16_accumulator"], "implementation": "mac16"})
        self.assertEqual(self.judge(*product)[0]["implementation"], "mac16")

    def test_the_description_is_enough_for_a_quantized_layer(self):
        product = ["fully_connected", "--shape", "3x40", "--out-features", "7", "--dtype", "int8"]
        product += ["--quant", "weights=symmetric:per_channel"]
        (folder,) = self.export(*product, computes=False)
        case = json.loads((folder / "case.json").read_text())
        src, weights, bias = (
            (numpy.load(folder / each["npy"]).T.astype("f8") - each["zero_point"]) * each["scales"]
            for each in case["inputs"]
        )
        (dst,) = case["outputs"]
        raw = numpy.rint((src.T @ weights + bias) / dst["scales"]) + dst["zero_point"]
        raw.clip(-128, 127).astype("i1").tofile(folder / dst["bin"])
        self.assertEqual(self.judge(*product)[0]["status"], "passed")

    def test_a_chain_is_judged_step_by_step(self):
        steps = [{"layer": "activation", "activation": name, "name": name} for name in ("relu", "square")]
        chain = ["chain", "--shape", "2x9", "--steps", json.dumps(steps)]
        (folder,) = self.export(*chain, computes=False)
        first, second = (step["operands"] for step in json.loads((folder / "case.json").read_text())["steps"])
        src = numpy.load(folder / f"{first['src']}.npy")
        for between, status in ((src.clip(0), 0), (abs(src), 1)):
            numpy.save(folder / f"{first['dst']}.npy", between)
            numpy.save(folder / f"{second['dst']}.npy", between**2)
            (case,) = self.judge(*chain, status=status)
        self.assertIn("relu", case["reason"])

    def test_a_further_output_lies_beside_a_lone_file(self):
        (folder,) = self.export(*NORM)
        shutil.copy(folder / "dst.bin", self.folder / "out.bin")
        self.assertIn("sum was not judged", self.tool("run", *NORM, "--actual", "out.bin").stdout)
        shutil.copy(folder / "dst.bin", self.folder / "out.sum.bin")
        self.assertIn("of sum", self.tool("run", *NORM, "--actual", "out.bin", status=1).stdout)

    def test_a_foreign_manifest_is_kept(self):
        self.work.mkdir()
        (self.work / "manifest.json").write_text("mine")
        self.assertIn("did not write", self.tool("export", *NORM, "--to", "work", status=2).stderr)
        self.assertEqual((self.work / "manifest.json").read_text(), "mine")
