#include "backends/cpu/features.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace layercheck::cpu {

Features processor_features() {
  Features found = feature::none;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) found |= feature::avx2;
  if (__builtin_cpu_supports("fma")) found |= feature::fma;
  if (__builtin_cpu_supports("avx512f")) found |= feature::avx512f;
  if (__builtin_cpu_supports("avx512bw")) found |= feature::avx512bw;
  if (__builtin_cpu_supports("avx512dq")) found |= feature::avx512dq;
  if (__builtin_cpu_supports("avx512vl")) found |= feature::avx512vl;
  // Clang's builtin does not know F16C, which needs the same registers as AVX.
  unsigned int eax, ebx, ecx, edx;
  if (__builtin_cpu_supports("avx") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0)
    found |= feature::f16c;
#elif defined(__aarch64__)
  found |= feature::simd;
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) found |= feature::dotprod;
#endif
  return found;
}

}  // namespace layercheck::cpu
