#include "backends/cpu/features.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace layercheck::cpu {

// Weak, for the tests that emulate what this processor lacks.
[[gnu::weak]] Features processor_features() {
  Features found = feature::none;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) found |= feature::avx2;
  if (__builtin_cpu_supports("fma")) found |= feature::fma;
  if (__builtin_cpu_supports("avx512f")) found |= feature::avx512f;
  if (__builtin_cpu_supports("avx512bw")) found |= feature::avx512bw;
  if (__builtin_cpu_supports("avx512dq")) found |= feature::avx512dq;
  if (__builtin_cpu_supports("avx512vl")) found |= feature::avx512vl;
  if (__builtin_cpu_supports("avx512vnni")) found |= feature::avx512vnni;
  // Clang's builtin knows neither F16C nor AVX-VNNI, which need the same registers as AVX.
  if (__builtin_cpu_supports("avx")) {
    unsigned int eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0) found |= feature::f16c;
    const bool has_second_leaf = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && eax >= 1;
    if (has_second_leaf && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0)
      found |= feature::avxvnni;
  }
#elif defined(__aarch64__)
  found |= feature::simd;
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) found |= feature::dotprod;
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDFHM) != 0) found |= feature::fp16fml;
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) found |= feature::i8mm;
  if ((getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0) found |= feature::bf16;
#endif
  return found;
}

}  // namespace layercheck::cpu
