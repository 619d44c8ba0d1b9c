// Elementwise arithmetic, reductions, pooling and resize.

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

struct SubjectsBetweenProducts {
  Words pairs{"--shapes 2x3x5x7+3x1x1", "--shapes 2x9x13x11+2x9x1x1", "--shapes 33x1x7+33x57x1"};
  Subject sub{"elementwise --op sub", pairs};
  Subject div{"elementwise --op div", pairs};
  Subject pow{"elementwise --op pow", {"--shapes 5x7+7", "--shapes 5x131+1", "--shapes 9x1027+9x1027"}};
  Subject max{"elementwise --op max", {"--shapes 9x17+9x17", "--shapes 5x131+131"}, {"specials"}};
  Subject add_f16{"elementwise --op add --dtype f16", pairs};
  Subject mul_gelu_f16{"elementwise --op mul --activation gelu --dtype f16", pairs};
  Words byte_pairs{"--shapes 9x67+9x67", "--shapes 131x1+131"};
  Subject add_8bit{"elementwise --op add --activation relu --dtype qasymm8_signed", byte_pairs};
  Subject sub_8bit{"elementwise --op sub --dtype qasymm8", byte_pairs};
  Subject mul_8bit{"elementwise --op mul --dtype qasymm8_signed", byte_pairs};

  Words rows{"--shape 9x7 --axes 1", "--shape 2x9x13x11 --axes 2x3", "--shape 4099x9 --axes 0",
             "--shape 5x65539 --axes 1"};
  Words shorter_rows{rows.begin(), rows.end() - 1};
  Subject sum{"reduce --op sum", rows};
  Subject sum_f16{"reduce --op sum --dtype f16", rows};
  Subject sum_constant{"reduce --op sum --fill constant:0.3", rows};
  Subject mean{"reduce --op mean", shorter_rows};
  Subject mean_8bit{"reduce --op mean --dtype qasymm8", {"--shape 67x1027 --axes 1", "--shape 1x35x29x27 --axes 2x3"}};
  Subject largest{"reduce --op max", rows, {"sprinkled:nan"}};
  Subject smallest{"reduce --op min --dtype qasymm8_signed", rows};
  Subject argmax{"reduce --op argmax", rows};
  Subject argmax_8bit{"reduce --op argmax --dtype qasymm8", rows};

  Words images{"--shape 1x3x6x8", "--shape 2x9x14x12", "--shape 1x33x56x56"};
  Subject max_pool{"pooling --op max --kernel 3 --stride 2 --pad 1", images, {"sprinkled:nan"}};
  Subject max_pool_8bit{"pooling --op max --kernel 3 --stride 2 --pad 1 --dtype qasymm8_signed", images};
  Subject dilated_pool{"pooling --op max --kernel 2 --dilation 2", images};
  Subject average{"pooling --op average --kernel 3 --pad 1", images};
  Subject average_8bit{"pooling --op average --kernel 3 --pad 1 --dtype qasymm8", images};
  Subject counted_average{"pooling --op average --kernel 3 --stride 2 --pad 1 --count-pad --ceil-mode", images};
  Subject global_f16{"pooling --op average --dtype f16",
                     {"--shape 1x35x7x7 --kernel 7", "--shape 1x9x57x55 --kernel 57x55"}};

  Words scalings{"--shape 1x3x5x7 --size 15x21", "--shape 1x2x26x14 --size 44x46",
                 "--shape 1x1x201x273 --size 301x600"};
  Subject nearest{"resize --mode nearest", scalings};
  Subject nearest_asymmetric{"resize --mode nearest --coordinates asymmetric", scalings};
  Subject nearest_corners{"resize --mode nearest --coordinates align_corners --dtype qasymm8", scalings};
  Subject nearest_tripled{"resize --mode nearest --coordinates asymmetric",
                          {"--shape 1x3x5x7 --size 15x21", "--shape 1x2x40x30 --size 120x90"}};
  Subject nearest_halved{"resize --mode nearest", {"--shape 1x3x6x8 --size 3x4", "--shape 2x5x56x56 --size 28"}};
  Subject bilinear{"resize --mode bilinear", scalings};
  Subject bilinear_corners{"resize --mode bilinear --coordinates align_corners --dtype f16", scalings};
  Subject bilinear_8bit{"resize --mode bilinear --dtype qasymm8_signed", scalings};
};

Family family_between_products() {
  using enum Quirk;
  static const SubjectsBetweenProducts on;
  const std::vector<const Subject*> sums{&on.sum, &on.sum_f16, &on.sum_constant, &on.mean, &on.average, &on.global_f16};
  const std::vector<const Subject*> resizes{&on.nearest,  &on.nearest_asymmetric, &on.nearest_corners,
                                            &on.bilinear, &on.bilinear_corners,   &on.bilinear_8bit};
  return {
      {
          {"elementwise: operands swapped", operands_swapped, {&on.sub, &on.div, &on.pow, &on.sub_8bit}},
          {"elementwise: b repeated, not broadcast", flat_broadcast, {&on.sub, &on.add_f16}},
          {"elementwise: b has the scale of a", quantization_of_a_for_b, {&on.add_8bit, &on.mul_8bit}},
          {"elementwise: fixed point of 4 bits", short_fixed_point_addition, {&on.add_8bit, &on.sub_8bit}},
          {"elementwise: store truncates", truncating_store, {&on.add_f16, &on.add_8bit}},
          {"elementwise: rounded before activation", stored_before_activation, {&on.mul_gelu_f16}},
          {"elementwise: reciprocal of 16 bits", estimated_reciprocal, {&on.div}},
          {"elementwise: pow of a negative base", power_by_logarithm, {&on.pow}},
          {"maximum skips NaN", nan_swallowed, {&on.max, &on.largest, &on.max_pool}},
          {"reduce: tail dropped",
           dropped_tail,
           {&on.sum, &on.sum_f16, &on.mean, &on.largest, &on.smallest, &on.argmax}},
          {"reduce: f16 accumulator", f16_accumulator, {&on.sum_f16}},
          {"reduce: sum for mean", mean_not_divided, {&on.mean, &on.mean_8bit}},
          {"reduce: mean over one term less", mean_of_one_less, {&on.mean}},
          {"reduce: bytes summed in 16 bits", sums_in_16_bits, {&on.mean_8bit}},
          {"reduce: search starts from 0", search_from_zero, {&on.largest, &on.smallest, &on.argmax}},
          {"reduce: last index on a tie", last_index_on_tie, {&on.argmax, &on.argmax_8bit}},
          {"reduce: compared in f16", compared_in_f16, {&on.largest, &on.argmax}},
          {"pooling: maximum pads with zeros", window_padded_with_zeros, {&on.max_pool, &on.max_pool_8bit}},
          {"pooling: padding miscounted",
           window_padding_miscounted,
           {&on.average, &on.average_8bit, &on.counted_average}},
          {"pooling: overhang counted", window_overhang_counted, {&on.counted_average}},
          {"pooling: dilation ignored", dilation_ignored, {&on.dilated_pool}},
          {"pooling: f16 accumulator", f16_accumulator, {&on.global_f16}},
          {"resize: other coordinate mode",
           other_coordinates,
           {&on.nearest_corners, &on.bilinear, &on.bilinear_corners, &on.bilinear_8bit}},
          {"resize: nearest rounds down", coordinates_rounded_down, {&on.nearest, &on.nearest_corners}},
          {"resize: nearest blends at a tie", tie_blended, {&on.nearest_halved}},
          {"resize: step cut to 16 bits", step_of_16_bits, {&on.nearest_tripled, &on.bilinear}},
          {"resize: coordinates kept in f16", f16_coordinates, {&on.bilinear, &on.bilinear_corners}},
          {"resize: edge extrapolated", edge_extrapolated, {&on.bilinear, &on.bilinear_8bit}},
      },
      {
          {"elementwise: TFLite's addition", fixed_point_addition, {&on.add_8bit, &on.sub_8bit}},
          {"elementwise: pow by its logarithm", power_by_logarithm_with_sign, {&on.pow}},
          {"elementwise: times the reciprocal", times_reciprocal, {&on.div}},
          {"elementwise: unfused, declared", stored_before_activation, {&on.mul_gelu_f16}, "rounded_intermediates"},
          {"TFLite's product and mean, declared",
           two_step_requantization,
           {&on.mul_8bit, &on.mean_8bit, &on.average_8bit},
           "requantizes_twice"},
          {"reduce and pooling: in 8 lanes", lane_sums, sums},
          {"reduce and pooling: pairwise", pairwise_sum, sums},
          {"reduce and pooling: in any order", shuffled_sum, sums},
          {"reduce: f16 accumulator, declared", f16_accumulator, {&on.sum_f16, &on.global_f16}, "f16_accumulator"},
          {"reduce: parts stored, declared", stored_parts, {&on.sum_f16}, "rounded_partial_sums"},
          {"resize: divides by the inverse scale", times_reciprocal, resizes},
          {"resize: lower pixel on a tie", lower_pixel_on_tie, {&on.nearest, &on.nearest_corners, &on.nearest_halved}},
          {"resize: nested interpolation", nested_interpolation, {&on.bilinear, &on.bilinear_corners}},
          {"resize: 10-bit scale, declared", step_of_10_bits, {&on.bilinear_8bit}, "fixed_point_math"},
      }};
}

const bool kHasFamilyBetweenProducts = add_family("between the products", family_between_products);

}  // namespace
}  // namespace layercheck::selftest
