#pragma once

#include <cstdint>

namespace layercheck::selftest {

/// One way in which a model kernel departs from the plainest code. The catalogue says which are faults.
enum class Quirk : uint8_t {
  none,
  // Attention

  // Sums
  reversed_sum,
  lane_sums,
  pairwise_sum,
  blocked_sum,
  shuffled_sum,
  fused_multiply_add,
  matrix_unit,
  early_matrix_unit,
  dropped_tail,
  dropped_last_term,
  overlapping_tail,
  f16_accumulator,
  stored_parts,
  f16_products,
  tf32_inputs,
  // After a sum
  lost_bias,
  doubled_bias,
  rounded_before_bias,
  activation_before_bias,
  // Stores
  truncating_store,
  flushed_subnormals,
  unwritten_tail,
  nhwc_output,
  // 8-bit arithmetic
  ties_away_from_zero,
  two_step_requantization,
  src_zero_point_ignored,
  weights_zero_point_ignored,
  saturating_pairs,
  first_channel_scale,
  q15_multiplier,
  wrapping_store,
  overflowing_conversion,
  // Low-bit formats
  swapped_nibbles,
  neighbouring_nibbles,
  unsigned_block_scale,
  short_group_factors,
  partial_block_stride,
  block_zero_points_ignored,
  fp4_without_subnormal,
  fp8_without_subnormals,
  offsets_summed_apart,
  int8_activations,
  truncated_activations,
  narrow_weights,

  // Matrices
  nhwc_flattening,
  transpose_ignored,
  alpha_on_c,
  first_batch_of_b,
  f16_scalars,
  stale_tile,
  // Convolution
  pad_off_by_one,
  pad_repeats_edge,
  pad_with_raw_zero,
  rows_wrap_around,
  flipped_filter,
  dilation_ignored,
  first_group_only,
  // Winograd
  f16_tiles,
  short_constants,
  stale_patch,
  transposed_filter,
  overhang_written,
  // Softmax
  online_softmax,
  scaled_first,
  maximum_skipped,
  padding_counted,
  wrong_axis,
  beta_ignored,
  cubic_exp,
  quartic_exp,
  f16_exp,
  integer_softmax,
  slightly_high,
  log_of_softmax,
  // Norms, rope and glu

  // Activations
  tanh_form_of_gelu,
  tanh_by_one_exp,
  nan_swallowed,
  // Data movement
  equal_extents_assumed,
  not_requantized,
  inverse_order,
  edge_blocks_skipped,
  // Elementwise, reductions, pooling and resize
  operands_swapped,
  flat_broadcast,
  quantization_of_a_for_b,
  power_by_logarithm,
  power_by_logarithm_with_sign,
  times_reciprocal,
  estimated_reciprocal,
  stored_before_activation,
  fixed_point_addition,
  short_fixed_point_addition,
  search_from_zero,
  mean_not_divided,
  mean_of_one_less,
  last_index_on_tie,
  compared_in_f16,
  sums_in_16_bits,
  window_padded_with_zeros,
  window_padding_miscounted,
  window_overhang_counted,
  other_coordinates,
  lower_pixel_on_tie,
  tie_blended,
  coordinates_rounded_down,
  step_of_16_bits,
  step_of_10_bits,
  edge_extrapolated,

  // Gather, slice, pad and transposed convolution

  // ROI align
  nested_interpolation,
  half_pixel_shift,
  swapped_sides,
  batch_index_ignored,
  unclamped_taps,
  outside_not_counted,
  grid_rounded_down,
  f16_coordinates,
};

}  // namespace layercheck::selftest
