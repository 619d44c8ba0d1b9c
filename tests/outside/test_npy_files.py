import contextlib
import json
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from running import layercheck

VALUES = np.arange(24).reshape(2, 3, 4)

USUAL = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3, 4), }"
SPELLINGS = [
    USUAL.replace("'", '"'),
    USUAL.replace("'", "'''"),
    USUAL.replace(" ", ""),
    USUAL.replace(" ", " \t\r\n ").replace(":", " :"),
    " (" + USUAL + ") # 'descr': '<i4'",
    "{'shape': (2, 3, 4,), 'fortran_order': True, \"descr\": '>f4'}",
    "{u'descr': U'<f4', r'fortran_order': (True), 'sha' \"pe\": (2L, 3L, 4L)}",
    "{# 'shape': (4, 3, 2)\n'descr': '<f4', 'fortran_order': # True\n False, \\\n 'shape': ((+2, 0b1_1, (0x4)))}",
    "{'descr': '<i4', 'shape': (24,), 'fortran_order': True, " + USUAL[1:],
    *(USUAL.replace("<", escape) for escape in (r"\u003e", r"\x3e", r"\76", r"\U0000003E")),
    USUAL.replace("'<f4'", "('>f4', ())"),
]


def real_type_names():
    """Each name that this NumPy has for a real, integer or boolean type, with each byte order that it takes."""
    for name in np.sctypeDict:
        for order in ("", "<", ">", "=", "|") if isinstance(name, str) else ():
            with contextlib.suppress(TypeError):
                if np.dtype(order + name).kind in "fiub":
                    yield order + name


class NpyFiles(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "x.npy"

    def permute(self, *more):
        words = "run permute --shape 2x3x4 --order 2x0x1 --backend cpu --input src=x.npy --dump d --report -"
        return layercheck(*words.split(), *more, cwd=self.folder)

    def test_every_form_that_numpy_writes_gives_the_same_case(self):
        ids = set()
        for dtype in ("<f4", ">f4", "<f8", ">f8", "<f2", ">f2", "u1", "i1", ">i2", "<i4", "<i8"):
            for order, version in (("C", (1, 0)), ("F", (2, 0)), ("F", (3, 0))):
                with self.subTest(dtype=dtype, order=order), self.file.open("wb") as file:
                    np.lib.format.write_array(file, VALUES.astype(dtype, order=order), version)
                    file.flush()
                    ids.add(json.loads(self.permute().stdout)["cases"][0]["id"])
                    np.testing.assert_array_equal(np.load(self.folder / "d/0001/actual.npy"), VALUES.transpose(2, 0, 1))
        self.assertEqual(len(ids), 1)

    def write_with_header(self, path, header, data):
        path.write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data)

    def test_every_header_that_numpy_loads_gives_its_values(self):
        warnings.simplefilter("ignore")
        files = [(header, (VALUES - 5).astype("f4")) for header in SPELLINGS]
        files += [(USUAL.replace("<f4", name), (VALUES - 5).astype(name)) for name in real_type_names()]
        for number, (header, array) in enumerate(files):
            path = self.folder / f"{number}.npy"
            self.write_with_header(path, header, array.tobytes())
            np.save(self.folder / f"{number}-plain.npy", np.load(path).astype("f8", order="C"))

        def ids(suffix):
            """An id holds a digest of the values, and the seed keeps equal ones apart."""
            common = {"layer": "softmax", "shape": [2, 3, 4], "backend": "cpu"}
            tests = [{"seed": number, "inputs": {"src": f"{number}{suffix}.npy"}} for number in range(len(files))]
            (self.folder / "c.json").write_text(json.dumps({"defaults": common, "tests": tests}))
            finished = layercheck("run", "c.json", "--dry-run", cwd=self.folder)
            self.assertEqual(finished.returncode, 0, finished.stderr)
            return dict(zip((header for header, _ in files), finished.stdout.splitlines(), strict=True))

        self.assertEqual(ids(""), ids("-plain"))

    def test_a_damaged_header_is_named(self):
        for header, cause in [
            (USUAL[:-3], 'expected "," or "}" at character 60'),
            (USUAL[:12], "expected a closing quote"),
            (USUAL.replace("False", "1"), "fortran_order must be True or False"),
            (USUAL.replace("shape", "size"), "it has no shape"),
            (USUAL.replace("3", "3.5"), "at character 56"),
            (USUAL.replace("3", "-3"), "whole numbers from 0 up"),
            (USUAL.replace("3", "9" * 30), "a number below"),
            (USUAL.replace("'<f4'", "[('x', '<f4')]"), "records"),
            ("(" * 60000, "at most 32 levels"),
        ]:
            self.write_with_header(self.file, header, bytes(96))
            self.assert_refused(cause)

    def test_dumps_have_the_operands_own_types(self):
        np.save(self.file, VALUES)
        self.permute("--dtype", "f32,f16,bf16,qasymm8,qasymm8_signed")
        dumped = [np.load(self.folder / f"d/000{number}/src.npy") for number in range(1, 6)]
        self.assertEqual([array.dtype.name for array in dumped], ["float32", "float16", "float32", "uint8", "int8"])
        for array in dumped:
            np.testing.assert_array_equal(array, VALUES)

    def assert_refused(self, cause, *more):
        finished = self.permute(*more)
        self.assertEqual(finished.returncode, 2)
        self.assertRegex(finished.stderr, rf"x\.npy.*{cause}")

    def test_unfit_arrays_are_named(self):
        np.save(self.file, VALUES.T)
        self.assert_refused("its shape is 4x3x2, but 2x3x4 is needed")
        np.save(self.file, VALUES.astype(complex))
        self.assert_refused("no real or integer type")
        np.save(self.file, VALUES / 2)
        self.assert_refused("element 1 is 0.5", "--dtype", "qasymm8")
        with self.file.open("wb") as file:
            np.savez(file, VALUES)
        self.assert_refused("archive")

    def test_a_file_cut_anywhere_is_named(self):
        np.save(self.file, VALUES)
        whole = self.file.read_bytes()
        for length in (0, 5, 9, 60, 128, len(whole) - 1):
            self.file.write_bytes(whole[:length])
            self.assert_refused("cut short")
