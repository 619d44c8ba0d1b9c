// What the attention kernels for NVIDIA's tensor cores share. `q`, `k`, `v` and `dst` have the type MMA_TYPE and lie in
// aligned chunks. A warp takes 16 rows through KEYS keys at a time. The channels are padded to HEAD and VALUES.
#include "attention_rows.cl"
#include "warp.cl"

#define PANELS(channels) (((channels) + 63) / 64)
#define COPIER (ITEM % COPIERS)

/// Copies `rows` rows into panels. This work-item has a chunk of each panel in every (COPIERS / 8)-th row. Those rows
/// start at `rows_at`, and become zeros if that is negative.
INLINE void copy_rows(uint buffer, SOURCE data, const int* rows_at, int rows, int channels, int padded_channels) {
  EACH(i, rows * 8 / COPIERS) EACH(panel, PANELS(padded_channels)) {
    const int chunk = panel * 8 + COPIER % 8;
    if (chunk * 8 >= padded_channels) continue;
    start_copy(buffer + chunk_address(COPIER / 8 + i * (COPIERS / 8), chunk, 8, rows),
               data + 2 * (long)(rows_at[i] + COPIER % 8 * 8) + panel * 128, (rows_at[i] >= 0) & (chunk * 8 < channels),
               false);
  }
}

INLINE void place_keys(const AttentionParams* p, Access cache, AttentionStrides strides, SOURCE table, Stretch stretch,
                       int first_key, int* rows_at) {
  EACH(i, KEYS * 8 / COPIERS) {
    const int key = first_key + COPIER / 8 + i * (COPIERS / 8);
    rows_at[i] = key < stretch.end ? cache.offset + key_at(p, strides, table, stretch.head, key) : -1;
  }
}

/// The online softmax of a lane's two rows.
typedef struct {
  int2 first_visible;
  int2 end_visible;
  int2 in_mask;
  float2 peaks;   ///< Before the factor `slope`.
  float2 totals;  ///< Of this lane's own keys.
} Softmax;

/// `row` is the warp's first.
INLINE Softmax start_softmax(const AttentionParams* p, Stretch stretch, int row) {
  const int2 rows = min(row + (int)LANE / 4 + (int2)(0, 8), stretch.last_row);
  const int4 visible = (int4)(visible_keys(p, stretch.head, rows.x), visible_keys(p, stretch.head, rows.y));
  const Softmax softmax = {
      visible.xz, visible.yw,
      (int2)(row_at(p, p->mask_strides, stretch.head, rows.x), row_at(p, p->mask_strides, stretch.head, rows.y)),
      (float2)-INFINITY, (float2)0};
  return softmax;
}

/// Plain scores are scaled only inside their exponential.
INLINE float slope(const AttentionParams* p) {
  return p->is_plain ? p->scale : 1.0f;
}

INLINE float power_of_two(float exponent) {
  float power;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

INLINE float2 from_lane(float2 value, int distance) {
  float x, y;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(x) : "f"(value.x), "r"(distance));
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(y) : "f"(value.y), "r"(distance));
  return (float2)(x, y);
}

#define EACH_SCORE(j, i) EACH(j, KEYS / 8) EACH(i, 4)
#define OF_ROW(pair, i) ((i) < 2 ? (pair).x : (pair).y)

INLINE void hide_keys(const AttentionParams* p, SOURCE mask, const Softmax* softmax, int first_key,
                      float scores[KEYS / 8][4]) {
  const int own_key = first_key + LANE % 4 * 2;
  if (!p->is_plain) {
    EACH_SCORE(j, i) {
      const int key = min(own_key + 8 * j + i % 2, p->keys - 1);
      scores[j][i] = masked_score(p, mask, OF_ROW(softmax->in_mask, i), key, scores[j][i]);
    }
  }
  if (first_key >= softmax->first_visible.y && first_key + KEYS <= softmax->end_visible.x) return;
  const int2 first = softmax->first_visible - own_key, count = softmax->end_visible - softmax->first_visible;
  EACH_SCORE(j, i) {
    if (!within(8 * j + i % 2 - OF_ROW(first, i), OF_ROW(count, i))) scores[j][i] = -INFINITY;
  }
}

/// Turns products into weights. Returns the factors on what the rows have summed so far.
INLINE float2 weigh(const AttentionParams* p, SOURCE mask, Softmax* softmax, int first_key, float scores[KEYS / 8][4]) {
  hide_keys(p, mask, softmax, first_key, scores);
  float4 highest = vload4(0, scores[0]);
  UNROLL for (int j = 1; j < KEYS / 8; ++j) highest = fmax(highest, vload4(0, scores[j]));
  float2 peaks = fmax(fmax(highest.xz, highest.yw), softmax->peaks);
  peaks = fmax(peaks, from_lane(peaks, 1));
  peaks = fmax(peaks, from_lane(peaks, 2));
  const float rate = slope(p) * M_LOG2E_F;
  const float2 shifts = (float2)(shift_for(peaks.x), shift_for(peaks.y));
  const float2 falls = (softmax->peaks - shifts) * rate;
  const float2 factors = (float2)(power_of_two(falls.x), power_of_two(falls.y));
  softmax->peaks = peaks;
  // One multiply-add does for each score, unless rounding the scaled peak would move it far from 0.
  float2 scaled_shifts = shifts * rate;
  if (fmax(fabs(scaled_shifts.x), fabs(scaled_shifts.y)) > 4096.0f) {
    EACH_SCORE(j, i) scores[j][i] -= OF_ROW(shifts, i);
    scaled_shifts = 0;
  }
  float4 totals = 0;
  EACH(j, KEYS / 8) {
    EACH(i, 4) scores[j][i] = power_of_two(fma(scores[j][i], rate, -OF_ROW(scaled_shifts, i)));
    totals = j == 0 ? vload4(0, scores[j]) : totals + vload4(0, scores[j]);
  }
  softmax->totals = fma(softmax->totals, factors, totals.xz + totals.yw);
  return factors;
}

INLINE void rescale(float2 factors, float sums[VALUES / 8][4]) {
  EACH(j, VALUES / 8) EACH(i, 4) sums[j][i] *= OF_ROW(factors, i);
}

/// The weights of 16 keys, as a left factor.
INLINE uint4 weight_fragment(float weights[KEYS / 8][4], int step) {
  return (uint4)(narrow_pairs(MMA_TYPE, vload4(0, weights[2 * step])),
                 narrow_pairs(MMA_TYPE, vload4(0, weights[2 * step + 1])));
}

INLINE void store_partial_rows(const AttentionParams* p, global float2* partials, Stretch stretch, int row,
                               float2 peaks, float2 totals, float sums[VALUES / 8][4]) {
  EACH(lower, 2) {
    const int own_row = row + LANE / 4 + 8 * lower;
    if (own_row > stretch.last_row) continue;
    const int place = part_at(p, stretch.head, own_row, stretch.part);
    if (LANE % 4 == 0)
      partials[p->states_offset + place] = (float2)(OF_ROW(peaks, 2 * lower) * slope(p), OF_ROW(totals, 2 * lower));
    global float2* pairs = partials + 2 * place * p->value_quads.divisor + LANE % 4;
    EACH(j, VALUES / 8) if (8 * j < p->value_size) pairs[4 * j] = vload2(lower, sums[j]);
  }
}

INLINE void finish_rows(const AttentionParams* p, TARGET dst, global float4* partials, Stretch stretch, int row,
                        const Softmax* softmax, float sums[VALUES / 8][4], local uint4* panel) {
  float2 totals = softmax->totals + from_lane(softmax->totals, 1);
  totals += from_lane(totals, 2);
  if (p->is_split) {
    store_partial_rows(p, (global float2*)partials, stretch, row, softmax->peaks, totals, sums);
    return;
  }
  int rows_at[4];
  EACH(i, 4) {
    const int own_row = row + LANE / 8 + 4 * i;
    rows_at[i] = own_row <= stretch.last_row ? p->dst.offset + row_at(p, p->dst_strides, stretch.head, own_row) : -1;
  }
  const float4 shares = (1.0f / totals).xxyy;
  UNROLL for (int first = 0; first < VALUES / 8; first += 8) {
    const int count = min(VALUES / 8 - first, 8);
    uint2 fragments[8];
    EACH(j, count)
    fragments[j] = totals == 0.0f ? (uint2)0 : narrow_pairs(MMA_TYPE, vload4(0, sums[first + j]) * shares);
    store_panel(panel, fragments, count, dst, rows_at, 8 * first, p->value_size);
  }
}
