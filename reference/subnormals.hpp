#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

/// Widens a budget to hold the answer for a device that reads subnormal inputs as zero. OpenCL and Arm's NEON let any
/// device do that in f32, of which bf16 is the upper half; in f16 it must be declared.
void allow_flushed_operands(const Question& question, const Answer& answer, const Declarations& declared,
                            Budget& budget);

}  // namespace layercheck::reference
