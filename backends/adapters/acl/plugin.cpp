#include <arm_compute/core/Version.h>
#include <arm_compute/runtime/NEON/functions/NEActivationLayer.h>
#include <arm_compute/runtime/NEON/functions/NEConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDeconvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseUnaryLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFullyConnectedLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGEMM.h>
#include <arm_compute/runtime/NEON/functions/NEROIAlignLayer.h>
#include <arm_compute/runtime/NEON/functions/NESoftmaxLayer.h>

#include <algorithm>
#include <map>

#include "backends/adapters/acl/layers.hpp"

namespace layercheck::adapter {
namespace {

acl::ActivationLayerInfo acl_activation(const lc_problem& problem) {
  using Kind = acl::ActivationLayerInfo::ActivationFunction;
  const float a = real(problem, "activation_a");
  const float b = real(problem, "activation_b");
  const std::map<std::string_view, acl::ActivationLayerInfo> functions{
      {"identity", {Kind::IDENTITY}},
      {"relu", {Kind::RELU}},
      {"clip", {Kind::LU_BOUNDED_RELU, b, a}},
      {"leaky_relu", {Kind::LEAKY_RELU, a}},
      {"elu", {Kind::ELU, a}},
      {"sigmoid", {Kind::LOGISTIC}},
      {"tanh", {Kind::TANH, a, b}},
      {"softplus", {Kind::SOFT_RELU}},
      {"hard_swish", {Kind::HARD_SWISH}},
      {"abs", {Kind::ABS}},
      {"square", {Kind::SQUARE}},
      {"sqrt", {Kind::SQRT}},
      {"linear", {Kind::LINEAR, a, b}},
  };
  const auto found = functions.find(word(problem, "activation"));
  need(found != functions.end(), "the library lacks this activation");
  return found->second;
}

acl::ActivationLayerInfo fused_activation(const lc_problem& problem) {
  const std::string_view name = word(problem, "activation");
  // It would apply any other to a result that is already rounded to the output's scale.
  need(!is_quantized(*problem.output) || name == "identity" || name == "relu" || name == "clip",
       "8-bit layers fuse only relu and clip");
  return name == "identity" ? acl::ActivationLayerInfo() : acl_activation(problem);
}

bool approximates(const lc_problem& problem) {
  if (const lc_param* log = lc_field(&problem, "log")) return log->ints[0] != 0;
  return has_activation(problem, "softplus") || has_activation(problem, "tanh") || has_activation(problem, "exp") ||
         has_activation(problem, "log");
}

void use_activation(const lc_problem& problem, AclFunction& function) {
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* dst = function.tensor(problem, problem.output);
  if (has_activation(problem, "exp")) return function.use<acl::NEExpLayer>("NEExpLayer", src, dst);
  if (has_activation(problem, "log")) return function.use<acl::NELogLayer>("NELogLayer", src, dst);
  if (has_activation(problem, "rsqrt")) return function.use<acl::NERsqrtLayer>("NERsqrtLayer", src, dst);
  const acl::ActivationLayerInfo activation = acl_activation(problem);
  function.use<acl::NEActivationLayer>("NEActivationLayer", src, dst, activation);
}

template <class Softmax>
void use_softmax_function(const lc_problem& problem, AclFunction& function, const char* name) {
  const lc_tensor& input = *problem.inputs[0];
  const Extents axes = axes_innermost_first(problem, input);
  need(axes[0] == integer(problem, "axis"), "softmax runs only along the innermost axis");
  const Extents rows{input.dl.shape[axes[0]], element_count(input) / input.dl.shape[axes[0]]};
  acl::Tensor* src = function.tensor(problem, input, axes, rows);
  acl::Tensor* dst = function.tensor(problem, *problem.output, axes, rows);
  const float beta = real(problem, "beta");
  function.use<Softmax>(name, src, dst, beta);
}

void use_softmax(const lc_problem& problem, AclFunction& function) {
  if (integer(problem, "log") != 0)
    return use_softmax_function<acl::NELogSoftmaxLayer>(problem, function, "NELogSoftmaxLayer");
  use_softmax_function<acl::NESoftmaxLayer>(problem, function, "NESoftmaxLayer");
}

void use_roi_align(const lc_problem& problem, AclFunction& function) {
  need(integer(problem, "aligned") == 0, "NEROIAlignLayer has no aligned mode");
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* rois = function.tensor(problem, problem.inputs[1]);
  acl::Tensor* dst = function.tensor(problem, problem.output);
  const acl::ROIPoolingLayerInfo pooling(integer(problem, "pooled", 1), integer(problem, "pooled", 0),
                                         real(problem, "spatial_scale"), integer(problem, "sampling_ratio"));
  function.use<acl::NEROIAlignLayer>("NEROIAlignLayer", src, rois, dst, pooling);
}

void use_gemm(const lc_problem& problem, AclFunction& function) {
  need(integer(problem, "transpose_a") == 0 && integer(problem, "transpose_b") == 0, "NEGEMM does not transpose");
  need(integer(problem, "batch") == 1, "NEGEMM takes one matrix b");
  acl::Tensor* a = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* b = function.tensor(problem, problem.inputs[1]);
  acl::Tensor* c = function.tensor(problem, lc_input(&problem, "c"));
  acl::Tensor* dst = function.tensor(problem, problem.output);
  const float alpha = real(problem, "alpha");
  const float beta = real(problem, "beta");
  const acl::GEMMInfo changing_b(false, false, false);
  function.use<acl::NEGEMM>("NEGEMM", a, b, c, dst, alpha, beta, changing_b);
}

void use_fully_connected(const lc_problem& problem, AclFunction& function) {
  const lc_tensor& input = *problem.inputs[0];
  const int64_t columns = problem.inputs[1]->dl.shape[1];
  const int64_t rows = element_count(input) / columns;
  const bool is_image = input.dl.ndim == 4 && integer(problem, "keep_dims") == 0;
  const Extents merged = is_image ? Extents{} : Extents{columns, rows};
  acl::Tensor* src = function.tensor(problem, input, axes_innermost_first(problem, input), merged);
  acl::Tensor* weights = function.tensor(problem, problem.inputs[1]);
  acl::Tensor* bias = function.tensor(problem, lc_input(&problem, "bias"));
  acl::Tensor* dst = function.tensor(problem, *problem.output, logical_axes(*problem.output),
                                     {integer(problem, "out_features"), rows});
  acl::FullyConnectedLayerInfo settings;
  settings.activation_info = fused_activation(problem);
  if (is_quantized(input)) function.roundings = "requantizes_twice";
  function.use<acl::NEFullyConnectedLayer>("NEFullyConnectedLayer", src, weights, bias, dst, settings);
}

/// The four functions that convolve take nearly the same arguments.
class AclConvolution {
 public:
  AclConvolution(const lc_problem& problem, AclFunction& function)
      : problem_(problem),
        function_(function),
        src_(function.tensor(problem, problem.inputs[0])),
        bias_(function.tensor(problem, lc_input(&problem, "bias"))),
        dst_(function.tensor(problem, problem.output)),
        window_(window_of(problem)),
        dilation_(integer(problem, "dilation", 1), integer(problem, "dilation", 0)),
        activation_(fused_activation(problem)) {}

  void use_best() {
    if (is_quantized(*problem_.output)) function_.roundings = "requantizes_twice";
    if (integer(problem_, "groups") > 1) return use_depthwise();
    acl::Tensor* weights = function_.tensor(problem_, problem_.inputs[1]);
    const acl::ConvolutionMethod method = acl::NEConvolutionLayer::get_convolution_method(
        src_->info(), weights->info(), dst_->info(), window_, {}, dilation_, activation_);
    const bool is_free = word(problem_, "algorithm") == "auto";
    if (forces_winograd(problem_) || (is_free && method == acl::ConvolutionMethod::WINOGRAD))
      return use_winograd(weights);
    if (!is_free || method == acl::ConvolutionMethod::GEMM) {
      return use_general<acl::NEGEMMConvolutionLayer>("NEGEMMConvolutionLayer", weights);
    }
    use_general<acl::NEConvolutionLayer>("NEConvolutionLayer", weights);
  }

 private:
  template <class Function>
  void use_general(const char* name, acl::Tensor* weights) {
    function_.use<Function>(name, src_, weights, bias_, dst_, window_, acl::WeightsInfo(), dilation_, activation_);
  }

  void use_depthwise() {
    using Function = acl::NEDepthwiseConvolutionLayer;
    need(problem_.inputs[1]->dl.shape[1] == 1, "the only groups are depthwise ones");
    acl::Tensor* weights = function_.tensor(problem_, *problem_.inputs[1],
                                            is_channels_last(problem_) ? Extents{0, 3, 2} : Extents{3, 2, 0});
    const auto multiplier = static_cast<unsigned>(integer(problem_, "out_channels") / integer(problem_, "groups"));
    function_.use<Function>("NEDepthwiseConvolutionLayer", src_, weights, bias_, dst_, window_, multiplier, activation_,
                            dilation_);
  }

  /// The library chooses its output tile and does not tell; this is its rule.
  int64_t winograd_tile_side(int side) const {
    const int64_t taps = integer(problem_, "kernel", side);
    if (taps == 1) return 1;
    if (integer(problem_, "kernel", 1 - side) == 1) return 9 - taps;
    return taps == 3 && std::min(integer(problem_, "shape", 2), integer(problem_, "shape", 3)) > 4 ? 4 : 2;
  }

  void use_winograd(acl::Tensor* weights) {
    using Function = acl::NEWinogradConvolutionLayer;
    const int64_t height = winograd_tile_side(0);
    const int64_t width = winograd_tile_side(1);
    need(integer(problem_, "tile") == 0 ||
             (integer(problem_, "tile", 0) == height && integer(problem_, "tile", 1) == width),
         "the library uses another Winograd tile here");
    function_.roundings = "winograd_other_points,winograd:" + std::to_string(height) + "x" + std::to_string(width);
    const bool fast_math = forces_winograd(problem_);
    function_.use<Function>("NEWinogradConvolutionLayer", src_, weights, bias_, dst_, window_, activation_, fast_math);
  }

  const lc_problem& problem_;
  AclFunction& function_;
  acl::Tensor* src_;
  acl::Tensor* bias_;
  acl::Tensor* dst_;
  acl::PadStrideInfo window_;
  acl::Size2D dilation_;
  acl::ActivationLayerInfo activation_;
};

void use_convolution(const lc_problem& problem, AclFunction& function) {
  AclConvolution(problem, function).use_best();
}

void use_transposed_convolution(const lc_problem& problem, AclFunction& function) {
  need(integer(problem, "groups") == 1 && integers(problem, "dilation") == Extents{1, 1} &&
           integers(problem, "output_pad") == Extents{0, 0} && has_activation(problem, "identity"),
       "NEDeconvolutionLayer has no groups, dilation, output_pad or activation");
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* weights = function.tensor(problem, *problem.inputs[1],
                                         is_channels_last(problem) ? Extents{0, 3, 2, 1} : Extents{3, 2, 0, 1});
  if (is_quantized(*problem.output)) function.roundings = "requantizes_twice";
  function.use<acl::NEDeconvolutionLayer>("NEDeconvolutionLayer", src, weights,
                                          function.tensor(problem, lc_input(&problem, "bias")),
                                          function.tensor(problem, problem.output), window_of(problem));
}

}  // namespace

std::unique_ptr<Operation> plan(const lc_problem& problem) {
  static const std::map<std::string_view, void (*)(const lc_problem&, AclFunction&)> layers{
      {"activation", use_activation},
      {"softmax", use_softmax},
      {"concatenate", use_concatenate},
      {"permute", use_permute},
      {"roi_align", use_roi_align},
      {"gemm", use_gemm},
      {"fully_connected", use_fully_connected},
      {"convolution", use_convolution},
      {"transposed_convolution", use_transposed_convolution},
      {"pooling", use_pooling},
      {"elementwise", use_elementwise},
      {"reduce", use_reduce},
      {"resize", use_resize},
      {"convert", use_convert},
      {"gather", use_gather},
      {"slice", use_slice},
      {"pad", use_pad},
  };
  const auto found = layers.find(problem.layer);
  need(found != layers.end(), "the library has no NEON function for this layer");
  need(!has_empty_operand(problem), "the library takes an empty tensor for one whose shape is not yet known");
  need(!mixes_formats(problem) || found->second == use_convert,
       "the adapter takes only the formats that dtype stands for");
  auto function = std::make_unique<AclFunction>();
  found->second(problem, *function);
  if (approximates(problem)) function->roundings += ",approximate_functions";
  return function;
}

}  // namespace layercheck::adapter

const lc_plugin* layercheck_plugin() {
  // "arm_compute_version=v20.08 Build options: ..."
  const std::string build = arm_compute::build_information();
  const std::size_t start = build.find("=v") + 2;
  static const std::string version = "Arm Compute Library " + build.substr(start, build.find(' ') - start);
  static const lc_plugin plugin = layercheck::adapter::make_plugin("acl", version.c_str(), kDLCPU);
  return &plugin;
}
