#pragma once

// Every clone gives the same bits: each lane is its own sequential sum, and nothing is fused.
#if defined(__x86_64__) && !defined(__clang__)
#define LAYERCHECK_VECTOR_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define LAYERCHECK_VECTOR_CLONES
#endif
