#include "backends/cpu/isa.hpp"

#include <algorithm>
#include <bit>

namespace layercheck::cpu {

const std::vector<Isa>& available_isas() {
  static const std::vector<Isa> isas = [] {
    using namespace feature;
    const Features present = processor_features();
    std::vector<Isa> found;
    const auto offer = [&](const char* name, Features features) {
      if ((features & ~present) == 0) found.push_back({name, features});
    };
    constexpr Features kAvx2 = avx2 | fma | f16c;
    constexpr Features kAvx512 = kAvx2 | avx512f | avx512bw | avx512dq | avx512vl;
    offer("generic", none);
    offer("avx2", kAvx2);
    offer("avx_vnni", kAvx2 | avxvnni);
    offer("avx512", kAvx512);
    offer("avx512_vnni", kAvx512 | avx512vnni);
    offer("neon", simd);
    offer("neon_dot", simd | dotprod);
    offer("neon_fhm", simd | dotprod | fp16fml);
    offer("neon_i8mm", simd | dotprod | fp16fml | i8mm);
    offer("neon_bf16", simd | dotprod | fp16fml | i8mm | bf16);
    std::stable_sort(found.begin(), found.end(),
                     [](const Isa& a, const Isa& b) { return std::popcount(a.features) > std::popcount(b.features); });
    return found;
  }();
  return isas;
}

const Isa& best_isa(Features allowed) {
  const std::vector<Isa>& isas = available_isas();
  return *std::find_if(isas.begin(), isas.end(), [&](const Isa& isa) { return (isa.features & ~allowed) == 0; });
}

}  // namespace layercheck::cpu
