#include "backends/cpu/output_stage.hpp"

#include <cmath>

#include "backends/cpu/transfer.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu {
namespace {

/// The farthest that a stored number can be from the zero point.
int64_t largest_step_count(const TensorDesc& desc) {
  if (!is_asymmetric8(desc.dtype)) unhandled_type("integer product", desc.dtype);
  const DTypeTraits& type = traits(desc.dtype);
  return static_cast<int64_t>(std::max(type.highest - desc.quant.zero_point, desc.quant.zero_point - type.lowest));
}

int64_t largest_product(const Problem& problem) {
  return largest_step_count(problem.input(0)) * largest_step_count(problem.input(1));
}

int64_t terms_per_sum(const Problem& problem) {
  return problem.operands[1].fill_role.terms;
}

}  // namespace

std::string overflow_risk(const Problem& problem) {
  if (is_float(problem.dtype) || problem.operands[0].fill_role.factor == 0) return {};
  const int64_t terms = terms_per_sum(problem);
  const int64_t most = INT32_MAX / largest_product(problem);
  if (terms <= most) return {};
  return fmt::format("a sum of {} products could overflow 32 bits; these zero points allow {}", terms, most);
}

OutputStage::OutputStage(const Isa& isa, const Problem& problem, const Constants& constants,
                         const ActivationFunction& activation)
    : isa_(isa), activation_(activation), writing_(quantizing(problem.output().quant)) {
  const Shape& shape = problem.output().shape;
  const int64_t channels = problem.outputs().front().is_image() ? shape[1] : shape.back();
  bias_.resize(channels);
  if (is_float(problem.dtype)) {
    if (constants.find("bias") != nullptr)
      transfer(isa, View::of(constants.at("bias")), View::dense(bias_.data(), DType::f32, {channels}));
    if (activation.kind == ActivationKind::relu) bounds_ = Bounds{0, INFINITY};
    if (activation.kind == ActivationKind::clip) bounds_ = Bounds{activation.a, activation.b};
    if (bounds_) activation_ = {};
    return;
  }
  integer_bias_.resize(channels);
  if (constants.find("bias") != nullptr) {
    transfer(isa, View::of(constants.at("bias")), View::dense(integer_bias_.data(), DType::s32, {channels}));
  }
  const int64_t room = INT32_MAX - terms_per_sum(problem) * largest_product(problem);
  may_pass_32_bits_ =
      std::any_of(integer_bias_.begin(), integer_bias_.end(), [&](int64_t bias) { return std::abs(bias) > room; });
  // With no activation in between, one factor takes a sum all the way to the output's steps.
  const double divisor = activation.kind == ActivationKind::identity ? problem.output().quant.scale() : 1;
  if (activation.kind == ActivationKind::identity) writing_.scale = 1;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double scale = double{problem.input(0).quant.scale()} * problem.input(1).quant.scale(channel);
    scales_.push_back(static_cast<float>(scale / divisor));
  }
}

OutputBlock OutputStage::block(const View& sums, int64_t channel) const {
  return {sums.floats(),   sums.extents[0], sums.extents[1], sums.extents[2],
          sums.strides[0], sums.strides[1], bias(channel),   bounds()};
}

void OutputStage::finish(const View& sums, const View& dst, int64_t channel) const {
  View floats = sums;
  floats.dtype = DType::f32;
  if (!scales_.empty()) {
    const int64_t stride = sums.common_stride(0, sums.rank - 1);
    Planes planes{sums.data(), stride, sums.data(), stride, sums.elements() / sums.columns(), sums.columns()};
    const SumScaling scaling{&integer_bias_[channel], &scales_[channel], may_pass_32_bits_};
    const int64_t dst_stride = dst.common_stride(0, dst.rank - 1);
    if (activation_.kind == ActivationKind::identity && dst.has_dense_rows() && dst_stride >= 0) {
      planes.to = dst.data();
      planes.to_stride = dst_stride;
      return isa_.conversions.scale_sums(planes, scaling, dst.dtype, writing_.to_zero);
    }
    isa_.conversions.scale_sums(planes, scaling, DType::f32, 0);
  }
  if (activation_.kind != ActivationKind::identity) {
    for_each_plane({floats, floats}, [&](const Planes& planes) { isa_.activations.activate(planes, activation_); });
  }
  if (sums.base != dst.base) transfer(isa_, floats, dst, writing_);
}

}  // namespace layercheck::cpu
