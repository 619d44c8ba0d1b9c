#pragma once

// One instruction set's hot loops. Isa says what each does.

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

void convert(const Planes& planes, DType from, DType to, const Rescale& rescale);
void scale_sums(const Planes& planes, const SumScaling& scaling, DType to, int32_t zero);
void copy_rows(const Planes& planes, int64_t element_bytes);
void transpose(const Planes& planes, int64_t element_bytes);
void activate(const Planes& planes, const ActivationFunction& function);
void softmax_rows(const Planes& planes, float beta, bool log);
void softmax_columns(const Planes& planes, float beta, bool log);
const TileKernels& tile_kernels(DType panel, int vectors);
void add_scaled_rows(const Planes& planes, const ThinOperand& left);
void add_dot_products(const Planes& planes, const ThinOperand& left);
void depthwise(const Window& window, const DepthwiseFilter& filter, const OutputBlock& dst);
void pool_bins(const float* image, const BinTaps& y, const BinTaps& x, const OutputBlock& dst);
double spin(int64_t rounds, bool integers);

extern const WinogradKernels kWinograd[kWinogradVariants];
extern const Isa kIsa;

LAYERCHECK_INLINE bool is_inside(const WindowSide& side, int64_t position) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(side.size);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
