#pragma once

// For right kernels that change an input before they compute.

#include "reference/reference.hpp"

namespace layercheck::reference {

/// Whether a device may read subnormals of this float type as zero. OpenCL and Arm's NEON let any device do that in
/// f32, of which bf16 is the upper half; in f16 it must be declared.
bool may_flush(DType dtype, const Declarations& declared);
/// Widens a budget to hold the answer for such a device.
void allow_flushed_operands(const Question& question, const Answer& answer, const Declarations& declared,
                            Budget& budget);

/// Whether the first input is f32 and the second a 16-bit float, so that a kernel might round the one to the other.
bool has_narrower_second_input(const Problem& problem);
/// Widens a budget to hold the answer of such a kernel, if it declares Rounding::rounded_intermediates.
/// Weights that it decodes to 16 bits count as such a second input.
void allow_narrowed_input(const Question& question, const Answer& answer, const Declarations& declared, Budget& budget);

}  // namespace layercheck::reference
