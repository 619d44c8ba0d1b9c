// Paths of the CPU's other layers that random problems seldom take.

#include <cmath>

#include "layers/activation.hpp"
#include "layers/attention.hpp"
#include "layers/glu.hpp"
#include "layers/norms.hpp"
#include "layers/permute.hpp"
#include "layers/pooling.hpp"
#include "layers/reduce.hpp"
#include "layers/resize.hpp"
#include "layers/roi_align.hpp"
#include "tests/cpu/layer_checks.hpp"

namespace layercheck::cpu_test {
namespace {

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
  for (const char* name : {"tanh", "tanh:-2:0.7", "tanh:3:-40", "gelu", "gelu_tanh", "sigmoid", "swish:-1.7",
                           "tanh:1:3e38", "tanh:1e30:1e-30", "swish:3e38"}) {
    SCOPED_TRACE(name);
    auto layer = std::make_shared<Activation>();
    layer->shape = {std::ssize(values)};
    layer->activation = parse_activation(name);
    Problem problem = make_problem(layer, {DType::f32});
    check_against_reference(problem, {Tensor::from_raw(problem.input(), values)});
  }
}

TEST(CpuKernels, TheSteepestSwishGatesTinyValues) {
  std::vector<double> gates;
  for (int step = -100; step <= 100; ++step) gates.push_back(step * 1.2e-39 * (step % 2 == 0 ? 1 : 10));
  for (const char* name : {"swish:3.4e38", "swish:-3e38", "swish:1.9e38"}) {
    SCOPED_TRACE(name);
    auto layer = std::make_shared<Glu>();
    layer->shape = {std::ssize(gates)};
    layer->activation = parse_activation(name);
    Problem problem = make_problem(layer, {DType::f32});
    check_against_reference(problem, {Tensor::from_raw(problem.input(0), gates),
                                      Tensor::from_raw(problem.input(1), std::vector<double>(gates.size(), 1e30))});
  }
}

TEST(CpuKernels, ATanhOfTheGentlestSlopeStillSaturates) {
  auto layer = std::make_shared<Activation>();
  layer->shape = {4};
  layer->activation = parse_activation("tanh:1:1e-40");
  Problem problem = make_problem(layer, {DType::f32});
  check_against_reference(problem,
                          {Tensor::from_raw(problem.input(), std::vector<double>{INFINITY, -INFINITY, 0x1p127, 0})});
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

TEST(CpuKernels, TranspositionsFollowRowsThatShareSetsOfTheCache) {
  for (const Shape& shape : {Shape{512, 21}, Shape{21, 512}, Shape{1024, 8}, Shape{512, 512}}) {
    auto layer = std::make_shared<Permute>();
    layer->shape = shape;
    layer->order = {1, 0};
    check_layer(layer, {DType::f32});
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

}  // namespace
}  // namespace layercheck::cpu_test
