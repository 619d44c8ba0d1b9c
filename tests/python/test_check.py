import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import layercheck
import numpy
from plugin_runs import TOOL

os.environ["PATH"] = f"{Path(TOOL).parent}:{os.environ['PATH']}"
TAIL = 1


def softmax(src, axis):
    e = numpy.exp(src - src.max(axis, keepdims=True))
    e /= e.sum(axis, keepdims=True)
    e[..., 16:] *= TAIL
    return e


class CheckTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = folder.name

    def test_a_right_function_passes_a_sweep(self):
        results = layercheck.check(softmax, shape=[(2, 21), (3, 4)], axis=[0, 1], flags=["--jobs", "1"])
        self.assertEqual([result["status"] for result in results], ["passed"] * 4)
        self.assertEqual(os.listdir(tempfile.tempdir), [])

    def test_a_wrong_one_fails_with_the_diagnosis(self):
        with mock.patch.dict(globals(), TAIL=0), self.assertRaisesRegex(AssertionError, "diagnosis: .*last 5 columns"):
            layercheck.check(softmax, shape=(4, 21))

    def test_a_closure_takes_its_values_along(self):
        def scaled(factor):
            return lambda a, b: a @ b * numpy.float32(factor)

        self.assertEqual(len(layercheck.check(scaled(1), "gemm", m=3, n=4, k=5)), 1)
        with self.assertRaises(layercheck.CheckFailed):
            layercheck.check(scaled(1.001), "gemm", m=3, n=4, k=5)

    def test_a_case_that_did_not_run_is_no_pass(self):
        with self.assertRaisesRegex(layercheck.CheckFailed, "the field log"):
            layercheck.check(softmax, shape=(2, 3), log=[False, True])
        with self.assertRaisesRegex(layercheck.CheckFailed, "no case ran on the function"):
            layercheck.check(softmax, shape=(2, 3), flags=["--backend", "cpu"])
        with self.assertRaisesRegex(ValueError, "shap"):
            layercheck.check(softmax, shap=(2, 3))
