#include "backends/cpu/kernels/convert.hpp"

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <class From, class To>
[[gnu::flatten]] void convert_values(const Planes& planes, Rescale rescale) {
  for_each_vector<typename From::Stored, typename To::Stored>(planes, [=](auto* from, auto* to, int64_t, int count) {
    const F32 value = From::decode(load(from, count), rescale.from_zero) * rescale.scale;
    store(to, To::encode(value, rescale.to_zero), count);
  });
}

constexpr bool is_signed_byte(DType dtype) {
  return dtype == DType::qasymm8_signed || dtype == DType::qs8;
}

template <class From>
void convert_to_float(const Planes& planes, DType from, DType to, const Rescale& rescale) {
  if (to != DType::f32) unhandled_conversion(from, to);
  convert_values<From, F32Codec>(planes, rescale);
}

template <class From>
void convert_to_byte_or_float(const Planes& planes, DType from, DType to, const Rescale& rescale) {
  if (to == DType::qasymm8) return convert_values<From, U8Codec>(planes, rescale);
  if (is_signed_byte(to)) return convert_values<From, S8Codec>(planes, rescale);
  convert_to_float<From>(planes, from, to, rescale);
}

void convert_floats(const Planes& planes, DType to, const Rescale& rescale) {
  if (to == DType::f16) return convert_values<F32Codec, F16Codec>(planes, rescale);
  if (to == DType::bf16) return convert_values<F32Codec, BF16Codec>(planes, rescale);
  if (to == DType::f8e4m3) return convert_values<F32Codec, E4m3Codec>(planes, rescale);
  if (to == DType::f8e5m2) return convert_values<F32Codec, E5m2Codec>(planes, rescale);
  if (to == DType::qs16) return convert_values<F32Codec, S16Codec>(planes, rescale);
  convert_to_byte_or_float<F32Codec>(planes, DType::f32, to, rescale);
}

/// Goes down the columns, so that their bias and scale stay in registers.
template <class To>
[[gnu::flatten]] void scale_columns(Planes planes, SumScaling scaling, int32_t zero) {
  for_each_vector(planes.columns, [&](int64_t column, int count) {
    const I32 bias = load(scaling.bias + column, count);
    const F32 scale = load(scaling.scales + column, count);
    const int32_t* from = static_cast<const int32_t*>(planes.from) + column;
    auto* to = static_cast<typename To::Stored*>(planes.to) + column;
    for (int64_t row = 0; row < planes.rows; ++row, from += planes.from_stride, to += planes.to_stride) {
      const I32 sum = load(from, count);
      // Each half of a total is an exact float.
      const F32 total = scaling.may_pass_32_bits ? fma(to_float((sum >> 16) + (bias >> 16)), splat(0x1p16F),
                                                       to_float((sum & 0xffff) + (bias & 0xffff)))
                                                 : to_float(sum + bias);
      store(to, To::encode(total * scale, zero), count);
    }
  });
}

void convert(const Planes& planes, DType from, DType to, const Rescale& rescale) {
  if (from == DType::f32) return convert_floats(planes, to, rescale);
  if (from == DType::f16 && to == DType::bf16) return convert_values<F16Codec, BF16Codec>(planes, rescale);
  if (from == DType::bf16 && to == DType::f16) return convert_values<BF16Codec, F16Codec>(planes, rescale);
  if (from == DType::f16) return convert_to_float<F16Codec>(planes, from, to, rescale);
  if (from == DType::bf16) return convert_to_float<BF16Codec>(planes, from, to, rescale);
  if (from == DType::f8e4m3) return convert_to_float<E4m3Codec>(planes, from, to, rescale);
  if (from == DType::f8e5m2) return convert_to_float<E5m2Codec>(planes, from, to, rescale);
  if (from == DType::qs16) return convert_to_float<S16Codec>(planes, from, to, rescale);
  if (from == DType::qasymm8) return convert_to_byte_or_float<U8Codec>(planes, from, to, rescale);
  if (is_signed_byte(from)) return convert_to_byte_or_float<S8Codec>(planes, from, to, rescale);
  unhandled_conversion(from, to);
}

void scale_sums(const Planes& planes, const SumScaling& scaling, DType to, int32_t zero) {
  if (to == DType::f32) return scale_columns<F32Codec>(planes, scaling, zero);
  if (to == DType::qasymm8) return scale_columns<U8Codec>(planes, scaling, zero);
  if (is_signed_byte(to)) return scale_columns<S8Codec>(planes, scaling, zero);
  unhandled_conversion(DType::s32, to);
}

LAYERCHECK_VARIANT(ConvertFamily, .convert = convert, .scale_sums = scale_sums);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
