#include <gmock/gmock.h>

#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

using ::testing::HasSubstr;
using Refusals = std::vector<std::pair<std::string, std::string>>;

void expect_refusal(const Finished& finished, const std::string& input, const std::string& message) {
  EXPECT_EQ(finished.exit_code, 2) << input;
  EXPECT_THAT(finished.err, HasSubstr(message)) << input;
  EXPECT_EQ(finished.out, "") << input;
}

void expect_refused_configs(const Refusals& refusals) {
  const Sandbox sandbox;
  for (const auto& [text, message] : refusals) {
    sandbox.write("c.json", text);
    expect_refusal(sandbox.run("run c.json"), text.substr(0, 200), message);
  }
}

/// Each test stands on line 3, after a good one that must not run.
void expect_refused_tests(Refusals refusals) {
  for (auto& refusal : refusals)
    refusal.first = "{\"tests\": [\n{\"layer\": \"softmax\", \"shape\": [2]},\n{" + refusal.first + "}]}";
  expect_refused_configs(refusals);
}

TEST(BadConfig, SyntaxErrorsNameLineAndCause) {
  expect_refused_configs({
      {"{\n \"tests\": [1,]}", "c.json:2:14: invalid JSON"},
      {"{\"tests\": [1,\n]}", "trailing comma"},
      {"{\"tests\": [],\n \"tests\": []}", R"(c.json:2:2: duplicate key "tests")"},
      {"", "c.json:1:1: invalid JSON"},
      {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
      {R"({"tests": [{"values": [-Infinity]}]})", R"("-inf", in quotes)"},
      {"[]", "a config is an object"},
      {R"({"version": 2, "later": 1})", "version 2 needs a newer layercheck"},
      {R"({"test": []})", R"(did you mean "tests")"},
      {R"({"defaults": {"sed": 1}, "tests": [{"layer": "softmax", "shape": [2]}]})",
       R"(defaults.sed: unknown key "sed"; did you mean "seed")"},
      {std::string(100000, '['), "nested too deeply"},
  });
}

TEST(BadConfig, MisspeltWordsGetASuggestion) {
  expect_refused_tests({
      {R"("layer": "sofmax")", R"(c.json:3:2: tests[1].layer: unknown layer "sofmax"; did you mean "softmax"?)"},
      {R"("layr": "softmax")", R"(did you mean "layer")"},
      {R"("layer": "softmax", "shap": [2])",
       R"(c.json:3:22: tests[1].shap: unknown softmax field "shap"; did you mean "shape"?)"},
      {R"("layer": "softmax", "shape": [2], "dtype": ["f32", "qasym8"])",
       R"(tests[1].dtype[1]: unknown dtype "qasym8"; did you mean "qasymm8"?)"},
      {R"("layer": "softmax", "dataset": "softmax.smal")", R"(did you mean "softmax.small")"},
      {R"("layer": "activation", "shape": [2], "activation": "rellu")", R"(did you mean "relu")"},
      {R"("layer": "softmax", "shape": [2], "inputs": {"scr": "ramp"})", R"(tests[1].inputs.scr: unknown operand)"},
      {R"("layer": "chain", "shape": [2], "steps": [{"layer": "softmax", "from": "inptu"}])",
       R"(steps[0].from: unknown earlier step "inptu"; did you mean "input")"},
  });
}

TEST(BadConfig, ImpossibleValuesNameTheirField) {
  expect_refused_tests({
      {R"("layer": "softmax")", "tests[1]: softmax needs shape"},
      {R"("layer": "softmax", "shape": [2, -1])", "shape: -1 is out of range"},
      {R"("layer": "softmax", "shape": [2], "beta": null)", "beta: expected a number, got null"},
      {R"("layer": "softmax", "shape": [2.5])", "expected a whole number, got 2.5"},
      {R"("layer": "softmax", "shape": [1, 1, 1, 1, 1, 1, 1])", "expected 1 to 6 numbers"},
      {R"("layer": "softmax", "shape": [2, 3], "axis": 2)", "axis: axis 2 is out of range"},
      {R"("layer": "softmax", "shape": [2], "dtype": [])", "an empty list sweeps nothing"},
      {R"("layer": "softmax", "shape": [2], "inputs": {"src": {"values": [1]}})", "needs 2 values, not 1"},
      {R"("layer": "softmax", "shape": [1], "dtype": "u8", "inputs": {"src": {"values": [256]}})",
       "whole numbers from 0 to 255"},
      {R"("layer": "softmax", "shape": [2], "dtype": "s8", "quant": {"src": {"scale": 1, "zero_point": 128}})",
       "quant.src.zero_point"},
      {R"("layer": "softmax", "shape": [2], "inputs": {"src": "absent.npy"})", "absent.npy: cannot read"},
      {R"("layer": "softmax", "shape": [2], "backend": "file")", "needs actual"},
      {R"("layer": "gemm", "m": 1, "n": 1, "k": 1, "dtype": "qs8")", "gemm has no type qs8"},
      {R"("layer": "permute", "shape": [2, 3], "order": [0, 0])", "must name each of the axes"},
      {R"("layer": "concatenate", "shapes": [[2, 3], [3, 4]])", "may differ only along axis 0"},
      {R"("layer": "convolution", "shape": [1, 4, 2, 2], "out_channels": 4, "kernel": 3)", "does not fit"},
      {R"("layer": "convolution", "shape": [1, 4, 9, 9], "out_channels": 4, "kernel": [1, 3, 5])",
       "to sweep, nest the list"},
      {R"("layer": "roi_align", "shape": [1, 1, 4, 4], "boxes": 1, "pooled": 1, "inputs": {"rois": {"values": [0, "nan", 0, 1, 1]}})",
       "not finite"},
      {R"("layer": "roi_align", "shape": [1, 1, 4, 4], "boxes": 1, "pooled": 1, "inputs": {"rois": {"values": [1, 0, 0, 1, 1]}})",
       "batch index 1"},
  });
}

TEST(BadConfig, LimitsAreStated) {
  expect_refused_tests({
      {R"("layer": "softmax", "shape": [2000000000, 2000000000, 2000000000])", "the limit is 1099511627776 elements"},
      {R"("layer": "softmax", "shape": [1e30])", "too large"},
      {R"("layer": "gemm", "m": 80000, "n": 80000, "k": 80000)", "the limit is 64 GiB"},
      {R"("layer": "gemm", "m": "1..1000", "n": "1..1000", "k": "1..1000")", "the limit is 1000000"},
  });
  expect_refusal(Sandbox().shell("truncate -s 5G big.json && layercheck run big.json"), "a large file",
                 "the limit is 64 MiB");
}

TEST(BadUsage, FlagsAreCheckedLikeConfigs) {
  const Sandbox sandbox;
  for (const auto& [arguments, message] : Refusals{
           {"rnu", R"(did you mean "run")"},
           {"run", "name a layer or a config file"},
           {"run sofmax --shape 2", R"(did you mean "softmax")"},
           {"run softmax --shap 2", R"(did you mean "--shape")"},
           {"run softmax --shape 2 --reprot r.json", R"(did you mean "--report")"},
           {"run softmax --shape 2xq", R"(--shape: "q" is not a number)"},
           {"run softmax --shape 2 3", R"(unexpected "3")"},
           {"run softmax --shape", "--shape needs a value"},
           {"run softmax --shape 2 --shape 3", "given twice"},
           {"run softmax --shape 2 --kernel 3", "not a field of softmax"},
           {"run softmax --shape 2 --jobs 0", "--jobs"},
           {"run softmax --shape 2 --shard 0/2", "--shard"},
           {"run softmax --shape 2 --filter '('", "not a regular expression"},
           {"run softmax --shape 2 --report absent/r.json", "absent/r.json: cannot write"},
           {"run softmax --shape 2 --actual ''", "--actual: expected a file's name"},
           {"run softmax --shape 2 --input src=caf\xe9.npy", "is not UTF-8"},
           {"run absent.json", "absent.json: cannot read"},
       }) {
    expect_refusal(sandbox.run(arguments), arguments, message);
  }
}

}  // namespace
}  // namespace layercheck::testing
