// Each way through the CPU's matrix products.

#include "backends/cpu/cpu_backend.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"
#include "tests/cpu/layer_checks.hpp"

namespace layercheck::cpu_test {
namespace {

Problem byte_dot_product(int64_t terms) {
  auto layer = std::make_shared<FullyConnected>();
  layer->shape = {1, terms};
  layer->out_features = 1;
  Problem problem = make_problem(layer, {DType::qasymm8});
  for (Operand& operand : problem.inputs()) operand.desc.quant = {};
  problem.outputs()[0].quant_rule = QuantRule::fixed;
  return problem;
}

TEST(CpuKernels, IntegerSumsAreExactUpToTheStatedLength) {
  constexpr int64_t kLongest = INT32_MAX / (255 * 255);
  const auto backend = cpu::make_backend("generic", {});
  EXPECT_NE(backend->unsupported_reason(byte_dot_product(kLongest + 1)), "");
  Problem problem = byte_dot_product(kLongest);
  ASSERT_EQ(backend->unsupported_reason(problem), "");
  const std::vector<double> full(kLongest, 255);
  // A bias that cancels all but 77 of the sum, then one that carries it past 32 bits.
  for (const auto& [bias, scale, expected] :
       {std::tuple{77.0 - kLongest * 255 * 255, 1.0F, 77}, {INT32_MAX, 0x1p25F, 128}}) {
    problem.outputs()[0].desc.quant = {{scale}, 0};
    const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), full), Tensor::from_raw(problem.input(1), full),
                                     Tensor::from_raw(problem.input(2), std::array{bias})};
    for (const std::string& instruction_set : cpu::instruction_sets()) {
      EXPECT_EQ(run_once(*prepare(instruction_set, 1, problem, inputs), problem, inputs).raw(0), expected);
    }
  }
}

TEST(CpuKernels, ByteGemmsCrossTheirSlabsAndBlocks) {
  for (const Shape& size : {Shape{3, 140, 2100}, Shape{150, 260, 5}, Shape{1950, 5, 3}}) {
    for (const int variant : {0, 1, 2}) {
      SCOPED_TRACE(fmt::format("{}, variant {}", to_string(size), variant));
      auto layer = std::make_shared<Gemm>();
      layer->m = size[0];
      layer->n = size[1];
      layer->k = size[2];
      layer->transpose_a = layer->transpose_b = variant == 1;
      layer->alpha = variant == 1 ? -0.5 : 1;
      layer->beta = variant == 2 ? 0.5 : 0;
      Problem problem = make_problem(layer, {variant == 1 ? DType::qasymm8 : DType::qasymm8_signed});
      check_against_reference(problem, random_inputs(problem, 1));
    }
  }
}

TEST(CpuKernels, EachWayThroughGemmMatchesTheReference) {
  const std::vector<Shape> sizes{{150, 130, 8200},  // Panels are kept, in several slabs.
                                 {150, 3, 17000},   // No panel can be kept.
                                 {20, 1100, 9},     // Sums are staged in several slabs.
                                 {20, 16, 1100},    // `b` is read in place, but for its end.
                                 {11, 2100, 50},    // Thin, in several slabs and bands.
                                 {3, 1024, 70},    {2, 1024, 21}, {1, 125, 30}};
  for (const Shape& size : sizes) {
    for (const DType dtype : {DType::f32, DType::f16}) {
      SCOPED_TRACE(to_string(size));
      auto layer = std::make_shared<Gemm>();
      layer->m = size[0];
      layer->n = size[1];
      layer->k = size[2];
      layer->beta = 0.5;
      Problem problem = make_problem(layer, {dtype});
      check_against_reference(problem, random_inputs(problem, 1));
    }
  }
}

std::shared_ptr<FullyConnected> dense_layer(int64_t rows, int64_t features, int64_t outputs) {
  auto layer = std::make_shared<FullyConnected>();
  layer->shape = {rows, features};
  layer->out_features = outputs;
  return layer;
}

TEST(CpuKernels, FewRowsSpanSeveralPanels) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    for (const int64_t rows : {1, 2, 3, 4, 5, 6, 13, 19})
      check_layer(dense_layer(rows, 1030 + rows, 64 + 32 + 16 + 5), {dtype});
  }
}

// The f32 output leaves only the sum's own budget.
TEST(CpuKernels, SumsOf16BitProductsHoldTheBudgetOfAnF32Accumulator) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    // The ends of bf16 would overflow the sum.
    const char* const ends = dtype == DType::f16 ? "extremes" : "uniform:-1e-19:1e-19";
    for (const char* fill :
         {"random_sign", "uniform:0:1", "constant:0.1", "exact", ends, "specials", "sprinkled:3000"}) {
      for (const int64_t features : {2, 7, 1024, 5001}) {
        SCOPED_TRACE(fmt::format("{} {} {}", to_string(dtype), fill, features));
        Problem problem = make_problem(dense_layer(3, features, 5), {.dtype = dtype, .formats = {{"dst", DType::f32}}});
        problem.operands[0].fill = problem.operands[1].fill = parse_fill(fill);
        check_against_reference(problem, random_inputs(problem, 1));
      }
    }
  }
}

TEST(CpuKernels, ProductsOf16BitsTakeEveryShapeOfTile) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (int64_t rows = 1; rows <= 9; ++rows) {
      for (const int64_t outputs : {3, 8, 10, 16}) check_layer(dense_layer(rows, 12, outputs), {dtype});
    }
    // More rows than are paired at once, and several chunks of several runs.
    check_layer(convolution_layer({1, 6, 21, 19}, 17, {3, 2}), {dtype, Layout::nhwc});
    check_layer(convolution_layer({1, 130, 5, 6}, 5, {3, 3}), {dtype, Layout::nhwc});
    for (const bool transposed : {false, true}) {
      auto layer = std::make_shared<Gemm>();
      layer->m = 147;
      layer->n = 18;
      layer->k = 1031;
      layer->transpose_a = layer->transpose_b = transposed;
      check_layer(layer, {dtype});
    }
  }
}

// The features fill whole words, but a pixel's channels do not.
TEST(CpuKernels, ProductsOf16BitsPadEachPixelOfAnImage) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const int64_t channels : {3, 9, 10, 12}) {
      auto layer = std::make_shared<FullyConnected>();
      layer->shape = {3, channels, 2, 2};
      layer->out_features = 5;
      check_layer(layer, {dtype, Layout::nhwc});
    }
  }
}

}  // namespace
}  // namespace layercheck::cpu_test
