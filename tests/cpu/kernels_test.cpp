#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/host/host_buffer.hpp"
#include "layers/activation.hpp"
#include "layers/attention.hpp"
#include "layers/convolution.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"
#include "layers/network.hpp"
#include "layers/norms.hpp"
#include "layers/permute.hpp"
#include "layers/pooling.hpp"
#include "layers/reduce.hpp"
#include "layers/resize.hpp"
#include "layers/roi_align.hpp"
#include "reference/reference.hpp"
#include "tests/cpu/kernel_run.hpp"
#include "tests/cpu/random_problems.hpp"

namespace layercheck::cpu_test {
namespace {

/// Compares every instruction set with the reference, and three threads with one.
void check_against_reference(Problem& problem, const std::vector<Tensor>& inputs) {
  const reference::Question question{problem, inputs};
  const std::vector<reference::Answer> answers = reference::answers(question);
  calibrate_output(problem, answers.front().values);
  std::map<std::pair<Words, std::size_t>, reference::Budget> budgets;
  for (const std::string& instruction_set : cpu::instruction_sets()) {
    const auto kernel = prepare(instruction_set, 1, problem, inputs);
    const auto threaded_kernel = prepare(instruction_set, 3, problem, inputs);
    const KernelRun alone(*kernel, problem, inputs);
    const KernelRun threaded(*threaded_kernel, problem, inputs, Guard::before);
    alone.run();
    threaded.run();
    for (const reference::Answer& answer : answers) {
      SCOPED_TRACE(kernel->implementation() + " " + problem.outputs()[answer.output].name);
      reference::Budget& budget = budgets[{kernel->declarations().words(), answer.output}];
      if (budget.empty()) budget = answer.budget(question, kernel->declarations());
      const Tensor output = alone.output(answer.output);
      EXPECT_TRUE(is_within(output, answer.values, budget));
      EXPECT_TRUE(same_bits(output, threaded.output(answer.output)));
    }
  }
}

class EveryCpuLayer : public testing::TestWithParam<int> {};

TEST_P(EveryCpuLayer, MatchesTheReferenceOnRandomProblems) {
  const LayerInfo& kind = *all_layers()[GetParam()];
  const uint64_t count = kind.name == "convolution" ? 200 : 60;
  const auto backend = cpu::make_backend(cpu::instruction_sets().front(), {});
  for (uint64_t seed = first_seed(); seed < first_seed() + count; ++seed) {
    const Setting setting = sometimes_mixed(random_setting(kind, seed), *backend, seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, describe(setting)));
    Problem problem = setting.problem();
    check_against_reference(problem, random_inputs(problem, seed));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryCpuLayer, testing::Range(0, static_cast<int>(all_layers().size())),
                         [](const testing::TestParamInfo<int>& info) {
                           return std::string(all_layers()[info.param]->name);
                         });

/// The same problem with another batch size.
Problem with_batch(Setting setting, const Problem& original, int64_t batch) {
  Shape shape = original.input().shape;
  shape[0] = batch;
  setting.layer = setting.layer->clone();
  set_input_shapes(*setting.layer, {shape});
  Problem problem = setting.problem();
  for (std::size_t i = 0; i < problem.input_count(); ++i) problem.operands[i].desc.quant = original.input(i).quant;
  return problem;
}

TEST(CpuKernels, ReconfigureKeepsTheWeightsAndNeedsNoMoreWorkspaceForLess) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Setting setting = random_setting(seed % 2 == 0 ? Convolution::description() : FullyConnected::description(), seed);
    setting.dtype = is_float(setting.dtype) ? setting.dtype : DType::f16;
    SCOPED_TRACE(describe(setting));
    Problem first = setting.problem();
    if (first.input().rank() == 1) continue;
    const auto kernel = prepare(cpu::instruction_sets().front(), 2, first, random_inputs(first, seed));
    int64_t workspace = INT64_MAX;
    for (const int64_t batch : {5, 4, 1}) {
      const Problem problem = with_batch(setting, first, batch);
      ASSERT_TRUE(kernel->reconfigure(problem));
      EXPECT_LE(kernel->workspace_bytes(), workspace);
      workspace = kernel->workspace_bytes();
      Problem copy = problem;
      const std::vector<Tensor> inputs = random_inputs(copy, seed);
      const reference::Question question{problem, inputs};
      const reference::Answer answer = reference::answers(question).front();
      EXPECT_TRUE(is_within(run_once(*kernel, problem, inputs), answer.values,
                            answer.budget(question, kernel->declarations())));
    }
  }
}

TEST(CpuKernels, SeveralThreadsMayRunOneKernel) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Problem problem = random_setting(Convolution::description(), seed).problem();
    const std::vector<Tensor> inputs = random_inputs(problem, seed);
    const auto kernel = prepare(cpu::instruction_sets().front(), 2, problem, inputs);
    const KernelRun first(*kernel, problem, inputs);
    const KernelRun second(*kernel, problem, inputs);
    std::thread other([&] { second.run(); });
    first.run();
    other.join();
    const Tensor alone = run_once(*kernel, problem, inputs);
    EXPECT_TRUE(same_bits(first.output(), alone) && same_bits(second.output(), alone));
  }
}

TEST(CpuKernels, ActivationsHoldForEvery16BitInput) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const char* name : {"identity", "relu", "clip:0:6", "leaky_relu:0.1", "elu:1", "sigmoid", "tanh", "softplus",
                             "swish", "hard_swish", "gelu", "abs", "square", "sqrt", "linear:3:-1"}) {
      SCOPED_TRACE(name);
      auto layer = std::make_shared<Activation>();
      layer->shape = {65536};
      layer->activation = parse_activation(name);
      Problem problem = make_problem(layer, {dtype});
      problem.operands[0].fill = {FillKind::all_values};
      check_against_reference(problem, random_inputs(problem, 1));
    }
  }
}

TEST(CpuKernels, FittedActivationsHoldAcrossTheirPiecesInF32) {
  std::vector<double> values{0, INFINITY, -INFINITY, NAN};
  for (int step = -24000; step <= 24000; ++step) values.push_back(step / 2048.0);
  for (int exponent = -120; exponent <= 120; ++exponent)
    values.push_back(std::ldexp(exponent % 2 == 0 ? 1.3 : -1.3, exponent));
  for (const char* name : {"tanh", "tanh:-2:0.7", "gelu"}) {
    SCOPED_TRACE(name);
    auto layer = std::make_shared<Activation>();
    layer->shape = {std::ssize(values)};
    layer->activation = parse_activation(name);
    Problem problem = make_problem(layer, {DType::f32});
    check_against_reference(problem, {Tensor::from_raw(problem.input(), values)});
  }
}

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

TEST(CpuKernels, ByteConvolutionsTakeEachWayToTheirOutput) {
  uint64_t seed = 0;
  for (const Layout layout : {Layout::nhwc, Layout::nchw}) {
    for (const char* name : {"identity", "relu", "clip:-0.3:0.4", "clip:1e9:2e9", "hard_swish"}) {
      SCOPED_TRACE(name);
      auto layer = std::make_shared<Convolution>();
      layer->shape = {1, 5, 15, 17};
      layer->out_channels = 261;
      layer->kernel = {1, 1};
      layer->activation = parse_activation(name);
      Problem problem = make_problem(layer, {++seed % 2 == 0 ? DType::qasymm8 : DType::qasymm8_signed, layout});
      check_against_reference(problem, random_inputs(problem, seed));
    }
  }
}

TEST(CpuKernels, TranspositionsOfEveryKindMatchTheReference) {
  for (const DType dtype : {DType::f32, DType::f16, DType::qasymm8}) {
    for (const Shape& shape : {Shape{2100, 150}, Shape{17, 33}, Shape{9, 70}, {2, 333}, {3, 333}, {4, 333}}) {
      for (const Shape& oriented : {shape, Shape{shape[1], shape[0]}}) {
        auto layer = std::make_shared<Permute>();
        layer->shape = oriented;
        layer->order = {1, 0};
        Problem problem = make_problem(layer, {dtype});
        check_against_reference(problem, random_inputs(problem, 1));
      }
    }
  }
}

TEST(CpuKernels, EachWayThroughGemmMatchesTheReference) {
  const std::vector<Shape> sizes{{150, 130, 8200},  // Panels are kept, in several slabs.
                                 {150, 3, 17000},   // No panel can be kept.
                                 {20, 1100, 9},     // Sums are staged in several slabs.
                                 {20, 16, 1100},    // `b` is read in place, but for its end.
                                 {11, 2100, 50},    // Thin, in several slabs and bands.
                                 {3, 1024, 70},    {2, 1024, 21}};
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

void check_layer(std::shared_ptr<const Layer> layer, const Storage& storage, const std::string& path = "") {
  Problem problem = make_problem(std::move(layer), storage);
  const std::vector<Tensor> inputs = random_inputs(problem, 1);
  EXPECT_TRUE(prepare("generic", 1, problem, inputs)->implementation().starts_with(path)) << path;
  check_against_reference(problem, inputs);
}

std::shared_ptr<FullyConnected> dense_layer(int64_t rows, int64_t features, int64_t outputs) {
  auto layer = std::make_shared<FullyConnected>();
  layer->shape = {rows, features};
  layer->out_features = outputs;
  return layer;
}

std::shared_ptr<Convolution> convolution_layer(const Shape& shape, int64_t outputs, const Pair& kernel) {
  auto layer = std::make_shared<Convolution>();
  layer->shape = shape;
  layer->out_channels = outputs;
  layer->kernel = kernel;
  layer->algorithm = Algorithm::gemm;
  return layer;
}

TEST(CpuKernels, FewRowsSpanSeveralPanels) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    for (int64_t rows = 1; rows <= 4; ++rows) check_layer(dense_layer(rows, 1030 + rows, 64 + 32 + 16 + 5), {dtype});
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

TEST(CpuKernels, PointwiseConvolutionsOfPlanesMatchTheReference) {
  for (const auto& [channels, outputs, activation] :
       {std::tuple{5, 150, "identity"}, {600, 7, "relu"}, {130, 13, "swish"}}) {
    auto layer = convolution_layer({2, channels, 13, channels == 130 ? 41 : 11}, outputs, {1, 1});
    layer->activation = parse_activation(activation);
    check_layer(layer, {DType::f32}, "convolution/gemm_planar");
  }
}

TEST(CpuKernels, DilatedConvolutionsSkipTheirPaddingInZones) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::qasymm8}) {
    for (const int64_t dilation : {5, 9, 20}) {
      auto layer = convolution_layer({2, 8, 15, 17}, 6, {3, 3});
      layer->dilation = {dilation, dilation};
      layer->pad = {dilation, dilation, dilation, dilation - 1};
      layer->stride = {dilation == 9 ? 2 : 1, 1};
      layer->groups = dilation == 20 ? 2 : 1;
      check_layer(layer, {dtype, Layout::nhwc}, "convolution/gemm_zones");
      check_layer(layer, {dtype, Layout::nchw, {1, 2, 0, 1}}, "convolution/gemm_zones");
    }
  }
}

TEST(CpuKernels, DepthwiseRowsOfEveryWidthMatchTheReference) {
  for (const int64_t stride : {1, 2}) {
    for (const int64_t width : {1, 2, 3, 4, 5, 6, 7, 11}) {
      const int64_t channels = width == 3 ? 128 : 11;  // Pixels 512 bytes apart get groups of their own.
      auto layer = convolution_layer({1, channels, 5, 47}, channels, {2, width});
      layer->groups = channels;
      layer->stride = {stride, stride};
      layer->pad = {1, width / 2, 0, width / 2};
      check_layer(layer, {DType::f32, Layout::nhwc}, "convolution/depthwise");
    }
  }
}

TEST(CpuKernels, GroupsOfFourRunWithVectorsAcrossThem) {
  for (const DType dtype : {DType::f32, DType::f16, DType::qasymm8}) {
    for (const int64_t stride : {1, 2}) {
      auto layer = convolution_layer({2, 44, 6, 35}, 44, {3, 3});
      layer->groups = 11;
      layer->stride = {stride, stride};
      layer->pad = {1, 1, 1, 1};
      for (const Layout layout : {Layout::nhwc, Layout::nchw})
        check_layer(layer, {dtype, layout}, "convolution/depthwise");
    }
  }
}

TEST(CpuKernels, LargePaddedImagesAreReadInPlaceButForTheirBorder) {
  for (const Sides& pad : {Sides{1, 1, 1, 1}, {0, 4, 3, 0}}) {
    for (const DType dtype : {DType::f32, DType::qasymm8_signed}) {
      auto layer = convolution_layer({2, 64, 75, 101}, 21, {3, 3});
      layer->stride = {3, 4};
      layer->pad = pad;
      check_layer(layer, {dtype, Layout::nhwc});
    }
  }
}

// The last window inside the image ends with the image's buffer, and a row of them on the padding follows it.
TEST(CpuKernels, ByteConvolutionsStayInTheirImageWhereverTheWorkspaceLies) {
  auto layer = convolution_layer({1, 40, 48, 48}, 5, {3, 3});
  layer->stride = {3, 3};
  layer->pad = {0, 0, 3, 0};
  Problem problem = make_problem(layer, {DType::qasymm8, Layout::nhwc});
  const std::vector<Tensor> inputs = random_inputs(problem, 1);
  for (const std::string& instruction_set : cpu::instruction_sets()) {
    const auto kernel = prepare(instruction_set, 1, problem, inputs);
    const int64_t bytes = std::max(kernel->workspace_bytes(), problem.input().storage_bytes());
    const std::array buffers{allocate_host_buffer(bytes, Guard::after, "first"),
                             allocate_host_buffer(bytes, Guard::after, "second")};
    Problem at_end = problem;
    at_end.operands[0].desc.own_offset = bytes - problem.input().storage_bytes();
    ASSERT_TRUE(kernel->reconfigure(at_end));
    std::vector<Tensor> results;
    for (const int image : {0, 1}) {
      const auto dst = allocate_host_buffer(problem.output().storage_bytes(), Guard::after, "dst");
      std::memset(buffers[image]->handle(), 77, bytes);
      Arguments arguments(at_end);
      arguments.operands.front() = buffers[image].get();
      arguments.operands.back() = dst.get();
      arguments.workspace = buffers[1 - image].get();
      kernel->run(arguments);
      dst->read(results.emplace_back(Tensor::zeros(problem.output())).bytes());
    }
    EXPECT_TRUE(same_bits(results[0], results[1])) << instruction_set;
  }
}

TEST(CpuKernels, WinogradsLastSlabOfOutputsMayBeAnyWidth) {
  for (int64_t outputs = 65; outputs < 128; outputs += 4) {
    auto layer = std::make_shared<Convolution>();
    layer->shape = {1, 5, 6, 6};
    layer->out_channels = outputs;
    layer->kernel = {3, 3};
    layer->algorithm = Algorithm::winograd;
    Problem problem = make_problem(layer, {DType::f32});
    check_against_reference(problem, random_inputs(problem, 1));
  }
}

TEST(CpuKernels, AttentionTakesEveryGroupOfRowsThroughPartsOfItsKeys) {
  for (const int64_t heads : {1, 2, 3, 7, 25}) {
    auto layer = std::make_shared<Attention>();
    layer->heads = heads;
    layer->kv_heads = layer->queries = 1;
    layer->keys = 531;
    layer->head_size = 32;
    layer->page_size = heads % 2 * 5;
    layer->resolve(DType::f16, 1);
    check_layer(layer, {.dtype = DType::f16, .formats = {{heads < 3 ? "k" : "v", DType::q8_0}}});
  }
}

TEST(CpuKernels, GroupNormJoinsChunksOfDenseChannels) {
  auto layer = std::make_shared<GroupNorm>();
  layer->shape = {2, 18, 37, 31};
  layer->groups = 3;
  layer->resolve(DType::f32, 1);
  check_layer(layer, {DType::f32, Layout::nhwc});
}

TEST(CpuKernels, LongRowsReduceInGroupsAndAlone) {
  for (const ReduceOp op : {ReduceOp::mean, ReduceOp::min, ReduceOp::argmax}) {
    auto layer = std::make_shared<Reduce>();
    layer->shape = {7, 9301};
    layer->axes = {1};
    layer->op = op;
    check_layer(layer, {DType::f32});
  }
}

// Three threads cut off a slab of channels that is narrower than a vector.
TEST(CpuKernels, AnAverageAddsItsTapsInOneOrderInEverySlab) {
  auto layer = std::make_shared<Pooling>();
  layer->shape = {4, 67, 6, 6};
  layer->op = PoolingOp::average;
  layer->kernel = {5, 5};
  layer->stride = {2, 2};
  check_layer(layer, {DType::f32, Layout::nhwc});
}

TEST(CpuKernels, ManySmallPlanesArePooledAndResizedInSlabs) {
  auto pooling = std::make_shared<Pooling>();
  auto resize = std::make_shared<Resize>();
  pooling->shape = resize->shape = {2, 131, 7, 5};
  pooling->op = PoolingOp::max;
  pooling->kernel = {3, 3};
  pooling->pad = {1, 1, 0, 1};
  resize->size = {9, 6};
  resize->mode = ResizeMode::bilinear;
  for (const DType dtype : {DType::f32, DType::bf16, DType::qasymm8}) {
    check_layer(pooling, {dtype});
    check_layer(resize, {dtype, Layout::nchw, {1, 2, 0, 1}});
  }
}

TEST(CpuKernels, AHugeBoxCostsNoMoreThanItsImage) {
  auto layer = std::make_shared<RoiAlign>();
  layer->shape = {1, 1, 4, 4};
  layer->boxes = 1;
  layer->pooled = {1, 1};
  const Problem problem = make_problem(layer, {DType::f32});
  const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), std::vector<double>(16, 1)),
                                   Tensor::from_raw(problem.input(1), std::array{0.0, -0x1p39, 0.0, 0x1p39, 4.0})};
  // Of 2^40 samples across, those at -0.5 to 3.5 touch the image.
  EXPECT_EQ(run_once(*prepare("generic", 1, problem, inputs), problem, inputs).raw(0), 5 * 0x1p-40);
}

TEST(CpuKernels, ConvolutionWorkspaceDoesNotGrowWithTheImage) {
  for (const int64_t dilation : {1, 700}) {
    for (const int64_t groups : {1, 256}) {
      for (const Algorithm algorithm : {Algorithm::automatic, Algorithm::gemm}) {
        auto layer = std::make_shared<Convolution>();
        layer->shape = {1, 256, 1500, 2000};
        layer->out_channels = 256;
        layer->kernel = {3, 3};
        layer->dilation = {dilation, dilation};
        layer->groups = groups;
        layer->algorithm = algorithm;
        const Problem problem = make_problem(layer, {DType::f16});
        const std::vector<Tensor> inputs{Tensor(problem.input(0)), Tensor::zeros(problem.input(1)),
                                         Tensor::zeros(problem.input(2))};
        EXPECT_LT(prepare(cpu::instruction_sets().front(), 1, problem, inputs)->workspace_bytes(), 16 << 20);
      }
    }
  }
}

}  // namespace
}  // namespace layercheck::cpu_test
