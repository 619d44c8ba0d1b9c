#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {
namespace {

struct AttentionSubjects {
  /// Two sizes of prefill and two of decoding.
  Words sizes{"--queries 5 --keys 37 --head-size 16", "--queries 1 --keys 259 --head-size 64",
              "--queries 19 --keys 131 --head-size 32", "--queries 1 --keys 4099 --head-size 128"};
  Subject with(const std::string& flags) const { return {"attention --heads 4 --kv-heads 2 " + flags, sizes}; }

  Subject f32 = with("--dtype f32");
  Subject f16 = with("--dtype f16");
  Subject bf16 = with("--dtype bf16");
  Subject causal = with("--dtype bf16 --causal bottom_right");
  Subject window = with("--dtype bf16 --causal bottom_right --window 21");
  Subject boolean = with("--dtype f16 --mask boolean");
  Subject additive = with("--dtype f16 --mask additive");
  Subject capped = with("--dtype bf16 --softcap 30 --mask additive");
  Subject ragged = with("--dtype bf16 --batch 2 --ragged");
  Subject paged = with("--dtype f16 --page-size 16");
  Subject fp8 = with("--dtype f16 --type k=f8e4m3,v=f8e4m3 --quant k=0.02:0 --quant v=0.01:0");
  Subject f16_cache = with("--type k=f16,v=f16");
  Words few_tiles{"--queries 1 --keys 200 --head-size 64", "--queries 9 --keys 195 --head-size 32",
                  "--queries 1 --keys 1027 --head-size 64"};
  Subject tiles_f16{"attention --heads 4 --dtype f16", few_tiles};
  Subject tiles_bf16{"attention --heads 4 --dtype bf16", few_tiles};
  Subject more_queries{"attention --heads 2 --causal bottom_right --dtype f16",
                       {"--queries 7 --keys 5 --head-size 16", "--queries 67 --keys 35 --head-size 64"}};
};

Family attention_family() {
  using enum Quirk;
  static const AttentionSubjects on;
  const std::vector<const Subject*> types{&on.f32, &on.f16, &on.bf16};
  const std::vector<const Subject*> narrow{&on.f16,          &on.bf16,      &on.window,    &on.capped,
                                           &on.more_queries, &on.tiles_f16, &on.tiles_bf16};
  const std::vector<const Subject*> all{&on.f32, &on.f16, &on.bf16, &on.window, &on.boolean, &on.capped, &on.ragged};
  return {{{"attention: NaN from a fully masked row", hidden_row_divided, {&on.more_queries, &on.boolean}},
           {"attention: NaN from a masked first tile", hidden_tile_subtracted, {&on.window, &on.additive}},
           {"attention: masks with -10000", finite_mask, {&on.more_queries, &on.boolean}},
           {"attention: scales the mask too", scaled_mask, {&on.additive}},
           {"attention: one head's mask for all", first_head_of_mask, {&on.boolean, &on.additive}},
           {"attention: the other causal corner", other_causal_corner, {&on.causal, &on.more_queries}},
           {"attention: hides the diagonal", diagonal_hidden, {&on.causal, &on.window}},
           {"attention: a window one too wide", window_too_wide, {&on.window}},
           {"attention: KV head h % kv_heads", alternating_kv_heads, types},
           {"attention: no scale", score_scale_ignored, types},
           {"attention: no softcap", softcap_ignored, {&on.capped}},
           {"attention: softcap after the mask", softcap_after_mask, {&on.capped}},
           {"attention: ignores the block table", block_table_ignored, {&on.paged}},
           {"attention: ignores the lengths", lengths_ignored, {&on.ragged}},
           {"attention: 0 times what lies beyond", poison_times_zero, {&on.ragged}},
           {"attention: ignores an fp8 cache's scales", cache_scale_ignored, {&on.fp8}},
           {"attention: one padding key in the sum", padding_counted, types},
           {"attention: drops the last key", dropped_last_term, types},
           {"attention: sums not rescaled", sums_not_rescaled, types},
           {"attention: split keys joined unscaled", parts_not_rescaled, types},
           {"attention: maximum starts at 0", maximum_from_zero, types},
           {"attention: no maximum", maximum_skipped, types},
           {"attention: f16 accumulator, undeclared", f16_accumulator, {&on.f16_cache, &on.f16}},
           {"attention: 16-bit sums between tiles", stored_running_sums, {&on.tiles_f16, &on.tiles_bf16}},
           {"attention: q and k cut to TF32", tf32_inputs, {&on.f32}}},
          {{"attention: online", online_softmax, all},
           {"attention: split keys", split_keys, all},
           {"attention: powers of two", scaled_first, all},
           {"attention: weights in 16 bits", narrowed_softmax_weights, narrow},
           {"attention: matrix unit, declared", matrix_unit, {&on.f16, &on.bf16}, "truncating_accumulator"},
           {"attention: scores stored, declared", stored_scores, narrow, "rounded_intermediates"},
           {"attention: f16 accumulator, declared", f16_accumulator, {&on.f16_cache, &on.f16}, "f16_accumulator"}}};
}

const bool kHasAttentionFamily = add_family("attention", attention_family);

}  // namespace
}  // namespace layercheck::selftest
