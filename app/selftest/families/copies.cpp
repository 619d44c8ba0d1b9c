// Gather, slice, pad, convert and transposed convolution.

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

struct CopySubjects {
  Subject gather{"gather", {"--shape 11x7 --indices-shape 5", "--shape 3x67x5 --axis 1 --indices-shape 3x9"}};
  Subject long_gather{"gather --dtype f16 --indices-shape 23", {"--shape 5003x3", "--shape 32003x3"}};
  Subject block_gather{"gather --type src=q4_0 --indices-shape 5", {"--shape 7x32", "--shape 67x288"}};
  Subject slice{"slice --starts 1x-1 --ends 1000x0 --axes 0x-1 --steps 2x-3", {"--shape 6x11", "--shape 18x3x131"}};

  Words images{"--shape 1x2x5x7", "--shape 2x5x19x35"};
  Subject reflection{"pad --mode reflect --pads 1x2x3x1 --axes 2x3", images};
  Subject wrapping{"pad --mode wrap --pads 2x-1x7x3 --axes 2x3 --dtype f16", images};
  Subject pad_8bit{"pad --pads 1x2x3x1 --axes 2x3 --dtype qasymm8", images};

  Words rows{"--shape 7x131", "--shape 19x1027"};
  Subject to_f16{"convert --type dst=f16", rows};
  Subject to_bf16{"convert --type dst=bf16", rows};
  Subject to_e4m3{"convert --type dst=f8e4m3", rows};
  Subject to_e5m2{"convert --type dst=f8e5m2", rows};
  Subject quantize{"convert --type dst=qasymm8", rows};
  Subject quantize_ties{"convert --type dst=qasymm8_signed --quant dst=0.0078125:3", rows};
  Subject dequantize{"convert --type src=qasymm8_signed --quant src=per_channel", rows};

  Words maps{"--shape 1x6x3x5 --out-channels 4", "--shape 2x22x7x9 --out-channels 10",
             "--shape 1x258x7x5 --out-channels 6"};
  Subject upsampling{"transposed_convolution --kernel 3 --stride 2 --pad 1 --output-pad 1", maps};
  Subject upsampling_f16{"transposed_convolution --kernel 4x3 --stride 2 --output-pad 1 --groups 2 --dtype f16", maps};
  Subject with_gaps{"transposed_convolution --kernel 2 --stride 3", maps};
};

Family copy_family() {
  using enum Quirk;
  static const CopySubjects on;
  const std::vector<const Subject*> casts{&on.to_f16, &on.to_bf16, &on.to_e4m3, &on.to_e5m2};
  const std::vector<const Subject*> upsamplings{&on.upsampling, &on.upsampling_f16};
  return {
      {
          {"gather: negative indices clamped to 0", negative_index_clamped, {&on.gather, &on.block_gather}},
          {"gather: indices pass through f16", index_through_f16, {&on.long_gather}},
          {"gather: q4_0 nibbles taken as neighbours", block_halves_interleaved, {&on.block_gather}},
          {"slice: a negative step ascends", backward_slice_ascending, {&on.slice}},
          {"slice: count rounded down", slice_count_rounded_down, {&on.slice}},
          {"pad: reflection repeats the edge", reflection_repeats_edge, {&on.reflection}},
          {"pad: corners not filled", corners_unfilled, {&on.reflection, &on.wrapping}},
          {"pad: raw 0, not the zero point", pad_with_raw_zero, {&on.pad_8bit}},
          {"cast: truncates", truncating_store, casts},
          {"cast: ties away from zero", cast_ties_away, casts},
          {"cast: rounds twice, through f16", cast_through_f16, {&on.to_e4m3, &on.to_e5m2}},
          {"cast: fp8 does not saturate", unsaturated_cast, {&on.to_e4m3, &on.to_e5m2}},
          {"cast: subnormals flushed", flushed_subnormals, {&on.to_f16, &on.to_e5m2}},
          {"quantize: wraps around", wrapping_store, {&on.quantize}},
          {"quantize: passes through an int32", overflowing_conversion, {&on.quantize, &on.quantize_ties}},
          {"dequantize: one scale for all channels", first_channel_scale, {&on.dequantize}},
          {"deconvolution: filter flipped", flipped_filter, upsamplings},
          {"deconvolution: channel axes swapped", channel_axes_swapped, upsamplings},
          {"deconvolution: output_pad in front", output_pad_in_front, upsamplings},
          {"deconvolution: overlaps overwritten", overlaps_overwritten, upsamplings},
          {"deconvolution: adds to an f16 output", scattered_in_steps, {&on.upsampling_f16}},
          {"deconvolution: no bias in the gaps", bias_only_under_taps, {&on.with_gaps}},
      },
      {
          {"cast: flushes subnormals, declared", flushed_subnormals, {&on.to_f16}, "flushes_subnormals"},
          {"quantize: ties away from zero", ties_away_from_zero, {&on.quantize, &on.quantize_ties}},
          {"quantize: times the scale's reciprocal", reciprocal_scale, {&on.quantize, &on.quantize_ties}},
          {"deconvolution: adds in f16, declared", scattered_in_steps, {&on.upsampling_f16}, "rounded_partial_sums"},
          {"deconvolution: sums in 8 lanes", lane_sums, {&on.upsampling, &on.upsampling_f16, &on.with_gaps}},
      }};
}

const bool kHasCopyFamily = add_family("copies and transposed convolution", copy_family);

}  // namespace
}  // namespace layercheck::selftest
