/* What the library behind a fault accepts at all. */
#pragma once

#include <layercheck/plugin.h>
#include <stdbool.h>

typedef bool Scope(const lc_problem* problem);

Scope anything, dense_8_bit_relu, dense_f32, dense_f32_identity, dense_f16_in_blocks_of_16, dense_8_bit_softmax,
    int8_softmax_of_rows, f32_softmax_of_rows, depthwise_f32, symmetric_int8, symmetric_int8_even_channels,
    symmetric_int8_depthwise_3x3;

/* What the right kernels accept with PLANTED_CORNER=<corner>. */
bool is_in_corner(const lc_problem* problem, const char* corner);
