#include "backends/cpu/kernels/kernels.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

// Constant, so that no code of this instruction set runs at start-up.
constinit const Isa kIsa{
    .name = LAYERCHECK_ISA_NAME,
    .lanes = kLanes,
    .tile_rows = kTileRows,
    .tile_vectors = kTileVectors,
    .integer_format = kIntegerFormat,
    .convert = convert,
    .copy_rows = copy_rows,
    .transpose = transpose,
    .activate = activate,
    .softmax_rows = softmax_rows,
    .softmax_columns = softmax_columns,
    .tile_kernels = tile_kernels,
    .add_scaled_rows = add_scaled_rows,
    .add_dot_products = add_dot_products,
    .scale_sums = scale_sums,
    .depthwise = depthwise,
    .winograd = kWinograd,
    .pool_bins = pool_bins,
    .spin = spin,
};

}  // namespace layercheck::cpu::LAYERCHECK_ISA
