#pragma once

// Moves elements between views of any strides and types. All changes of layout and type in this backend happen here.

#include "backends/cpu/isa.hpp"
#include "backends/cpu/view.hpp"
#include "layers/problem.hpp"

namespace layercheck::cpu {

/// From stored numbers to real ones, and back.
Rescale dequantizing(const Quantization& quant);
Rescale quantizing(const Quantization& quant);
Rescale requantizing(const Quantization& from, const Quantization& to, int64_t channel = 0);

bool keeps_bits(DType from, DType to, const Rescale& rescale);

/// Copies if it `keeps_bits`. Strides of `from` may be negative or 0. Neither side is made of blocks.
void transfer(const Isa& isa, const View& from, const View& to, const Rescale& rescale = {});

/// Of one core, for a problem that only moves its data.
double copying_cycles(const Problem& problem);

/// Calls `visit` with matrices that together cover a pair of views, whose rows are dense in both.
void for_each_plane(const ViewPair& views, FunctionRef<void(const Planes&)> visit);

}  // namespace layercheck::cpu
