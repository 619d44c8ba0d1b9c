// Each way through the CPU's convolutions.

#include <algorithm>
#include <cstring>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/host/host_buffer.hpp"
#include "layers/convolution.hpp"
#include "tests/cpu/layer_checks.hpp"

namespace layercheck::cpu_test {
namespace {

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
