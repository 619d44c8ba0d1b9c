#include <algorithm>
#include <cmath>
#include <utility>

#include "app/selftest/models/model.hpp"
#include "core/block_formats.hpp"
#include "core/block_parts.hpp"
#include "layers/fully_connected.hpp"

namespace layercheck::selftest {
namespace {

/// Stands for scale * code - offset.
struct CodedWeight {
  float scale;
  float code;
  float offset = 0;
};

class WeightReader {
 public:
  explicit WeightReader(const ModelRun& run) : run_(run), desc_(run.problem.input(1)) {
    if (is_int4(desc_.dtype)) parts_ = split_into_parts(run.stored[1]);
  }

  CodedWeight operator()(int64_t out, int64_t k) const {
    const int64_t index = out * desc_.shape[1] + k;
    if (is_int4(desc_.dtype)) return int4(out, k);
    if (!is_block_scaled(desc_.dtype)) return byte(out, run_.inputs[1][index]);
    const auto [block, i] = run_.stored[1].block_holding(index);
    if (desc_.dtype == DType::q4_k) return read(*reinterpret_cast<const Q4KLayout*>(block), i);
    if (desc_.dtype == DType::mxfp4) return read(*reinterpret_cast<const Mxfp4Layout*>(block), i);
    if (desc_.dtype == DType::q4_0) return read(*reinterpret_cast<const Q4Layout*>(block), i);
    return {1, run_.inputs[1][index]};
  }

 private:
  static float half(uint16_t bits) {
    return static_cast<float>(load_raw(DType::f16, reinterpret_cast<const std::byte*>(&bits)));
  }
  int nibble(int byte, bool is_high) const {
    return is_high != run_.has(Quirk::swapped_nibbles) ? byte >> 4 : byte & 15;
  }
  int nibble_of_32(const uint8_t* codes, int i) const {
    return run_.has(Quirk::neighbouring_nibbles) ? nibble(codes[i / 2], i % 2 == 1) : nibble(codes[i % 16], i >= 16);
  }
  CodedWeight centred(float scale, int code, int zero) const {
    if (run_.has(Quirk::unsigned_block_scale)) scale = std::abs(scale);
    return {scale, static_cast<float>(code), scale * static_cast<float>(zero)};
  }

  CodedWeight read(const Q4Layout& block, int i) const {
    return centred(half(block.scale), nibble_of_32(block.codes, i), 8);
  }

  CodedWeight read(const Mxfp4Layout& block, int i) const {
    const int code = nibble_of_32(block.codes, i);
    const int exponent = code >> 1 & 3;
    const float fraction = static_cast<float>(code & 1) / 2;
    const bool is_subnormal = exponent == 0 && !(run_.has(Quirk::fp4_without_subnormal) && fraction > 0);
    const float size = is_subnormal ? fraction : std::ldexp(1 + fraction, exponent - 1);
    return {std::ldexp(1.0F, block.exponent - 127), code >= 8 ? -size : size};
  }

  CodedWeight read(const Q4KLayout& block, int i) const {
    const int group = i / 32;
    const auto factor = [&](int which) {
      if (group < 4) return block.factors[group + 4 * which] & 63;
      const int high = run_.has(Quirk::short_group_factors) ? 0 : block.factors[group - 4 + 4 * which] >> 6;
      return (block.factors[group + 4] >> 4 * which & 15) + 16 * high;
    };
    return {half(block.scale) * static_cast<float>(factor(0)),
            static_cast<float>(nibble(block.codes[group / 2 * 32 + i % 32], group % 2 == 1)),
            half(block.minimum_scale) * static_cast<float>(factor(1))};
  }

  CodedWeight int4(int64_t out, int64_t k) const {
    const int64_t block = k / traits(desc_.dtype).block_values;
    const auto at = [&](std::size_t part, int64_t column) {
      return parts_[part].raw(out * parts_[part].shape()[1] + column);
    };
    const double codes =
        run_.has(Quirk::partial_block_stride) ? parts_[0].raw(out * ceil_div(desc_.shape[1], 2) + k / 2) : at(0, k / 2);
    const bool has_own_zero = parts_.size() > 2 && !run_.has(Quirk::block_zero_points_ignored);
    const int zero = has_own_zero ? static_cast<int>(at(2, block / 2)) >> block % 2 * 4 & 15 : 8;
    return centred(static_cast<float>(at(1, block)), nibble(static_cast<int>(codes), k % 2 == 1), zero);
  }

  CodedWeight byte(int64_t out, float stored) const {
    const float scale = desc_.quant.scale(run_.has(Quirk::first_channel_scale) ? 0 : out);
    const bool is_lost = run_.has(Quirk::fp8_without_subnormals) && std::abs(stored) < 0x1p-6F;
    return {scale, is_lost ? 0 : stored, scale * static_cast<float>(desc_.quant.zero_point)};
  }

  const ModelRun& run_;
  const TensorDesc& desc_;
  std::vector<Tensor> parts_;
};

/// In blocks of 32, with f16 scales.
void pass_through_int8(const ModelRun& run, std::span<float> row) {
  for (std::size_t first = 0; first < row.size(); first += 32) {
    const std::span<float> block = row.subspan(first, std::min<std::size_t>(32, row.size() - first));
    const float step = std::abs(std::ranges::max(block, {}, [](float value) { return std::abs(value); })) / 127;
    const float inverse = step == 0 ? 0 : 1 / step;
    for (float& value : block)
      value = (run.has(Quirk::truncated_activations) ? std::trunc(value * inverse) : std::round(value * inverse)) *
              as_f16(step);
  }
}

/// Hopper's fp8 instruction, whose sums join an f32 total after every four.
float sum_on_fp8_unit(const Problem& problem, std::span<const float> a, std::span<const float> b) {
  constexpr std::size_t kStep = 32;
  // A subnormal is aligned as the least normal number would be.
  const auto aligned = [&](float factor, std::size_t input) {
    const TensorDesc& desc = problem.input(input);
    const double least = desc.quant.scale() * least_normal(desc.dtype);
    return factor == 0 ? 0 : std::max<double>(std::abs(factor), least);
  };
  const auto cut = [](double value, double size) {
    const double grid = size == 0 ? 1 : std::ldexp(1.0, std::ilogb(size) - 13);
    return std::trunc(value / grid) * grid;
  };
  float total = 0;
  double sum = 0;
  for (std::size_t first = 0; first < a.size(); first += kStep) {
    const std::size_t end = std::min(first + kStep, a.size());
    double largest = std::abs(sum);
    for (std::size_t k = first; k < end; ++k) largest = std::max(largest, aligned(a[k], 0) * aligned(b[k], 1));
    sum = cut(sum, largest);
    for (std::size_t k = first; k < end; ++k) sum += cut(double{a[k]} * b[k], largest);
    sum = cut(sum, std::abs(sum));
    if (end % (4 * kStep) == 0 || end == a.size()) total += static_cast<float>(std::exchange(sum, 0));
  }
  return total;
}

}  // namespace

Floats model_low_bit_product(const ModelRun& run) {
  const auto& layer = run.problem.as<FullyConnected>();
  const int64_t terms = layer.in_features();
  const WeightReader weight_at(run);
  const auto narrowed = [&](float value) {
    const DType narrow = run.problem.dtype == DType::bf16 ? DType::bf16 : DType::f16;
    return run.has(Quirk::narrow_weights) ? static_cast<float>(round_to(narrow, value)) : value;
  };
  Floats src = run.real_input(0);
  for (int64_t row = 0; run.has(Quirk::int8_activations) && row < layer.rows(); ++row)
    pass_through_int8(run, std::span(src).subspan(row * terms, terms));

  const bool apart = run.has(Quirk::offsets_summed_apart);
  Floats dst(layer.rows() * layer.out_features);
  Floats weights(terms);
  Floats offsets(terms);
  for (int64_t out = 0; out < layer.out_features; ++out) {
    for (int64_t k = 0; k < terms; ++k) {
      const auto [scale, code, offset] = weight_at(out, k);
      weights[k] = narrowed(apart ? scale * code : std::fma(scale, code, -offset));
      offsets[k] = offset;
    }
    for (int64_t row = 0; row < layer.rows(); ++row) {
      const auto features = std::span(src).subspan(row * terms, terms);
      const auto summed = features.first(terms - (run.has(Quirk::dropped_last_term) ? 1 : 0));
      const float sum = run.has(Quirk::fp8_matrix_unit) ? sum_on_fp8_unit(run.problem, summed, weights)
                                                        : sum_of_products(run, features, weights) -
                                                              (apart ? sum_of_products(run, features, offsets) : 0);
      const float bias = layer.bias && !run.has(Quirk::lost_bias) ? run.inputs[2][out] : 0;
      dst[row * layer.out_features + out] = activated(run, layer.activation, sum + bias);
    }
  }
  return dst;
}

}  // namespace layercheck::selftest
