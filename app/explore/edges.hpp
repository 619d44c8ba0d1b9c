#pragma once

#include "app/explore/sketch.hpp"

namespace layercheck::explore {

// Each draws one aspect of a case anew, favouring where kernels go wrong. They go by roles, and name no layer.

/// Switches, choices, scalars, axes and windows.
void vary_options(Sketch& sketch);
/// Mostly tiny, with one axis long, a few of middling length, all round, or one empty.
void vary_sizes(Sketch& sketch, double cost_limit, bool may_be_empty);
/// Layout, padding, formats, offsets, strides, and working in place.
void vary_storage(Sketch& sketch);
/// The low-bit formats that the layer offers for its operands.
void vary_low_bit_formats(Sketch& sketch);
/// Another float type or the other sign for some operands.
void mix_formats(Sketch& sketch);
void put_in_place_sometimes(Sketch& sketch, int one_in);
void vary_quantization(Sketch& sketch);
void vary_data(Sketch& sketch);

/// What a narrow kernel is most likely to take: default options, square windows, round sizes, symmetric weights.
void make_usual(Sketch& sketch);
/// Row-major, with the plainest choices that still do something.
void make_cheap(Sketch& sketch);
/// Lengthens one axis until a tensor has just over `elements`. False if none can be.
bool make_huge(Sketch& sketch, int64_t elements);

}  // namespace layercheck::explore
