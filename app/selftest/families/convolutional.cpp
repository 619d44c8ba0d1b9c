// Products, convolution, softmax, activations, copies and ROI align.

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

/// No size is a multiple of 4, so that each has a tail for a fault to lie in.
struct Subjects {
  Words dense_sizes{"--shape 3x7 --out-features 5", "--shape 5x131 --out-features 19",
                    "--shape 9x4099 --out-features 13", "--shape 3x65539 --out-features 7"};
  Subject dense{"fully_connected", dense_sizes, {"wide_exact"}};
  Subject dense_f16{"fully_connected --dtype f16", dense_sizes};
  Subject dense_bf16{"fully_connected --dtype bf16", dense_sizes};
  Subject dense_relu{"fully_connected --activation relu", dense_sizes};
  Subject dense_8bit{"fully_connected --dtype qasymm8 --quant weights=per_channel", dense_sizes};
  Subject dense_clamped{"fully_connected --dtype qasymm8 --quant dst=0.008:128", dense_sizes};
  Subject dense_on_image{"fully_connected --out-features 10",
                         {"--shape 1x3x2x2", "--shape 2x16x5x5", "--shape 3x512x7x7"}};
  Subject gemm{"gemm --batch 2 --alpha 0.75 --beta 1.5 --transpose-b",
               {"--m 3 --n 5 --k 7", "--m 17 --n 35 --k 67", "--m 33 --n 31 --k 1027", "--m 5 --n 7 --k 32771"},
               {"wide_exact"}};
  Subject gemm_f16{"gemm --dtype f16 --alpha 0.1 --beta 0.3", {"--m 17 --n 35 --k 67", "--m 33 --n 31 --k 1027"}};
  Subject dense_saturated{"fully_connected --dtype qasymm8_signed --quant dst=1e-12:0", dense_sizes};

  Words deep_sizes{"--shape 5x131 --out-features 19", "--shape 5x1027 --out-features 19",
                   "--shape 7x4099 --out-features 19", "--shape 7x16387 --out-features 19"};
  Subject deep(const std::string& flags, Quirk arithmetic = Quirk::none, bool has_network_data = false) const {
    return {"fully_connected " + flags, deep_sizes, {}, 2, arithmetic, has_network_data};
  }
  Subject tensor_f16 = deep("--dtype f16 --declares truncating_accumulator", Quirk::matrix_unit);
  Subject tensor_bf16 = deep("--dtype bf16 --declares truncating_accumulator", Quirk::matrix_unit);
  Subject tensor_f32 = deep("--declares truncating_accumulator", Quirk::early_matrix_unit);
  Subject tensor_positive = deep("--declares truncating_accumulator --fill uniform:0:1", Quirk::early_matrix_unit);
  Subject network_f32 = deep("--dtype f32", Quirk::none, true);
  Subject network_f16 = deep("--dtype f16 --declares truncating_accumulator", Quirk::matrix_unit, true);
  Subject network_bf16 = deep("--dtype bf16 --declares truncating_accumulator", Quirk::matrix_unit, true);
  Subject dense_constant = deep("--fill constant:0.3");
  Subject dense_in_f16 = deep("--dtype f16 --declares f16_accumulator", Quirk::f16_accumulator);
  Subject dense_stored = deep("--dtype bf16 --declares rounded_before_bias", Quirk::rounded_before_bias);
  Subject dense_split = deep("--dtype bf16 --declares rounded_partial_sums", Quirk::stored_parts);
  Subject dense_flushed =
      deep("--dtype f16 --declares flushes_subnormals --fill normal:0:0.005", Quirk::flushed_subnormals);
  Subject dense_two_steps = deep("--dtype qasymm8 --declares requantizes_twice", Quirk::two_step_requantization);

  Words image_sizes{"--shape 1x3x5x7 --out-channels 3", "--shape 2x9x13x11 --out-channels 6",
                    "--shape 1x33x29x27 --out-channels 9", "--shape 1x513x7x7 --out-channels 9"};
  Subject convolution{"convolution --kernel 3 --pad 1", image_sizes, {"wide_exact"}};
  Subject convolution_f16{"convolution --kernel 3 --pad 1 --dtype f16", image_sizes};
  Subject convolution_8bit{"convolution --kernel 3 --pad 1 --dtype qasymm8", image_sizes};
  Subject dilated_groups{"convolution --kernel 3 --pad 2 --dilation 2 --stride 2 --groups 3", image_sizes};
  Subject winograd_2x2{"convolution --kernel 3 --pad 1 --tile 2 --declares winograd:2x2", image_sizes};
  Subject winograd_4x4{"convolution --kernel 3 --pad 1 --tile 4 --declares winograd:4x4", image_sizes};
  Subject winograd_in_f16{"convolution --kernel 3 --pad 1 --tile 4 --declares winograd:4x4,winograd_f16",
                          image_sizes,
                          {},
                          2,
                          Quirk::f16_tiles};
  Subject winograd_unknown{"convolution --kernel 3 --pad 1 --tile 4 --declares winograd:4x4,winograd_other_points",
                           image_sizes};
  Words tile_sizes{"--shape 1x2x5x7", "--shape 2x9x13x11", "--shape 1x33x57x55"};
  Subject input_transform{"winograd_input_transform --kernel 3 --tile 4 --pad 1", tile_sizes};
  Subject output_transform{"winograd_output_transform --kernel 3 --tile 4", tile_sizes};
  Subject filter_transform{"winograd_filter_transform --tile 4",
                           {"--shape 1x2x3x3", "--shape 9x5x3x3", "--shape 65x63x3x3"}};

  Words row_sizes{"--shape 3x7", "--shape 5x131", "--shape 3x4099", "--shape 2x256003"};
  Words row_fills{"far_negative", "far_positive"};
  Subject softmax{"softmax", row_sizes, row_fills};
  Subject softmax_f16{"softmax --dtype f16", row_sizes, row_fills};
  Subject softmax_beta{"softmax --beta 0.5", row_sizes};
  Subject log_softmax{"softmax --log", row_sizes, {"uniform:-1000:1000"}};
  Subject softmax_fixed_point{"softmax --dtype qs16", {"--shape 3x7", "--shape 5x131", "--shape 3x1027"}};
  Subject softmax_flat{"softmax --fill uniform:-1:1", row_sizes};
  Subject softmax_narrow{"softmax --dtype f16 --declares softmax_f16_exp", row_sizes, {}, 2, Quirk::f16_exp};
  Subject softmax_scaled{"softmax --declares softmax_scales_first", row_sizes, {}, 2, Quirk::scaled_first};
  Subject softmax_approximate{"softmax --declares approximate_functions", row_sizes, {}, 2, Quirk::quartic_exp};
  Subject softmax_integers{"softmax --dtype qasymm8 --declares fixed_point_math",
                           {"--shape 3x7", "--shape 5x131"},
                           {},
                           2,
                           Quirk::integer_softmax};
  Subject softmax_of_channels{"softmax --axis 1", {"--shape 1x3x2x2", "--shape 2x21x9x9", "--shape 1x1001x7x7"}};

  // Only the largest holds all 65,536 values.
  Words flat_sizes{"--shape 3x7", "--shape 5x131", "--shape 3x65539"};
  Subject relu{"activation --activation relu --dtype f16", flat_sizes, {"all_values"}, 3};
  Subject tanh{"activation --activation tanh", flat_sizes, {"all_values"}, 3};
  Subject gelu{"activation --activation gelu", flat_sizes, {"all_values"}, 3};
  Subject gelu_8bit{"activation --activation gelu --dtype qasymm8", flat_sizes};

  Words joined_sizes{"--shapes 2x3+2x5+2x7", "--shapes 2x3x9x9+2x8x9x9+2x5x9x9",
                     "--shapes 1x31x57x57+1x32x57x57+1x32x57x57"};
  Subject concatenate{"concatenate --axis 1", joined_sizes};
  Subject concatenate_8bit{"concatenate --axis 1 --dtype qasymm8", joined_sizes};
  Subject permute{"permute --order 0x2x3x1", tile_sizes};

  Words box_sizes{"--shape 2x2x5x7 --boxes 6 --pooled 2", "--shape 2x5x21x27 --boxes 19 --pooled 7",
                  "--shape 2x3x201x273 --boxes 41 --pooled 7"};
  Subject roi_align{"roi_align --spatial-scale 0.25", box_sizes};
  Subject roi_align_f16{"roi_align --aligned --sampling-ratio 2 --dtype f16", box_sizes};
};

const Subjects& subjects() {
  static const Subjects all;
  return all;
}

std::vector<Specimen> faulty_convolutional_kernels() {
  using enum Quirk;
  const Subjects& on = subjects();
  const std::vector<const Subject*> on_matrix_units{&on.tensor_f16, &on.tensor_bf16, &on.tensor_f32,
                                                    &on.tensor_positive};
  const std::vector<const Subject*> on_network_data{&on.network_f32, &on.network_f16, &on.network_bf16};
  const std::vector<const Subject*> with_declarations{&on.dense_in_f16,    &on.dense_stored,    &on.dense_split,
                                                      &on.dense_flushed,   &on.dense_two_steps, &on.winograd_in_f16,
                                                      &on.winograd_unknown};
  return {
      {"tail of each sum dropped", dropped_tail, {&on.dense, &on.dense_f16, &on.gemm, &on.convolution}},
      {"last term dropped", dropped_last_term, {&on.dense, &on.dense_bf16, &on.winograd_4x4}},
      {"last term dropped on a tensor core", dropped_last_term, on_matrix_units},
      {"last term dropped on given data", dropped_last_term, on_network_data},
      {"last term dropped under a declaration", dropped_last_term, with_declarations},
      {"last vector overlaps the one before", overlapping_tail, {&on.dense, &on.gemm}},
      {"f16 accumulator", f16_accumulator, {&on.dense_f16, &on.convolution_f16}},
      {"products rounded to f16", f16_products, {&on.dense, &on.dense_f16}},
      {"TF32 inputs", tf32_inputs, {&on.dense, &on.gemm, &on.convolution}},
      {"bias lost", lost_bias, {&on.dense, &on.dense_f16, &on.dense_8bit, &on.convolution, &on.output_transform}},
      {"bias lost on a tensor core", lost_bias, on_matrix_units},
      {"bias lost on given data", lost_bias, on_network_data},
      {"bias lost under a declaration", lost_bias, with_declarations},
      {"bias added by both halves of a split sum", doubled_bias, {&on.dense, &on.convolution_f16}},
      {"activation before the bias", activation_before_bias, {&on.dense_relu}},
      {"store truncates", truncating_store, {&on.dense_f16, &on.dense_bf16, &on.softmax_f16, &on.roi_align_f16}},
      {"last elements not stored", unwritten_tail, {&on.dense, &on.softmax, &on.tanh}},
      {"output written as NHWC", nhwc_output, {&on.convolution, &on.roi_align}},
      {"NHWC input flattened as it lies", nhwc_flattening, {&on.dense_on_image}},
      {"gemm ignores transpose_b", transpose_ignored, {&on.gemm}},
      {"gemm scales c by alpha", alpha_on_c, {&on.gemm}},
      {"gemm uses the first b for every batch", first_batch_of_b, {&on.gemm}},
      {"gemm rounds alpha and beta to f16", f16_scalars, {&on.gemm_f16}},
      {"stale sums in the last tile", stale_tile, {&on.gemm}},
      {"padding off by one", pad_off_by_one, {&on.convolution, &on.input_transform}},
      {"padding repeats the edge", pad_repeats_edge, {&on.convolution}},
      {"windows wrap into the next row", rows_wrap_around, {&on.convolution, &on.convolution_8bit}},
      {"filter flipped", flipped_filter, {&on.convolution}},
      {"dilation ignored", dilation_ignored, {&on.dilated_groups}},
      {"every group reads the first", first_group_only, {&on.dilated_groups}},
      {"8-bit: zero point of src ignored", src_zero_point_ignored, {&on.dense_8bit, &on.gelu_8bit}},
      {"8-bit: zero point of weights ignored", weights_zero_point_ignored, {&on.dense_8bit, &on.convolution_8bit}},
      {"8-bit: padding holds raw 0", pad_with_raw_zero, {&on.convolution_8bit}},
      {"8-bit: pairs saturate in 16 bits", saturating_pairs, {&on.dense_8bit, &on.convolution_8bit}},
      {"8-bit: one scale for every channel", first_channel_scale, {&on.dense_8bit}},
      {"8-bit: multiplier cut to Q15", q15_multiplier, {&on.dense_8bit, &on.convolution_8bit}},
      {"integers round toward zero",
       truncating_store,
       {&on.dense_8bit, &on.gelu_8bit, &on.concatenate_8bit, &on.softmax_fixed_point}},
      {"8-bit: store wraps around", wrapping_store, {&on.dense_clamped}},
      {"8-bit: int32 overflows before the clamp", overflowing_conversion, {&on.dense_saturated}},
      {"Winograd: tiles kept in f16", f16_tiles, {&on.winograd_2x2, &on.winograd_4x4}},
      {"Winograd: constants of 4 decimals", short_constants, {&on.winograd_4x4, &on.filter_transform}},
      {"Winograd: stale patch at the border", stale_patch, {&on.winograd_2x2, &on.input_transform}},
      {"Winograd: filter transposed", transposed_filter, {&on.winograd_4x4, &on.filter_transform}},
      {"Winograd: overhang written", overhang_written, {&on.winograd_4x4, &on.output_transform}},
      {"softmax: tail left out of the sum",
       dropped_tail,
       {&on.softmax, &on.softmax_f16, &on.log_softmax, &on.softmax_flat}},
      {"softmax: tail lost under a declaration",
       dropped_tail,
       {&on.softmax_narrow, &on.softmax_scaled, &on.softmax_approximate, &on.softmax_integers}},
      {"softmax: 0.1% high",
       slightly_high,
       {&on.softmax, &on.softmax_flat, &on.softmax_scaled, &on.softmax_approximate}},
      {"softmax: sum kept in f16", f16_accumulator, {&on.softmax_f16}},
      {"softmax: maximum not subtracted", maximum_skipped, {&on.softmax}},
      {"softmax: zero padding counted", padding_counted, {&on.softmax, &on.softmax_f16}},
      {"softmax: wrong axis", wrong_axis, {&on.softmax_of_channels}},
      {"softmax: beta ignored", beta_ignored, {&on.softmax_beta}},
      {"softmax: exp by a cubic", cubic_exp, {&on.softmax}},
      {"softmax: log of the probabilities", log_of_softmax, {&on.log_softmax}},
      {"gelu in its tanh form", tanh_form_of_gelu, {&on.gelu}},
      {"tanh overflows in exp", tanh_by_one_exp, {&on.tanh}},
      {"relu turns NaN into 0", nan_swallowed, {&on.relu}},
      {"f16 subnormals flushed", flushed_subnormals, {&on.relu}},
      {"concatenate assumes equal extents", equal_extents_assumed, {&on.concatenate}},
      {"concatenate does not requantize", not_requantized, {&on.concatenate_8bit}},
      {"permute takes the inverse order", inverse_order, {&on.permute}},
      {"permute skips partial blocks", edge_blocks_skipped, {&on.permute}},
      {"ROI: half-pixel shift", half_pixel_shift, {&on.roi_align, &on.roi_align_f16}},
      {"ROI: x and y swapped", swapped_sides, {&on.roi_align}},
      {"ROI: batch index ignored", batch_index_ignored, {&on.roi_align}},
      {"ROI: taps not clamped at the border", unclamped_taps, {&on.roi_align, &on.roi_align_f16}},
      {"ROI: outside samples not counted", outside_not_counted, {&on.roi_align}},
      {"ROI: adaptive grid rounded down", grid_rounded_down, {&on.roi_align}},
      {"ROI: coordinates kept in f16", f16_coordinates, {&on.roi_align, &on.roi_align_f16}},
  };
}

std::vector<Specimen> correct_convolutional_kernels() {
  using enum Quirk;
  const Subjects& on = subjects();
  const std::vector<const Subject*> sums{&on.dense,         &on.dense_f16,       &on.dense_bf16,   &on.gemm,
                                         &on.convolution,   &on.convolution_f16, &on.winograd_4x4, &on.softmax,
                                         &on.softmax_f16,   &on.log_softmax,     &on.softmax_flat, &on.network_f32,
                                         &on.dense_constant};
  return {
      {"sums from last to first", reversed_sum, sums},
      {"sums in 8 lanes", lane_sums, sums},
      {"sums pairwise", pairwise_sum, sums},
      {"sums in blocks of 64", blocked_sum, sums},
      {"sums in any order, declared", shuffled_sum, sums, "nondeterministic"},
      {"fused multiply-add", fused_multiply_add, sums},
      {"f16 accumulator, declared", f16_accumulator, {&on.dense_f16, &on.convolution_f16}, "f16_accumulator"},
      {"sum rounded before the bias, declared",
       rounded_before_bias,
       {&on.dense_f16, &on.convolution_f16},
       "rounded_before_bias"},
      {"8-bit: ties away from zero", ties_away_from_zero, {&on.dense_8bit, &on.convolution_8bit, &on.concatenate_8bit}},
      {"8-bit: rounds twice, declared",
       two_step_requantization,
       {&on.dense_8bit, &on.convolution_8bit},
       "requantizes_twice"},
      {"Winograd: tiles kept in f16, declared", f16_tiles, {&on.winograd_2x2, &on.winograd_4x4}, "winograd_f16"},
      {"softmax: online", online_softmax, {&on.softmax, &on.softmax_f16, &on.softmax_beta, &on.log_softmax}},
      {"softmax: scales first, declared", scaled_first, {&on.softmax, &on.softmax_beta}, "softmax_scales_first"},
      {"ROI: nested interpolation", nested_interpolation, {&on.roi_align, &on.roi_align_f16}},
  };
}

const bool kHasConvolutionalFamily = add_family("a convolutional network", [] {
  return Family{faulty_convolutional_kernels(), correct_convolutional_kernels()};
});

}  // namespace
}  // namespace layercheck::selftest
