// The norms, rope, glu and the activations that came with them.

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

struct NormSubjects {
  Words row_sizes{"--shape 8x7", "--shape 8x131", "--shape 8x4099"};
  Subject rms{"rms_norm", row_sizes};
  Subject rms_f16{"rms_norm --dtype f16 --residual", row_sizes};
  Subject rms_long{"rms_norm --dtype bf16", {"--shape 3x4099", "--shape 3x16387"}, {}, 1};
  Subject layer{"layer_norm", row_sizes};
  Subject layer_f16{"layer_norm --dtype f16", row_sizes};
  Subject layer_bf16{"layer_norm --dtype bf16 --residual", row_sizes};
  Subject layer_far{"layer_norm --input src=uniform:40000:40003", {"--shape 8x4", "--shape 8x67", "--shape 8x771"}};
  Subject layer_constant{"layer_norm --input src=constant:0.3", row_sizes};
  Subject layer_unfused{
      "layer_norm --dtype bf16 --declares rounded_intermediates", row_sizes, {}, 2, Quirk::rounded_steps};
  Words lone_rows{"--shape 1x64", "--shape 1x768", "--shape 1x4096"};
  Subject lone_row{"layer_norm", lone_rows};
  Subject lone_row_f16{"layer_norm --dtype f16", lone_rows};
  Subject small_groups{"group_norm --groups 2 --dtype bf16", {"--shape 1x4x4x4", "--shape 1x8x4x8", "--shape 2x8x8x8"}};
  Words group_sizes{"--shape 2x9x3x3", "--shape 2x15x9x7", "--shape 2x33x23x23"};
  Subject group{"group_norm --groups 3", group_sizes};
  Subject group_f16{"group_norm --groups 3 --activation swish --dtype f16", group_sizes};

  Words head_sizes{"--shape 1x2x3x10", "--shape 2x3x7x80", "--shape 1x2x67x128"};
  Subject rope{"rope --position 5", head_sizes};
  Subject rope_far{"rope --position 131072 --theta 500000 --interleaved", head_sizes};
  Subject rope_bf16{"rope --position 3001 --dtype bf16", head_sizes};
  Subject rope_partial{"rope --position 77 --rotary-size 6 --dtype f16", head_sizes};
  Subject rope_tables{"rope --table-rows 99 --dtype f16", head_sizes};
  Subject rope_unfused{
      "rope --position 3001 --dtype bf16 --declares rounded_intermediates", head_sizes, {}, 2, Quirk::rounded_steps};

  Words flat_sizes{"--shape 9x7", "--shape 5x131", "--shape 3x4099"};
  Subject swiglu{"glu", flat_sizes};
  Subject geglu{"glu --activation gelu --dtype bf16", flat_sizes};
  Subject function(const std::string& name) const { return {"activation --activation " + name, flat_sizes}; }
  Subject gelu_tanh = function("gelu_tanh");
  Subject hard_sigmoid = function("hard_sigmoid");
  Subject exp = function("exp");
  Subject log = function("log");
  Subject rsqrt = function("rsqrt");
  Subject erf = function("erf");
};

const NormSubjects& norm_subjects() {
  static const NormSubjects all;
  return all;
}

std::vector<Specimen> faulty_norm_kernels() {
  using enum Quirk;
  const NormSubjects& on = norm_subjects();
  return {
      {"norm: variance as E[x^2] - E[x]^2",
       one_pass_variance,
       {&on.layer, &on.layer_f16, &on.layer_far, &on.group, &on.lone_row, &on.lone_row_f16, &on.small_groups}},
      {"norm: epsilon left out", epsilon_left_out, {&on.rms, &on.layer_bf16, &on.group}},
      {"norm: epsilon outside the root",
       epsilon_outside_root,
       {&on.rms_f16, &on.layer, &on.layer_unfused, &on.group_f16}},
      {"norm: divides by n - 1", unbiased_variance, {&on.rms, &on.rms_long, &on.layer, &on.layer_f16, &on.group}},
      {"norm: divides by the padded length", padded_count, {&on.rms_f16, &on.layer}},
      {"norm: padding counted in the variance", padding_in_variance, {&on.layer, &on.layer_bf16}},
      {"norm: mean not subtracted", other_centering, {&on.layer, &on.group_f16}},
      {"rms_norm: mean subtracted", other_centering, {&on.rms, &on.rms_f16}},
      {"norm: tail of each sum dropped", dropped_tail, {&on.rms, &on.layer_f16, &on.group}},
      {"norm: sums in f16", f16_accumulator, {&on.rms_f16, &on.layer_f16}},
      {"norm: factor rounded to 16 bits", narrow_factor, {&on.rms_f16, &on.layer_f16, &on.group_f16}},
      {"norm: residual lost", residual_lost, {&on.rms_f16, &on.layer_bf16}},
      {"norm: bias lost", lost_bias, {&on.layer, &on.group_f16}},
      {"norm: scale left out", scale_left_out, {&on.rms, &on.layer}},
      {"norm: 1 + scale as the scale", one_plus_scale, {&on.rms_f16}},
      {"group_norm: a scale for each group", weights_by_group, {&on.group}},
      {"group_norm: first group's scale for all", first_group_only, {&on.group}},
      {"group_norm: activation before the bias", activation_before_bias, {&on.group_f16}},
      {"rope: the other pairing", other_pairing, {&on.rope, &on.rope_far, &on.rope_tables}},
      {"rope: position ignored", position_ignored, {&on.rope, &on.rope_far, &on.rope_tables}},
      {"rope: position off by one", position_off_by_one, {&on.rope, &on.rope_far, &on.rope_unfused}},
      {"rope: the sine's sign", sine_flipped, {&on.rope, &on.rope_tables}},
      {"rope: frequencies of the whole head", whole_head_frequencies, {&on.rope_partial}},
      {"rope: frequencies in bf16", bf16_frequencies, {&on.rope, &on.rope_far, &on.rope_bf16, &on.rope_unfused}},
      {"rope: positions in f16", f16_positions, {&on.rope_bf16}},
      {"rope: partner already overwritten", partner_overwritten, {&on.rope, &on.rope_partial}},
      {"glu: gate and up swapped", swapped_gate, {&on.swiglu, &on.geglu}},
      {"glu: gelu in its tanh form", tanh_form_of_gelu, {&on.geglu}},
      {"gelu_tanh in its erf form", erf_form_of_gelu, {&on.gelu_tanh}},
      {"hard_sigmoid with ONNX's slope", other_default_slope, {&on.hard_sigmoid}},
      {"exp from a cubic", cubic_exp, {&on.exp, &on.swiglu}},
      {"log with a short ln(2)", short_logarithm, {&on.log}},
      {"rsqrt from one Newton step", estimated_root, {&on.rsqrt}},
      {"erf from three terms", short_erf, {&on.erf}},
  };
}

std::vector<Specimen> correct_norm_kernels() {
  using enum Quirk;
  const NormSubjects& on = norm_subjects();
  const std::vector<const Subject*> centered{&on.layer,          &on.layer_f16,   &on.layer_bf16, &on.layer_far,
                                             &on.layer_constant, &on.group,       &on.group_f16,  &on.lone_row,
                                             &on.lone_row_f16,   &on.small_groups};
  const std::vector<const Subject*> summing{&on.rms,       &on.rms_long,  &on.layer,
                                            &on.layer_f16, &on.layer_far, &on.layer_constant};
  const std::vector<const Subject*> with_angles{&on.rope, &on.rope_far, &on.rope_bf16, &on.rope_partial};
  return {
      {"norm: Welford's updates", welford, centered},
      {"norm: Welford in lanes, merged", merged_welford, centered},
      {"norm: mean and factor folded in", folded_weights, centered},
      {"norm: sums backwards", reversed_sum, summing},
      {"norm: sums in lanes", lane_sums, summing},
      {"norm: sums in any order", shuffled_sum, summing},
      {"norm: scales first", scale_first, {&on.rms, &on.layer}},
      {"norm: reads the stored sum", stored_sum, {&on.rms_f16, &on.layer_bf16}, "", false},
      {"norm: divides the stored sum", stored_values, {&on.rms_f16, &on.layer_bf16}, "", false},
      {"rms_norm, glu: rounds, then multiplies", rounded_steps, {&on.rms_f16, &on.geglu}, "", false},
      {"each step rounded, declared",
       rounded_steps,
       {&on.layer_f16, &on.group_f16, &on.rope_partial, &on.rope_tables},
       "rounded_intermediates"},
      {"rope: frequencies by exp", frequencies_by_exp, with_angles},
      {"rope: frequencies by products", frequencies_by_products, with_angles},
      {"exp from a quartic, declared", quartic_exp, {&on.exp}, "approximate_functions"},
  };
}

const bool kHasNormFamily = add_family("norms, rope and glu", [] {
  return Family{faulty_norm_kernels(), correct_norm_kernels()};
});

}  // namespace
}  // namespace layercheck::selftest
