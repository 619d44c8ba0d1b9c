#include "backends/cpu/kernels/elementwise.hpp"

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

template <class Function>
[[gnu::flatten, gnu::noinline]] void combine_rows(BinaryBlock block, Function function) {
  // A value that repeats is read from a vector full of it, with a step of 0.
  float repeated[2][kLanes];
  const auto start_of = [](const BinaryInput& input, int64_t row, float* room) -> const float* {
    const float* first = input.data + row * input.row_stride;
    if (!input.repeats) return first;
    store(room, splat(*first));
    return room;
  };
  const int64_t a_mask = block.a.repeats ? 0 : -1;
  const int64_t b_mask = block.b.repeats ? 0 : -1;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* a = start_of(block.a, row, repeated[0]);
    const float* b = start_of(block.b, row, repeated[1]);
    float* dst = block.dst + row * block.dst_stride;
    for_each_vector(block.columns, [&](int64_t at, int count) {
      store(dst + at, function(load(a + (at & a_mask), count), load(b + (at & b_mask), count)), count);
    });
  }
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
      return combine_rows(block, [](F32 a, F32 b) { return raised_to(a, b); });
  }
}

LAYERCHECK_VARIANT(ElementwiseFamily, .combine = combine_floats);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
