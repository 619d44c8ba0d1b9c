#include "backends/cpu/kernels/elementwise.hpp"

#include <type_traits>

#include "backends/cpu/simd/float_rows.hpp"
#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// With the special values of C's `pow`.
LAYERCHECK_INLINE F32 raised_to(F32 base, F32 exponent) {
  const F32 one = splat(1.0F);
  const F32 size = abs(exponent);
  // From 2^23 on every float is whole, and below 2^24 its last bit tells whether it is odd.
  const F32 shifted = size < 0x1p23F ? size + 0x1p23F : size;
  const F32 fraction = size < 0x1p23F ? shifted - 0x1p23F - size : F32{};
  const U32 odd_bit = size < 0x1p24F ? bits_as<U32>(shifted) << 31 : U32{};

  // Both would make NaN of infinity times zero.
  const F32 finite_exponent = abs(base) == 1 ? clamp(exponent, -one, one) : exponent;
  const F32 power = exponent == 0 ? one : exponential(finite_exponent * logarithm(abs(base)));
  const F32 if_whole = bits_as<F32>(bits_as<U32>(power) ^ (bits_as<U32>(base) & odd_bit));
  const F32 if_not = (base == -__builtin_inff() ? one : base) < 0 ? splat(__builtin_nanf("")) : power;
  return base == 1 ? one : fraction == 0 ? if_whole : if_not;
}

template <DType kType, int kTogether, class Function>
[[gnu::flatten, gnu::noinline]] void combine_rows_of(BinaryBlock block, Function function) {
  constexpr int kBytes = kType == DType::f32 ? 4 : 2;
  constexpr int kStep = kTogether * kLanes;
  using Bits = std::conditional_t<kBytes == 4, uint32_t, uint16_t>;
  // A value that repeats is read from vectors full of it, with a step of 0.
  Bits repeated[2][kStep];
  const auto start_of = [](const BinaryInput& input, int64_t row, Bits* room) {
    const std::byte* first = input.data + row * input.row_stride * kBytes;
    if (!input.repeats) return FloatRows{const_cast<std::byte*>(first), kType};
    Bits value;
    __builtin_memcpy(&value, first, kBytes);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) store(room + i * kLanes, splat(value));
    return FloatRows{reinterpret_cast<std::byte*>(room), kType};
  };
  const int64_t a_step = block.a.repeats ? 0 : kBytes;
  const int64_t b_step = block.b.repeats ? 0 : kBytes;
  for (int64_t row = 0; row < block.rows; ++row) {
    FloatRows a = start_of(block.a, row, repeated[0]);
    FloatRows b = start_of(block.b, row, repeated[1]);
    FloatRows dst{block.dst + row * block.dst_stride * kBytes, kType};
    const auto step = [&](int64_t at, int count) {
      store_floats(dst, at, function(load_floats(a, at, count), load_floats(b, at, count)), count);
    };
    for (int64_t left = block.columns / kStep; left > 0; --left) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        fetch_for_later_store(dst, i * kLanes, i);
        step(i * kLanes, kLanes);
      }
      a.data += a_step * kStep;
      b.data += b_step * kStep;
      dst.data += kBytes * kStep;
    }
    for_each_vector(block.columns % kStep, step);
  }
}

template <class Function>
void combine_rows(const BinaryBlock& block, Function function) {
  with_float_type(block.dtype, [&]<DType kType>() { combine_rows_of<kType, 4>(block, function); });
}

void combine_floats(const BinaryBlock& block, BinaryOp op) {
  switch (op) {
    case BinaryOp::add:
      return combine_rows(block, [](F32 a, F32 b) { return a + b; });
    case BinaryOp::sub:
      return combine_rows(block, [](F32 a, F32 b) { return a - b; });
    case BinaryOp::mul:
      return combine_rows(block, [](F32 a, F32 b) { return a * b; });
    case BinaryOp::div:
      return combine_rows(block, [](F32 a, F32 b) { return a / b; });
    // NOLINTBEGIN(misc-redundant-expression): true for NaN.
    case BinaryOp::min:
      return combine_rows(block, [](F32 a, F32 b) { return a != a ? a : min(a, b); });
    case BinaryOp::max:
      return combine_rows(block, [](F32 a, F32 b) { return a != a ? a : max(a, b); });
    // NOLINTEND(misc-redundant-expression)
    case BinaryOp::pow:
      return combine_rows_of<DType::f32, 1>(block, [](F32 a, F32 b) { return raised_to(a, b); });
  }
}

LAYERCHECK_VARIANT(ElementwiseFamily, .combine = combine_floats);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
