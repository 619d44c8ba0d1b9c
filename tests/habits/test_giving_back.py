"""What the tool prints of a drawn case of any layer gives that case again."""

import json
import shlex

from tool import ToolTest


class GivingBack(ToolTest):
    def drawn_ids(self, count):
        cases = self.report(f"explore --backend cpu --cases {count} --seed 22")["cases"]
        layers = {layer["name"] for layer in json.loads(self.tool("list layers --json").stdout)}
        self.assertEqual({case["layer"] for case in cases}, layers - {"chain"})
        return [name for name in dict.fromkeys(case["id"] for case in cases) if "#" not in name]

    def test_ids_quantization_and_dumps(self):
        ids = self.drawn_ids(400)
        self.assertGreater(len(ids), 350)
        self.assertEqual(self.ids("run", *ids), ids)
        self.assertEqual(self.ids("run", *" ".join(ids).split()), ids)

        quantized = [name for name in ids if " quant." in name]
        self.assertGreater(len(quantized), 20)
        for name in quantized:
            self.assertEqual(self.ids("run " + shlex.join(name.replace(" quant.", " --quant ").split())), [name])

        first = self.report("run --backend cpu --dump first", *ids)["cases"]
        again = self.report("run --backend cpu --dump again", *(f"{case['dump']}/params.json" for case in first))
        self.assertEqual(len(again["cases"]), len(first))
        for case, other in zip(first, again["cases"], strict=True):
            with self.subTest(case["id"]):
                # The params spell out the quantization that the case left open, and so does the new id.
                self.assertEqual(case["id"].split(" quant.")[0], other["id"].split(" quant.")[0])
                for file in (self.folder / case["dump"]).iterdir():
                    self.assertEqual(file.read_bytes(), (self.folder / other["dump"] / file.name).read_bytes(), file)

    def test_a_dump_gives_back_what_an_id_only_has_a_digest_of(self):
        steps = """--steps '[{"layer":"softmax"}]' --input 'src={"values":[1,2]}'"""
        (case,) = self.report(f"run chain --shape 1x2 {steps} --backend cpu --dump d")["cases"]
        self.assertIn("replay line", self.tool("run", case["id"], code=2).stderr)
        self.assertEqual(self.ids("run", case["dump"]), [case["id"]])

    def test_a_report_is_told_from_a_config(self):
        self.tool("run relu 8 --backend cpu -o r.json")
        self.assertIn("layercheck compare r.json", self.tool("run r.json", code=2).stderr)
