#pragma once

#include <cstdint>

namespace layercheck::cpu {

/// A set of processor features, a bit for each.
using Features = uint32_t;

/// Named as in the compiler's flags, which CMakeLists.txt makes from the same words.
namespace feature {
constexpr Features none = 0;
constexpr Features avx2 = 1 << 0;
constexpr Features fma = 1 << 1;
constexpr Features f16c = 1 << 2;
constexpr Features avx512f = 1 << 3;
constexpr Features avx512bw = 1 << 4;
constexpr Features avx512dq = 1 << 5;
constexpr Features avx512vl = 1 << 6;
constexpr Features simd = 1 << 7;  ///< NEON.
constexpr Features dotprod = 1 << 8;
constexpr Features fp16fml = 1 << 9;  ///< NEON's widening f16 multiply, which Arm calls FHM.
constexpr Features i8mm = 1 << 10;
constexpr Features bf16 = 1 << 11;  ///< NEON's.
constexpr Features avxvnni = 1 << 12;
constexpr Features avx512vnni = 1 << 13;
}  // namespace feature

Features processor_features();

}  // namespace layercheck::cpu
