// Joins the parts that the keys were cut into. A team of LANES work-items takes a quad of `dst`.
#include "attention_rows.cl"
#include "reduce.cl"

KERNEL attention_join(global const float4* restrict partials, TARGET dst, AttentionParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const int index = get_group_id(0) * (GROUP / LANES) + team_in_group();
  int number = min(index, p.all_quads - 1);
  const int quad_index = peel(&number, p.value_quads);
  const int row = peel(&number, p.head_rows);
  const Head head = find_head(&p, number);
  const int first = part_at(&p, head, row, 0);
  float peak = -INFINITY, total = 0;
  float4 sums = 0;
  _Pragma("unroll 4") for (int part = first + team_lane(); part < first + (int)p.parts.divisor; part += LANES) {
    const float2 state = ((global const float2*)partials)[p.states_offset + part];
    const float shift = shift_for(fmax(peak, state.x));
    const float kept = exp(peak - shift), added = exp(state.x - shift);
    peak = fmax(peak, state.x);
    total = total * kept + added * state.y;
    sums = sums * kept + added * partials[part * p.value_quads.divisor + quad_index];
  }
  const float share = exp(peak - shift_for(reduce(kMax, peak, scratch)));
  total = reduce(kAdd, total * share, scratch);
  sums *= share;
  sums.x = reduce(kAdd, sums.x, scratch);
  sums.y = reduce(kAdd, sums.y, scratch);
  sums.z = reduce(kAdd, sums.z, scratch);
  sums.w = reduce(kAdd, sums.w, scratch);
  if (index < p.all_quads && team_lane() == 0) store_row_quad(&p, dst, head, row, quad_index, sums, total);
}
