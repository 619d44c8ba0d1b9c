#include "backends/cpu/features.hpp"

namespace layercheck::cpu {

/// Takes the place of the product's.
Features processor_features() {
  using namespace feature;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return none;
  return avx2 | fma | f16c | avxvnni | avx512f | avx512bw | avx512dq | avx512vl | avx512vnni;
}

}  // namespace layercheck::cpu
