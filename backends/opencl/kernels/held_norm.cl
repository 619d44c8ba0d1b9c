// A group norm with one read, for NVIDIA's GPUs. A work-group holds a segment of a slab in local memory, CHUNKS chunks
// for each work-item. If the slab is SHARED, its other work-groups tell it the moments of their segments. If those do
// not come, it goes round the slab and measures them itself, which gives the same bits. A team of LANES work-items
// looks after each group, and each of them reads up to RECORDS moments.
#include "activation.cl"
#include "reduce.cl"
#include "row_params.h"
#include "warp.cl"

#define QUADS (4 / BYTES)  // In a chunk.
#define PARTS (CHANNELS_LAST ? 4 * QUADS : 1)

/// The chunks of a segment that one work-item holds.
typedef struct {
  int first_line;
  int at;
  int count;
} Column;

INLINE int segment_lines(const HeldNormParams* p, int segment) {
  return min(p->segment_lines, p->lines - segment * p->segment_lines);
}

INLINE Column hold_segment(const HeldNormParams* p, SOURCE src, int origin, int segment, local uint4* held) {
  int line = ITEM;
  const int chunk = peel(&line, p->width), end = line < p->lines_abreast ? segment_lines(p, segment) : 0;
  Column column = {segment * p->segment_lines + line, 0, 0};
  column.at = origin + column.first_line * p->line_stride + chunk * (4 * QUADS);
  global const uchar* from = src + (long)(p->src.offset + column.at) * BYTES;
  const long step = (long)p->lines_abreast * p->line_stride * BYTES;
  _Pragma("unroll 4") for (; line < end; line += p->lines_abreast, from += step) {
    start_copy((uint)(size_t)(held + column.count++ * GROUP), from, true, false);
  }
  COMMIT_COPIES;
  return column;
}

INLINE float4 quad_of(const HeldNormParams* p, uint4 chunk, int q) {
  return decode(p->src, q == 0 ? chunk : chunk.zwzw);
}

/// The group in the slab to which an element of this work-item's chunks belongs.
INLINE int group_of(const HeldNormParams* p, int element) {
  int line = ITEM;
  return CHANNELS_LAST ? quotient(peel(&line, p->width) * PARTS + element, p->group_parts) : 0;
}

/// Spreads a value of each group over the elements of this work-item's chunks.
INLINE void by_element(const HeldNormParams* p, local const float* of_groups, float4* values) {
  EACH(i, 4 * QUADS)((float*)values)[i] = of_groups[group_of(p, i)];
}

/// Adds up the held elements, or the squares of their distances from `means`. Each team gets the total of its group.
INLINE float group_total(const HeldNormParams* p, local const uint4* held, int count, const float4* means, bool squares,
                         local float* parts) {
  float4 sums[QUADS] = {(float4)0};
  _Pragma("unroll 4") for (int i = 0; i < count; ++i) {
    EACH(q, QUADS) {
      const float4 value = quad_of(p, held[i * GROUP], q);
      sums[q] += squares ? (value - means[q]) * (value - means[q]) : value;
    }
  }
  if (CHANNELS_LAST) {
    EACH(q, QUADS)((local float4*)parts)[ITEM * QUADS + q] = sums[q];
  } else {
    const float4 all = QUADS == 1 ? sums[0] : sums[0] + sums[QUADS - 1];
    parts[ITEM] = (all.x + all.y) + (all.z + all.w);
  }
  SYNC_GROUP;
  float total = 0;
  const int end = team_in_group() < p->slab_groups ? p->lines_abreast * p->group_parts.divisor : 0;
  _Pragma("unroll 4") for (int part = team_lane(); part < end; part += LANES) {
    int line = part;
    const int channel = team_in_group() * p->group_parts.divisor + peel(&line, p->group_parts);
    total += parts[CHANNELS_LAST ? line * p->slab_channels + channel : part];
  }
  return reduce_in_warp(kAdd, total, LANES);
}

/// A record has a segment's sum, and its squares around its own mean. Each shares a word with the number of the run, so
/// it needs no fence and no clearing.
INLINE void publish(global ulong2* record, float2 moments, uint run) {
  __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};"
                   :
                   : "l"(record), "l"(upsample(run, as_uint(moments.x))), "l"(upsample(run, as_uint(moments.y)))
                   : "memory");
}

/// Reads this work-item's share of the `count` records of its group. Nothing promises that the other work-groups run
/// meanwhile, so after some milliseconds all work-items give up together, and return false.
INLINE bool collect(global const ulong2* records, int count, uint run, float2* moments) {
  const int kMostLooks = 4096;
  ulong sums[RECORDS], squares[RECORDS];
  EACH(i, RECORDS) sums[i] = squares[i] = upsample(run - (i * LANES + team_lane() < count), 0u);
#define HAS_COME(i) ((sums[i] >> 32 == run) & (squares[i] >> 32 == run))
  uint has_all = 0;
  _Pragma("nounroll") for (int look = 0; look < kMostLooks && !has_all; ++look) {
    bool had[RECORDS];
    EACH(i, RECORDS) had[i] = HAS_COME(i);
    EACH(i, RECORDS) {
      __asm__ volatile("{ .reg .pred had; setp.ne.u32 had, %3, 0; @!had ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2]; }"
                       : "+l"(sums[i]), "+l"(squares[i])
                       : "l"(records + team_lane() + i * LANES), "r"((uint)had[i])
                       : "memory");
    }
    has_all = 1;
    EACH(i, RECORDS) has_all &= HAS_COME(i);
  }
  EACH(i, RECORDS) moments[i] = as_float2((uint2)((uint)sums[i], (uint)squares[i]));
  SYNC_WARP;
  __asm__ volatile("{ .reg .pred all; setp.ne.u32 all, %0, 0; bar.red.and.pred all, 0, all; selp.u32 %0, 1, 0, all; }"
                   : "+r"(has_all)
                   :
                   : "memory");
  return has_all;
}

/// Of a whole group, from its segments'.
INLINE float2 joined(const HeldNormParams* p, const float2* moments) {
  float sum = 0, squares = 0;
  EACH(i, RECORDS) sum += moments[i].x;
  sum = reduce_in_warp(kAdd, sum, LANES);
  const float mean = sum / (p->lines * p->line_elements);
  EACH(i, RECORDS) {
    const int segment = i * LANES + team_lane();
    if (segment >= p->segments.divisor) continue;
    const float count = segment_lines(p, segment) * p->line_elements, gap = moments[i].x / count - mean;
    squares += moments[i].y + gap * gap * count;
  }
  return (float2)(sum, reduce_in_warp(kAdd, squares, LANES));
}

/// The scales and biases for this work-item's chunk of a line.
INLINE void read_weights(const HeldNormParams* p, SOURCE scale, SOURCE bias, int slab, int line, float4* scales,
                         float4* biases) {
  int item = ITEM;
  const int channel =
      slab * p->slab_channels + (CHANNELS_LAST ? peel(&item, p->width) * PARTS : quotient(line, p->channel_lines));
  EACH(q, QUADS) {
    const int at = CHANNELS_LAST ? channel + 4 * q : channel;
    scales[q] = load(p->scale, scale, at, 0, 4);
    biases[q] = load(p->bias, bias, at, 0, p->has_bias ? 4 : 0);
  }
}

KERNEL held_norm(SOURCE src, SOURCE scale, SOURCE bias, global ulong2* records, global uint* runs, TARGET dst,
                 HeldNormParams p) {
  SPECIALIZE
  local uint4 memory[CHUNKS * GROUP];
  local float parts[GROUP * PARTS] __attribute__((aligned(16)));
  local float group_means[MOST_GROUPS], group_factors[MOST_GROUPS];
  local uint4* held = memory + ITEM;
  const int segments = p.segments.divisor, group = team_in_group();
  const bool leads = team_lane() == 0 && group < p.slab_groups;
  int image = get_group_id(0);
  int segment = peel(&image, p.segments);
  records += (image * p.slab_groups + group) * segments;
  const int slab = peel(&image, p.slabs);
  const uint run = SHARED ? runs[get_group_id(0)] + 1 : 0;

  Column column;
  float2 moments;
  float4 means[QUADS], factors[QUADS], scales[QUADS], biases[QUADS];
  _Pragma("nounroll") for (int turn = 0;; ++turn) {
    column = hold_segment(&p, src, image * p.image_stride + slab * p.slab_stride, segment, held);
    read_weights(&p, scale, bias, slab, min(column.first_line, p.lines - 1), scales, biases);
    AWAIT_ALL_BUT(0);
    moments.x = group_total(&p, held, column.count, means, false, parts);
    if (leads) group_means[group] = moments.x / (segment_lines(&p, segment) * p.line_elements);
    SYNC_GROUP;
    by_element(&p, group_means, means);
    moments.y = group_total(&p, held, column.count, means, true, parts);
    if (!SHARED) break;
    if (leads) publish(records + segment, moments, run);
    float2 all[RECORDS];
    if (turn > 0) SYNC_GROUP;
    if ((turn == 0 || turn == segments) && collect(records, group < p.slab_groups ? segments : 0, run, all)) {
      moments = joined(&p, all);
      break;
    }
    segment = segment + 1 == segments ? 0 : segment + 1;
  }
  if (SHARED && ITEM == 0) runs[get_group_id(0)] = run;
  if (leads) {
    const float length = p.lines * p.line_elements;
    group_means[group] = moments.x / length;
    group_factors[group] = rsqrt(moments.y / length + p.epsilon);
  }
  SYNC_GROUP;

  by_element(&p, group_means, means);
  by_element(&p, group_factors, factors);
  global uchar* to = dst + (long)(p.dst.offset + column.at) * BYTES;
  _Pragma("unroll 2") for (int i = 0; i < column.count; ++i, to += (long)p.lines_abreast * p.line_stride * BYTES) {
    if (!CHANNELS_LAST) read_weights(&p, scale, bias, slab, column.first_line + i * GROUP, scales, biases);
    uint4 bits[QUADS];
    EACH(q, QUADS) {
      const float4 value = (quad_of(&p, held[i * GROUP], q) - means[q]) * (factors[q] * scales[q]) + biases[q];
      bits[q] = encode(p.dst, activate(p.function, value));
    }
    *(global uint4*)to = QUADS == 1 ? bits[0] : (uint4)(bits[0].xy, bits[QUADS - 1].xy);
  }
}
