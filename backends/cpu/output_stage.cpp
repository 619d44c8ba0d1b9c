#include "backends/cpu/output_stage.hpp"

#include <cfloat>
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

/// Of an activation that is a mere clamp.
std::optional<Bounds> bounds_of(const ActivationFunction& activation) {
  if (activation.kind == ActivationKind::relu) return Bounds{0, INFINITY};
  if (activation.kind == ActivationKind::clip) return Bounds{activation.a, activation.b};
  return std::nullopt;
}

}  // namespace

std::string overflow_risk(const Problem& problem) {
  if (is_float(problem.dtype) || problem.operands[0].fill_role.factor == 0) return {};
  const int64_t terms = terms_per_sum(problem);
  const int64_t most = INT32_MAX / largest_product(problem);
  if (terms <= most) return {};
  return fmt::format("a sum of {} products could overflow 32 bits; these zero points allow {}", terms, most);
}

Requantization requantization_to(const TensorDesc& dst) {
  const int32_t zero = dst.quant.zero_point;
  const DTypeTraits& type = traits(dst.dtype);
  return {nullptr, static_cast<int32_t>(type.lowest) - zero, static_cast<int32_t>(type.highest) - zero, zero};
}

float finite_scale(double scale) {
  return static_cast<float>(std::clamp<double>(scale, -FLT_MAX, FLT_MAX));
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
    bounds_ = bounds_of(activation);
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
  if (!may_pass_32_bits_) plan_requantization(problem);
}

void OutputStage::plan_requantization(const Problem& problem) {
  const std::optional<Bounds> bounds =
      activation_.kind == ActivationKind::identity ? Bounds{-INFINITY, INFINITY} : bounds_of(activation_);
  if (!bounds) return;
  const double step = problem.output().quant.scale();
  const Requantization whole = requantization_to(problem.output());
  // Rounding keeps the order of numbers, so it may as well come before the clamp.
  const auto in_steps = [&](double bound) {
    return static_cast<int32_t>(std::nearbyint(std::clamp<double>(bound / step, whole.lowest, whole.highest)));
  };
  requantization_ = {nullptr, in_steps(bounds->lowest), in_steps(bounds->highest), whole.zero};
  step_scales_.resize(scales_.size() + isa_.lanes);
  for (int64_t channel = 0; channel < std::ssize(scales_); ++channel) {
    step_scales_[channel] =
        finite_scale(double{problem.input(0).quant.scale()} * problem.input(1).quant.scale(channel) / step);
  }
}

std::optional<Requantization> OutputStage::requantization(int64_t channel) const {
  if (step_scales_.empty()) return std::nullopt;
  Requantization result = requantization_;
  result.scales = &step_scales_[channel];
  return result;
}

void OutputStage::add_bias(std::span<int32_t> sums, int64_t channel) const {
  for (int32_t& sum : sums) sum = static_cast<int32_t>(int64_t{sum} + integer_bias_[channel++]);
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
