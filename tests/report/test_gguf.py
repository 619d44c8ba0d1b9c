"""Small GGUF files from the gguf package, given to `run` as they are."""

import json
import os
import shlex
import sys

import gguf
import numpy
from reports import ToolTest

WIDTH, INNER, WORDS, HEAD = 64, 256, 40, 32
LLAMA_BLOCK = {
    "attn_norm": [WIDTH],
    "attn_q": [WIDTH, WIDTH],
    "attn_k": [HEAD, WIDTH],
    "attn_v": [HEAD, WIDTH],
    "attn_output": [WIDTH, WIDTH],
    "ffn_norm": [WIDTH],
    "ffn_gate": [INNER, WIDTH],
    "ffn_up": [INNER, WIDTH],
    "ffn_down": [WIDTH, INNER],
}


def llama_block_without(*names):
    return {name: shape for name, shape in LLAMA_BLOCK.items() if name not in names}


class GgufTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        os.environ.update(XDG_STATE_HOME=str(cls.folder), LAYERCHECK_PYTHON=sys.executable)

    def write(self, architecture="llama", block=LLAMA_BLOCK, formats=None, keys=None, **options):
        writer = gguf.GGUFWriter(self.folder / "model.gguf", architecture, **options)
        sizes = {"block_count": 2, "embedding_length": WIDTH, "attention.head_count": 2, "attention.head_count_kv": 1}
        for key, value in (sizes | {"attention.layer_norm_rms_epsilon": 1e-6} | (keys or {})).items():
            (writer.add_float32 if isinstance(value, float) else writer.add_uint32)(f"{architecture}.{key}", value)
        writer.add_token_list([f"word{index}" for index in range(WORDS)])
        shapes = {"token_embd": [WORDS, WIDTH], "output_norm": [WIDTH]}
        shapes |= {f"blk.{index}.{name}": shape for index in range(2) for name, shape in block.items()}
        random = numpy.random.default_rng(1)
        self.values = {}
        for name, shape in shapes.items():
            kind = gguf.GGMLQuantizationType[(formats or {}).get(name.split(".", 2)[-1], "F32")]
            if kind.name.endswith("_K"):  # The package only decodes these. Small bytes keep the scales finite.
                data = random.integers(0, 48, gguf.quant_shape_to_byte_shape(shape, kind), dtype="u1")
            else:
                data = gguf.quantize(random.normal(size=shape).astype("f4"), kind)
            self.values[name] = gguf.dequantize(data, kind)
            writer.add_tensor(name if name.endswith(".bias") else f"{name}.weight", data, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def run_model(self, *flags, model="model.gguf", status=0):
        """The report, and each node's params."""
        report = self.report_of("run", model, "--context", "9", "--backend", "cpu", *flags, status=status)
        self.assertEqual(report["summary"]["unsupported"], 0)
        return report, {node: case["params"] for case in report["cases"] for node in case["nodes"]}

    def test_llama_has_both_phases_in_its_own_formats(self):
        self.write(formats={"token_embd": "Q8_0", "attn_q": "Q4_0", "attn_k": "F16", "ffn_down": "Q6_K"})
        for phase, tokens in (("decode", 1), ("prefill", 9)):
            report, nodes = self.run_model("--tag", phase)
            self.assertEqual(sum(case["occurrences"] for case in report["cases"]), 2 * 17 + 3)
            self.assertEqual(report["models"], [{"name": "model.gguf", "left_out": []}])
            formats = [nodes[name]["types"]["weights"] for name in ("blk.1.attn_q", "blk.1.ffn_down", "output")]
            self.assertEqual(formats, ["q4_0", "q6_k", "q8_0"])
            attention, rope = nodes["blk.0.attention"], nodes["blk.0.rope_k"]
            self.assertEqual([attention[key] for key in ("heads", "kv_heads", "queries", "keys")], [2, 1, tokens, 9])
            self.assertEqual((rope["shape"], rope["position"]), ([1, 1, tokens, HEAD], 9 - tokens))
            self.assertTrue(rope["interleaved"])

    def test_real_weights_arrive_and_outlast_the_run(self):
        formats = {"attn_q": "Q4_0", "attn_k": "F16", "attn_v": "BF16", "ffn_up": "MXFP4", "ffn_down": "Q4_K"}
        self.write(formats=formats)
        report, _ = self.run_model("--weights", "--tag", "decode", "--dump", "dump")
        by_name = {case["name"]: case for case in report["cases"]}
        for name in (f"blk.1.{kind}" for kind in formats):
            given = numpy.load(self.folder / by_name[name]["dump"] / "weights.npy")
            numpy.testing.assert_allclose(given, self.values[name], rtol=1e-6, atol=1e-7)
        self.write()
        self.run_model("--weights", "--filter", "gather")
        replayed = self.report_of(*shlex.split(by_name["blk.1.attn_q"]["replay"])[1:])
        self.assertEqual(replayed["cases"][0]["id"], by_name["blk.1.attn_q"]["id"])

    def test_qwen_has_biases_and_norms_for_each_head(self):
        self.write("qwen3", LLAMA_BLOCK | {"attn_q.bias": [WIDTH], "attn_q_norm": [HEAD]}, keys={"rope.freq_base": 1e6})
        _, nodes = self.run_model("--tag", "prefill")
        self.assertEqual((nodes["blk.0.attn_q"]["bias"], nodes["blk.0.attn_k"]["bias"]), (True, False))
        self.assertEqual(nodes["blk.0.attn_q_norm"]["shape"], [18, HEAD])
        self.assertEqual((nodes["blk.0.rope_q"]["interleaved"], nodes["blk.0.rope_q"]["theta"]), (False, 1e6))

    def test_gemma_slides_in_every_other_block_and_caps(self):
        keys = {"attention.sliding_window": 4, "attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0}
        self.write("gemma2", LLAMA_BLOCK | {"post_ffw_norm": [WIDTH]}, keys=keys)
        _, nodes = self.run_model("--tag", "decode")
        self.assertEqual([bool(nodes[f"blk.{index}.attention"]["window"]) for index in (0, 1)], [True, False])
        self.assertEqual(nodes["blk.0.attention"]["softcap"], 50)
        self.assertEqual(nodes["blk.0.ffn_glu"]["activation"], "gelu_tanh")
        self.assertLessEqual({"embedding_scale", "logit_cap", "blk.1.post_ffw_norm"}, set(nodes))

    def test_phi3_has_joined_products_in_a_split_file(self):
        joined = {"attn_qkv": [WIDTH + 2 * HEAD, WIDTH], "ffn_up": [2 * INNER, WIDTH]}
        self.write("phi3", llama_block_without("attn_q", "attn_k", "attn_v", "ffn_gate") | joined, split_max_tensors=8)
        _, nodes = self.run_model("--tag", "decode", model="model-00001-of-00002.gguf")
        self.assertEqual((nodes["blk.1.attn_qkv"]["out_features"], nodes["blk.1.ffn_glu"]["shape"]), (128, [1, INNER]))

    def test_what_the_tool_lacks_is_listed(self):
        experts = {"ffn_gate_inp": [4, WIDTH], "ffn_up_exps": [4, INNER, WIDTH], "novelty": [3]}
        self.write(block=llama_block_without("ffn_gate", "ffn_up", "ffn_down") | experts, formats={"attn_v": "Q5_0"})
        report, _ = self.run_model("--tag", "decode")
        counts = {each["operator"]: each["count"] for each in report["models"][0]["left_out"]}
        self.assertEqual(counts, {"fully_connected in q5_0": 2, "ffn_up_exps": 2, "novelty": 2})
        self.write("unheard")
        shown = self.tool("run", "model.gguf", "--context", "2", "--backend", "cpu").stdout
        self.assertIn("partial", shown.splitlines()[-1])

    def test_a_model_can_be_exported(self):
        self.write(formats={"attn_q": "Q4_0"})
        self.tool("export", "model.gguf", "--context", "3", "--filter", "q4_0", "--to", "work")
        cases = json.loads((self.folder / "work" / "manifest.json").read_text())["cases"]
        sizes = [(self.folder / "work" / case["folder"] / "weights.bin").stat().st_size for case in cases]
        self.assertEqual(sizes, [WIDTH * WIDTH // 32 * 18] * 2)

    def test_bad_files_and_flags_are_named(self):
        self.write(block=LLAMA_BLOCK | {"attn_k": [WIDTH, WIDTH]})
        whole = (self.folder / "model.gguf").read_bytes()
        for content, cause in (
            (whole, "blk.0.attn_k.weight has the shape"),
            (b"", "empty"),
            (b"<html>", "not a GGUF file"),
            (whole[:200], "cut short"),
            (whole[:-100], "cut short"),
            (whole[:8] + b"\xff" * 8 + whole[16:], "damaged"),
        ):
            (self.folder / "model.gguf").write_bytes(content)
            complaint = self.tool("run", "model.gguf", status=2).stderr
            self.assertRegex(complaint, f"model.gguf: .*{cause}")
        self.write()
        self.assertIn("the input", self.tool("run", "model.gguf", "--report", "model.gguf", status=2).stderr)
        complaint = self.tool("run", "model.gguf", "--context", "0", status=2).stderr
        self.assertIn("--context", complaint)
        self.assertNotIn("--python", complaint)
        self.assertIn("the input", self.tool("run", "model.gguf", "-o", "model.gguf", status=2).stderr)
        self.assertIn("needs Python", self.tool("run", "model.gguf", "--python", "./absent", status=2).stderr)
        self.assertEqual(list(self.folder.glob("layercheck/imports/draft-*")), [])
