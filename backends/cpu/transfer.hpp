#pragma once

// Moves elements between views of any strides and types. All changes of layout and type in this backend happen here.

#include "backends/cpu/isa.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// From stored numbers to real ones, and back.
Rescale dequantizing(const Quantization& quant);
Rescale quantizing(const Quantization& quant);

/// Copies bit for bit if the types are equal and `rescale` changes nothing. See ConvertFamily for the pairs of types.
void transfer(const Isa& isa, const View& from, const View& to, const Rescale& rescale = {});

/// Calls `visit` with matrices that together cover a pair of views, whose rows are dense in both.
void for_each_plane(const ViewPair& views, FunctionRef<void(const Planes&)> visit);

}  // namespace layercheck::cpu
