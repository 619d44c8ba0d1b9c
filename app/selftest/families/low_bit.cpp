// Products with low-bit weights.

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

struct LowBitSubjects {
  Words whole_blocks{"--shape 3x256 --out-features 5", "--shape 1x1024 --out-features 19",
                     "--shape 5x4096 --out-features 19", "--shape 2x14336 --out-features 19"};
  Words partial_blocks{"--shape 3x77 --out-features 5", "--shape 1x1027 --out-features 19",
                       "--shape 5x4099 --out-features 19"};
  Subject in(const std::string& flags, Quirk arithmetic = Quirk::none) const {
    return {"fully_connected --type weights=" + flags,
            flags.starts_with("int4") ? partial_blocks : whole_blocks,
            {},
            2,
            arithmetic};
  }
  Subject q4_0 = in("q4_0");
  Subject q4_k = in("q4_k --dtype f16");
  Subject q6_k = in("q6_k");
  Subject mxfp4 = in("mxfp4 --dtype bf16");
  Subject int4 = in("int4:32 --dtype f16");
  Subject int4_with_zeros = in("int4:64:zp");
  Subject fp8 = in("f8e4m3 --quant weights=per_channel --input weights=normal:0:0.2");
  Subject int8 = in("qasymm8 --quant weights=per_channel");
  Subject positive = in("q4_k --input src=uniform:0:1");
  Subject quantizing = in("q4_0 --declares int8_activations:32:f16", Quirk::int8_activations);
  Subject quantizing_halves = in("q8_0 --dtype f16 --declares int8_activations:32:f16", Quirk::int8_activations);
  Subject all_fp8 = in("f8e4m3,src=f8e4m3 --fill normal:0:1");
  Subject e4m3 = in("f8e4m3,src=f8e4m3");
  Subject e5m2 = in("f8e5m2,src=f8e5m2");
  Subject positive_fp8 = in("f8e4m3,src=f8e4m3 --fill uniform:0:1");
  Subject fp8_unit = in("f8e4m3,src=f8e4m3 --dtype bf16 --declares fp8_accumulator", Quirk::fp8_matrix_unit);
  Subject decoding = in("int4:32 --dtype f16 --declares rounded_weights", Quirk::narrow_weights);
};

Family low_bit_family() {
  using enum Quirk;
  static const LowBitSubjects on;
  return {{{"low-bit: nibbles swapped", swapped_nibbles, {&on.q4_0, &on.q4_k, &on.mxfp4, &on.int4}},
           {"low-bit: halves taken as neighbours", neighbouring_nibbles, {&on.q4_0, &on.mxfp4}},
           {"low-bit: scale loses its sign", unsigned_block_scale, {&on.q4_0, &on.int4}},
           {"q4_k: factors lose their high bits", short_group_factors, {&on.q4_k}},
           {"int4: stride without the partial block", partial_block_stride, {&on.int4, &on.int4_with_zeros}},
           {"int4: zero points taken as 8", block_zero_points_ignored, {&on.int4_with_zeros}},
           {"mxfp4: 0.5 read as 0.75", fp4_without_subnormal, {&on.mxfp4}},
           {"fp8: subnormals flushed", fp8_without_subnormals, {&on.fp8}},
           {"low-bit: first channel's scale", first_channel_scale, {&on.fp8, &on.int8}},
           {"low-bit: int8 activations, undeclared", int8_activations, {&on.q4_0, &on.q6_k, &on.int4}},
           {"low-bit: f16 weights, undeclared", narrow_weights, {&on.q4_0, &on.q6_k, &on.int4_with_zeros}},
           {"fp8: 14-bit sums, undeclared", fp8_matrix_unit, {&on.all_fp8, &on.positive_fp8, &on.e4m3, &on.e5m2}},
           {"int8 activations: truncated", truncated_activations, {&on.quantizing, &on.quantizing_halves}},
           {"low-bit: last term dropped", dropped_last_term, {&on.q6_k, &on.quantizing, &on.decoding, &on.fp8_unit}},
           {"low-bit: bias lost", lost_bias, {&on.q4_k, &on.quantizing, &on.decoding}}},
          {{"fp8: 14-bit sums, declared",
            fp8_matrix_unit,
            {&on.all_fp8, &on.positive_fp8, &on.e4m3, &on.e5m2},
            "fp8_accumulator"},
           {"low-bit: offsets summed apart",
            offsets_summed_apart,
            {&on.q4_0, &on.q4_k, &on.int4_with_zeros, &on.int8, &on.positive, &on.quantizing}},
           {"low-bit: weights in 16 bits, declared",
            narrow_weights,
            {&on.q4_k, &on.mxfp4, &on.int4, &on.positive},
            "rounded_weights"}}};
}

const bool kHasLowBitFamily = add_family("low-bit weights", low_bit_family);

}  // namespace
}  // namespace layercheck::selftest
