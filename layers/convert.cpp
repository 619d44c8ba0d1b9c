#include "layers/convert.hpp"

#include <algorithm>
#include <cmath>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

std::vector<DType> floats_and(std::span<const DType> others) {
  std::vector<DType> formats = float_types();
  formats.insert(formats.end(), others.begin(), others.end());
  return formats;
}

/// Half of them lie around the range of an 8-bit `dst`. The others are where casts go wrong: ties of each narrow format
/// and their neighbours, every size from below the subnormals to beyond the largest number, and the limits themselves.
/// Every 13th is too large for an int32.
double awkward_for_casts(const RandomStream& random, int64_t index, const DTypeTraits& type) {
  constexpr std::array kFractionBits{2, 3, 7, 10};
  constexpr std::array kLimits{0.0,     0.0,     448.0,   464.0,   480.0,   57344.0, 61440.0,
                               65504.0, 65519.0, 65520.0, 0x1p-25, 0x1p-17, 0x1p-10};
  const int64_t first = 8 * index;
  if (index % 13 == 2 && type.highest > 0x1p101) {
    const double size = std::ldexp(random.uniform(first + 1, 1, 2), static_cast<int>(random.integer(first, 32, 100)));
    return index % 3 == 1 ? -size : size;
  }
  const int64_t kind = random.integer(first, 0, 7);
  if (kind < 4) return random.uniform(first + 1, -1.1, 1.1);
  double fraction = random.unit(first + 1);
  if (kind < 6) {
    const int bits = kFractionBits[random.integer(first + 2, 0, 3)];
    fraction = std::ldexp(static_cast<double>(random.integer(first + 1, 0, (1 << bits) - 1)) + 0.5, -bits);
    fraction += std::array{0.0, 0.0, 0x1p-23, -0x1p-23}[random.integer(first + 3, 0, 3)];
  }
  const int64_t exponent = kind == 4 ? random.integer(first + 4, -4, -1)
                                     : random.integer(first + 4, std::max(type.min_exponent - type.fraction_bits, -27),
                                                      std::min(std::ilogb(type.highest), 17));
  const double size = kind == 7 && fraction < 0.5 ? kLimits[random.integer(first + 2, 0, kLimits.size() - 1)]
                                                  : std::ldexp(1 + fraction, static_cast<int>(exponent));
  return random.sign(first + 5) * std::min(size, type.highest);
}

}  // namespace

const LayerInfo& Convert::description() {
  static const LayerInfo info{"convert", "casts, quantizes or dequantizes; types gives the two sides",
                              float_and_8bit_types(), "--shape 8x256 --type dst=bf16", make};
  return info;
}

std::vector<Field> Convert::fields() {
  return {shape_field(shape)};
}

std::vector<Operand> Convert::operands(DType dtype) const {
  static const std::vector<DType> sources = floats_and(low_bit_formats());
  static const std::vector<DType> targets = floats_and(byte_formats());
  Operand src = input_operand("src", shape, dtype);
  src.fill = {FillKind::own};
  src.other_formats = sources;
  // Not spread over the data, since some of it should saturate.
  Operand dst = output_operand(shape, dtype, QuantRule::preset);
  if (!is_float(dtype)) dst.desc.quant = quantization_covering(dtype, -0.8, 0.7);
  dst.other_formats = targets;
  return {src, dst};
}

std::vector<FreeAxis> Convert::free_axes() {
  return axes_outside(shape);
}

void Convert::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
}

std::function<double(int64_t)> Convert::own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const {
  if (fill.kind != FillKind::own || !is_float(operand.desc.dtype)) return {};
  return [random = RandomStream(seed, operand.name), &type = traits(operand.desc.dtype)](int64_t index) {
    return awkward_for_casts(random, index, type);
  };
}

}  // namespace layercheck
