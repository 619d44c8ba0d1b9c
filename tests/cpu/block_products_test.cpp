#include <cmath>
#include <cstring>

#include "backends/cpu/cpu_backend.hpp"
#include "core/block_formats.hpp"
#include "datasets/random.hpp"
#include "layers/fully_connected.hpp"
#include "tests/cpu/kernel_run.hpp"

namespace layercheck::cpu_test {
namespace {

/// A fully_connected with block weights, which are random until a test changes them.
struct BlockProduct {
  Problem problem;
  std::vector<Tensor> inputs;

  BlockProduct(Formats formats, int64_t rows, int64_t depth, int64_t outputs, const char* activation = "identity") {
    auto layer = std::make_shared<FullyConnected>();
    layer->shape = {rows, depth};
    layer->out_features = outputs;
    layer->activation = parse_activation(activation);
    problem = make_problem(layer, {.dtype = DType::f32, .formats = std::move(formats)});
    for (const Operand& operand : problem.inputs()) {
      const RandomStream random(1, operand.name);
      if (is_block_scaled(operand.desc.dtype)) {
        inputs.push_back(Tensor::zeros(operand.desc));
        set_weight_bytes([&](int64_t at) { return random.integer(at, 0, 255); });
        continue;
      }
      std::vector<double> values(operand.desc.elements());
      for (int64_t i = 0; i < std::ssize(values); ++i)
        values[i] = static_cast<double>(random.integer(i, -99999, 99999)) * 1e-5;
      inputs.push_back(Tensor::from_raw(operand.desc, values));
    }
  }

  const DTypeTraits& format() const { return traits(problem.input(1).dtype); }

  template <class Change>
  void for_each_block(const Change& change) {
    const std::span<std::byte> bytes = inputs[1].bytes();
    for (int64_t at = 0; at < std::ssize(bytes); at += format().block_bytes) change(&bytes[at], at);
  }

  /// The scales are then made to be about 1.
  template <class ByteAt>
  void set_weight_bytes(const ByteAt& byte_at) {
    for_each_block([&](std::byte* block, int64_t at) {
      for (int i = 0; i < format().block_bytes; ++i) block[i] = static_cast<std::byte>(byte_at(at + i));
      format().codec.tame(block);
      // Taming also takes out -128.
      for (int i = 2; format().dtype == DType::q8_0 && i < format().block_bytes; ++i)
        block[i] = static_cast<std::byte>(byte_at(at + i));
    });
  }

  /// Compares every instruction set with the reference, and three threads with one. `block` is what they must declare.
  void check(int64_t block, const std::map<std::string, std::string>& settings = {}) const {
    const Declarations declared{.int8_activations = {block}};
    const reference::Question question{problem, inputs, false, declared.int8_activations};
    const reference::Answer answer = reference::answers(question).front();
    const reference::Budget budget = answer.budget(question, declared);
    for (const std::string& instruction_set : cpu::instruction_sets()) {
      SCOPED_TRACE(fmt::format("{}, src {}", instruction_set, to_string(problem.input().shape)));
      const auto kernel_for = [&](int threads) {
        return prepare(*cpu::make_backend(instruction_set, {.threads = threads, .settings = settings}), problem,
                       inputs);
      };
      const auto kernel = kernel_for(1);
      EXPECT_EQ(kernel->declarations(), declared);
      const Tensor output = run_once(*kernel, problem, inputs);
      EXPECT_TRUE(is_within(output, answer.values, budget));
      EXPECT_TRUE(same_bits(output, run_once(*kernel_for(3), problem, inputs, Guard::before)));
    }
  }
};

class BlockWeights : public testing::TestWithParam<DType> {
 protected:
  const Formats formats_{{"weights", GetParam()}};
  const int64_t block_ = traits(GetParam()).block_values;
};

TEST_P(BlockWeights, EachTileMatchesTheReference) {
  // int4's last block may be partly used.
  const int64_t depth = 2 * block_ - (is_int4(GetParam()) ? 3 : 0);
  for (const int64_t rows : {1, 7, 14}) BlockProduct(formats_, rows, depth, 37, "relu").check(block_);
  BlockProduct(formats_, 13, 2304, 3, "clip:-9:9").check(block_);  // Several chunks.
}

TEST_P(BlockWeights, NoSumSaturatesOrWraps) {
  constexpr std::array kBytes{0x00, 0xff, 0x80, 0x7f, 0x77, 0x0f, 0xf0};
  constexpr int64_t kRows = 15;
  BlockProduct product(formats_, kRows, block_, std::ssize(kBytes));
  product.set_weight_bytes([&](int64_t at) { return kBytes[at / product.format().block_bytes]; });
  // q6_k's factors of -128 and 127 must meet its extreme codes too.
  product.for_each_block([&](std::byte* block, int64_t) {
    if (GetParam() != DType::q6_k) return;
    for (int i = 0; i < 16; ++i) reinterpret_cast<Q6KLayout*>(block)->factors[i] = i < 12 ? -128 : 127;
  });
  // Rows of one sign, of the other, and of signs that differ between the halves of each word.
  std::vector<double> signs;
  for (int64_t i = 0; i < kRows * block_; ++i) signs.push_back(std::array{1, -1, i % 4 < 2 ? 1 : -1}[i / block_ % 3]);
  product.inputs[0] = Tensor::from_raw(product.problem.input(), signs);
  product.check(block_);
}

TEST_P(BlockWeights, WithoutTheStepTheProductIsInFloats) {
  BlockProduct(formats_, 1, block_, 5).check(0, {{"cpu.int8_activations", "off"}});
  BlockProduct(formats_, 5, block_, 5).check(0, {{"cpu.int8_activations", "off"}});
  BlockProduct({{"weights", GetParam()}, {"src", DType::f8e4m3}}, 2, block_, 5).check(0);

  BlockProduct not_finite(formats_, 1, block_, 2);
  const std::span<std::byte> bytes = not_finite.inputs[1].bytes();
  std::memset(bytes.data(), 0xff, bytes.size() / 2);
  EXPECT_EQ(prepare("generic", 1, not_finite.problem, not_finite.inputs)->declarations(), Declarations{});
}

INSTANTIATE_TEST_SUITE_P(Cpu, BlockWeights,
                         testing::Values(DType::q8_0, DType::q4_0, DType::mxfp4, DType::q4_k, DType::q6_k,
                                         DType::int4_16, DType::int4_32, DType::int4_32_zp, DType::int4_64,
                                         DType::int4_256_zp),
                         [](const testing::TestParamInfo<DType>& info) {
                           std::string name = to_string(info.param);
                           std::ranges::replace(name, ':', '_');
                           return name;
                         });

TEST(BlockProducts, Int4KeepsScalesThatF16CannotHold) {
  for (const int64_t rows : {3, 13}) {
    BlockProduct product({{"weights", DType::int4_32}}, rows, 96, 20);
    product.for_each_block([](std::byte* block, int64_t at) {
      if (at > 0) block[1] |= std::byte{0x0f};
    });
    product.check(32);
  }
}

TEST(BlockProducts, SixteenBitTensorsAreStagedInSeveralSlabs) {
  const Formats formats{{"weights", DType::q4_0}, {"src", DType::f16}, {"dst", DType::bf16}};
  BlockProduct(formats, 5, 64, 300, "gelu").check(32);
}

TEST(BlockProducts, ARowDependsOnNoOtherAndSaysIfItIsNotFinite) {
  constexpr int64_t kDepth = 512;
  constexpr int64_t kOutputs = 9;
  for (const DType format : {DType::q8_0, DType::q4_0, DType::q4_k, DType::q6_k}) {
    BlockProduct many({{"weights", format}}, 13, kDepth, kOutputs);
    std::vector<double> src = many.inputs[0].real_values();
    src[kDepth + 77] = NAN;
    src[2 * kDepth + 300] = -INFINITY;
    std::fill_n(&src[3 * kDepth], kDepth, 0);
    for (int64_t i = 0; i < kDepth; ++i) {
      src[4 * kDepth + i] *= 0x1p-121;  // Steps would be subnormal.
      src[5 * kDepth + i] *= 0x1p100;
    }
    many.inputs[0] = Tensor::from_raw(many.problem.input(), src);
    many.check(traits(format).block_values);

    const BlockProduct one({{"weights", format}}, 1, kDepth, kOutputs);
    for (const std::string& instruction_set : cpu::instruction_sets()) {
      SCOPED_TRACE(instruction_set + " " + to_string(format));
      const Tensor all = run_once(*prepare(instruction_set, 1, many.problem, many.inputs), many.problem, many.inputs);
      const Tensor first = run_once(*prepare(instruction_set, 1, one.problem, one.inputs), one.problem, one.inputs);
      for (int64_t i = 0; i < kOutputs; ++i) {
        EXPECT_EQ(all.raw(i), first.raw(i));
        EXPECT_TRUE(std::isnan(all.raw(kOutputs + i)) && std::isnan(all.raw(2 * kOutputs + i)));
        EXPECT_EQ(all.raw(3 * kOutputs + i), many.inputs[2].raw(i));
      }
    }
  }
}

}  // namespace
}  // namespace layercheck::cpu_test
