#include "backends/cpu/kernels/glu.hpp"

#include "backends/cpu/simd/float_rows.hpp"
#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

[[gnu::flatten]] void multiply_by_up(const float* activated, FloatRows up, FloatRows dst, int64_t length) {
  for_each_vector(length, [&](int64_t at, int count) {
    store_floats(dst, at, load(activated + at, count) * load_floats(up, at, count), count);
  });
}

/// The sigmoid is 1 / (1 + 2^y).
template <DType kType, bool kIsCubic>
[[gnu::flatten, gnu::noinline]] void gate_row(GluRow row, F32 linear, F32 cubic) {
  constexpr int kTogether = 4;
  constexpr int kStep = kTogether * kLanes;
  row.gate.dtype = row.up.dtype = row.dst.dtype = kType;
  const auto divisors_at = [&]<int kCount>(F32(&divisors)[kCount], int64_t at, int count) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const F32 x = load_floats(row.gate, at + i * kLanes, count);
      divisors[i] = x * (kIsCubic ? fma(x * x, cubic, linear) : linear);
    }
    one_plus_exp2(divisors);
  };
  const auto write = [&](F32 divisor, int64_t at, int count) {
    store_floats(row.dst, at, load_floats(row.gate, at, count) / divisor * load_floats(row.up, at, count), count);
  };
  int64_t done = 0;
  for (; done + kStep <= row.length; done += kStep) {
    F32 divisors[kTogether];
    divisors_at(divisors, done, kLanes);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) write(divisors[i], done + i * kLanes, kLanes);
  }
  for (; done < row.length; done += kLanes) {
    const auto count = static_cast<int>(smaller(kLanes, row.length - done));
    F32 divisor[1];
    divisors_at(divisor, done, count);
    write(divisor[0], done, count);
  }
}

void gate_by_sigmoid(const GluRow& row, float linear, float cubic) {
  with_float_type(row.dst.dtype, [&]<DType kType>() {
    (cubic != 0 ? gate_row<kType, true> : gate_row<kType, false>)(row, sigmoid_rate(linear), sigmoid_rate(cubic));
  });
}

LAYERCHECK_VARIANT(GluFamily, .multiply = multiply_by_up, .gate_by_sigmoid = gate_by_sigmoid);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
