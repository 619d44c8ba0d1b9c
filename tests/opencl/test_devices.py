import json

from quirk_runs import SMALL_CASE, QuirkTest

OLD_MALI = {"QUIRK_NAME": "Mali-G710", "QUIRK_RELEASE": "OpenCL 3.0 v1.r38p1"}
NEW_MALI = OLD_MALI | {"QUIRK_RELEASE": "OpenCL 3.0 v1.r44p0"}


def adreno(number):
    return {"QUIRK_NAME": "QUALCOMM Adreno(TM)", "QUIRK_RELEASE": f"OpenCL 3.0 Adreno(TM) {number}"}


class IdentityTest(QuirkTest):
    def device(self, flags="", **quirks):
        return json.loads(self.tool("list devices --backend opencl --json " + flags, **quirks).stdout)[0]

    def comparison(self, before, after):
        self.tool(f"run {SMALL_CASE} --report before.json", **before)
        self.tool(f"run {SMALL_CASE} --report after.json", **after)
        return self.tool("compare before.json after.json").stdout

    def test_a_new_release_builds_its_own_programs(self):
        for quirks, programs in [(OLD_MALI, 1), (OLD_MALI, 1), (NEW_MALI, 2)]:
            self.tool("run " + SMALL_CASE, **quirks)
            self.assertEqual(len(list((self.folder / "cache/layercheck/programs").iterdir())), programs)

    def test_compare_sees_a_new_release_behind_a_bare_version(self):
        self.assertRegex(self.comparison(OLD_MALI, NEW_MALI), "the driver changed from .*r38p1.* to .*r44p0")
        self.assertNotIn("driver changed", self.comparison(OLD_MALI, OLD_MALI))

    def test_compare_tells_models_of_one_name_apart(self):
        text = self.comparison(adreno(640), adreno(730))
        self.assertNotIn("driver changed", text)
        self.assertRegex(text, "(?s)640.*730")

    def test_a_saved_tuning_serves_only_its_own_driver(self):
        self.tool("tune --only transpose", POCL_MEMORY_LIMIT=1, **OLD_MALI)
        path = self.device(**OLD_MALI)["tuning"]
        self.assertTrue(path.endswith("mali-g710.txt"))
        self.assertEqual(self.device(**NEW_MALI)["tuning"], "defaults")
        self.assertIn("tuned with another driver", self.tool("run " + SMALL_CASE, **NEW_MALI).stdout)
        self.assertEqual(self.device(f"--backend-option opencl.tuning={path}", **NEW_MALI)["tuning"], path)

    def test_a_saved_tuning_that_names_no_driver_serves_any(self):
        path = self.folder / "cache/layercheck/tuning/mali-g710.txt"
        path.parent.mkdir(parents=True)
        path.write_text("# layercheck tuning for Mali-G710\nversion 1\ntranspose 1 32\n")
        self.assertEqual(self.device(**NEW_MALI)["tuning"], str(path))


class MissingDeviceTest(QuirkTest):
    def assert_names(self, cause, **environment):
        refusal = self.tool("run " + SMALL_CASE, 3, **environment).stderr
        self.assertRegex(refusal, cause)
        self.assertNotIn("install a driver", refusal)
        for command in ["run softmax --shape 4x16", "list devices"]:
            done = self.tool(command, **environment)
            self.assertRegex(done.stdout + done.stderr, cause)

    def test_a_home_that_cannot_be_written_is_named(self):
        # Permissions would not stop root.
        self.assert_names(
            "cannot write to its cache folder /proc/", HOME="/proc", XDG_CACHE_HOME=None, POCL_CACHE_DIR=None
        )

    def test_a_cache_folder_that_exists_but_cannot_be_written_is_named(self):
        done = self.tool("run " + SMALL_CASE, 1, POCL_CACHE_DIR="/proc/sys")
        self.assertIn("cannot write to its cache folder /proc/sys", done.stdout)

    def test_a_driver_that_does_not_load_is_named(self):
        (self.folder / "gone.icd").write_text("libgone.so.1\n")
        self.assert_names("gone.icd does not load: libgone.so.1", OCL_ICD_VENDORS=self.folder)

    def test_our_own_cache_is_not_needed(self):
        self.assert_all_pass(self.report("run " + SMALL_CASE, XDG_CACHE_HOME="/proc"))
