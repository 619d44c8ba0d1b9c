"""Follows docs/plugins.md from an install."""

import os
import shutil

from plugin_runs import ToolTest


class InstallTest(ToolTest):
    def test_the_example_builds_and_passes_and_a_planted_fault_is_diagnosed(self):
        self.execute("cmake", "--install", os.environ["LAYERCHECK_BUILD"], "--prefix", "staged")
        prefix = (self.folder / "staged").rename(self.folder / "moved prefix")
        tool = prefix / "bin/layercheck"
        shutil.copytree(prefix / "share/layercheck/examples/plugins", self.folder / "mine")
        self.execute("cmake", "-S", "mine", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "build")
        check = "softmax --shape 8x1000,3x21 --plugin build/libmy_softmax.so"
        self.assert_all_pass(self.cases(check, tool=tool), 2)

        source = self.folder / "mine/softmax.c"
        source.write_text(
            source.read_text().replace("i < length; ++i) dst[i] /=", "i < length / 8 * 8; ++i) dst[i] /=")
        )
        self.execute("cmake", "--build", "build", "--clean-first", "--target", "my_softmax")
        whole_vectors, with_tail = self.cases(check, code=1, tool=tool)
        self.assertEqual((whole_vectors["status"], with_tail["status"]), ("passed", "failed"))
        self.assertIn("the last 5 columns (the tail of 21 after blocks of 8)", with_tail["diagnosis"][0])

        self.assertTrue((prefix / "bin/layercheck-import-onnx").resolve().is_file())
        if os.environ["HAS_ONEDNN"] == "1":
            self.assert_all_pass(self.cases("permute --shape 3x4 --order 1x0 --backend onednn", tool=tool), 1)
