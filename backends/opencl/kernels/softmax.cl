// A team of work-items takes one row. If the row fits their registers (QUADS quads each), `softmax` reads it once.
// Longer rows are cut into segments: `softmax_measure` finds the maximum and sum of each, and `softmax_finish` joins
// those and reads the row again. On NVIDIA, `softmax_together` does both with one read.
//
// With EDGES, rows start and end anywhere but their middle still moves in aligned quads: the up to six elements outside
// it go to the first six work-items, as one more quad of one element.
#include "access.cl"
#include "reduce.cl"
#include "row_params.h"

#define PASS (LANES * p.quads * 4)
#define EACH_QUAD(i) UNROLL for (int i = 0; i < QUADS + EDGES; ++i) if (i < p->quads || i == QUADS)
/// In large teams whole warps lie past the end, and skipping them is faster than masking.
#define EACH_USED_QUAD(i) EACH_QUAD(i) if (LANES <= 32 || quad_count(p, span, i) > 0)

/// The part of a row that a team takes.
typedef struct {
  int2 origin;
  int length;  ///< From the origin to the end of the row, or of its middle.
  int edge;    ///< This work-item's, from the origin.
  bool has_edge;
} Span;

/// A work-item's elements. They stay as stored, so narrow types take fewer registers.
typedef uint4 Held[QUADS + EDGES];

/// The largest element, and the sum of exp(z) measured from it.
typedef float2 Measure;

INLINE Access quad_access(Access access, int i) {
  access.aligned &= i < QUADS;
  return access;
}

/// Unaligned quads are spread out, so that neighbouring work-items touch neighbouring elements.
INLINE int quad_spacing(const SoftmaxParams* p) {
  return p->src.aligned ? 1 : LANES;
}

INLINE int quad_start(const SoftmaxParams* p, Span span, int i) {
  return i == QUADS ? span.edge : i * LANES * 4 + team_lane() * (p->src.aligned ? 4 : 1);
}

INLINE int quad_count(const SoftmaxParams* p, Span span, int i) {
  if (i == QUADS) return span.has_edge;
  return (span.length - quad_start(p, span, i) + quad_spacing(p) - 1) / quad_spacing(p);
}

INLINE void read_span(const SoftmaxParams* p, SOURCE src, Span span, Held held) {
  EACH_QUAD(i) {
    held[i] = fetch(quad_access(p->src, i), src, span.origin.x + quad_start(p, span, i) * p->src_step,
                    quad_spacing(p) * p->src_step, quad_count(p, span, i));
  }
}

INLINE float4 decode_held(const SoftmaxParams* p, Held held, int i) {
#if PTX
  // Hides that these were decoded before, or the compiler would keep the wider floats.
  if (p->src.type != kTypeF32) {
    __asm__ volatile("prmt.b32 %0, %0, 0, %2; prmt.b32 %1, %1, 0, %2;"
                     : "+r"(held[i].x), "+r"(held[i].y)
                     : "r"(p->same_bytes));
  }
#endif
  return decode(quad_access(p->src, i), held[i]);
}

/// With -inf past the end.
INLINE float4 quad_values(const SoftmaxParams* p, Span span, Held held, int i) {
  const int4 place = quad_access(p->src, i).aligned ? (int4)0 : (int4)(0, 1, 2, 3);
  return place < quad_count(p, span, i) ? decode_held(p, held, i) : (float4)(-INFINITY);
}

INLINE float weight(const SoftmaxParams* p, float below_max) {
#if PTX
  float power;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(below_max * (p->beta * M_LOG2E_F)));
  return power;
#else
  return exp(below_max * p->beta);
#endif
}

INLINE float4 weights(const SoftmaxParams* p, float4 x) {
  return (float4)(weight(p, x.x), weight(p, x.y), weight(p, x.z), weight(p, x.w));
}

/// Where everything so far is masked, any finite base keeps the sum at zero.
INLINE float finite_base(float largest) {
  return largest == -INFINITY ? 0.0f : largest;
}

INLINE Measure measure(const SoftmaxParams* p, Span span, Held held) {
  Measure own = (Measure)(-INFINITY, 0.0f);
  EACH_USED_QUAD(i) {
    const float4 x = quad_values(p, span, held, i);
    own.x = fmax(fmax(own.x, fmax(x.x, x.y)), fmax(x.z, x.w));
  }
  EACH_USED_QUAD(i) {
    const float4 power = weights(p, quad_values(p, span, held, i) - finite_base(own.x));
    own.y += (power.x + power.y) + (power.z + power.w);
  }
  return own;
}

INLINE float sum_from(const SoftmaxParams* p, Measure part, float largest) {
  return part.y * weight(p, part.x - finite_base(largest));
}

INLINE Measure join_two(const SoftmaxParams* p, Measure a, Measure b) {
  const float largest = fmax(a.x, b.x);
  return (Measure)(largest, sum_from(p, a, largest) + sum_from(p, b, largest));
}

INLINE Measure join_team(const SoftmaxParams* p, Measure own, local float* scratch) {
  const float largest = reduce(kMax, own.x, scratch);
  return (Measure)(largest, reduce(kAdd, sum_from(p, own, largest), scratch));
}

INLINE void write_span(const SoftmaxParams* p, TARGET dst, Span span, Held held, Measure whole) {
  const float norm = p->log ? log(whole.y) : 1.0f / whole.y;
  EACH_USED_QUAD(i) {
    const float4 x = decode_held(p, held, i) - whole.x;
    store(quad_access(p->dst, i), dst, span.origin.y + quad_start(p, span, i) * p->dst_step,
          quad_spacing(p) * p->dst_step, quad_count(p, span, i), p->log ? x * p->beta - norm : weights(p, x) * norm);
  }
}

INLINE int team_row(int block) {
  return block * (GROUP / LANES) + team_in_group();
}

INLINE Span row_span(const SoftmaxParams* p, int row) {
  Span span = {walk_to(&p->walk, min(row, p->rows - 1)), row < p->rows ? p->length : 0, 0, false};
  if (!EDGES) return span;
  const int head = min(-(p->src.offset + span.origin.x) & 3, span.length);
  const int tail = (span.length - head) & 3;
  span.origin += head;
  span.length -= head + tail;
  span.edge = team_lane() - head + (team_lane() < head ? 0 : span.length);
  span.has_edge = team_lane() < head + tail;
  return span;
}

INLINE Span skip(const SoftmaxParams* p, Span span, int elements) {
  span.origin += elements * (int2)(p->src_step, p->dst_step);
  span.length -= elements;
  span.has_edge &= elements == 0;
  return span;
}

#if !SEGMENTED
KERNEL softmax(SOURCE src, TARGET dst, SoftmaxParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  Held held;
  const Span span = row_span(&p, team_row(get_group_id(0)));
  read_span(&p, src, span, held);
  write_span(&p, dst, span, held, join_team(&p, measure(&p, span, held), scratch));
}
#elif TOGETHER
/// Waits until `count` work-groups have arrived. Nothing promises that the others run meanwhile, so it gives up after a
/// millisecond or so, and returns false. The counter goes through 2 * count values, half of them in each run, so it
/// never needs clearing.
INLINE bool meet(global uint* counter, uint count) {
  const int kMostLooks = 4096;
  uint before, now;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(counter), "r"(2 * count - 1)
                   : "memory");
  _Pragma("nounroll") for (int look = 0; look < kMostLooks; ++look) {
    __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(now) : "l"(counter) : "memory");
    if ((now < count) != (before < count)) return true;
  }
  return false;
}

/// A work-group keeps its segment in registers while it waits for the measures of the row's other segments. If they do
/// not come, it goes round the row and measures them itself, which gives the same bits.
KERNEL softmax_together(SOURCE src, volatile global float* measures, global uint* arrivals, TARGET dst,
                        SoftmaxParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  local int have_met;
  Held held;
  int row = get_group_id(0);
  int segment = peel(&row, p.segments);
  const int segments = p.segments.divisor;
  measures += 2 * row * segments;
  Span span;
  _Pragma("nounroll") for (int turn = 0;; ++turn) {
    span = skip(&p, row_span(&p, row), segment * PASS);
    read_span(&p, src, span, held);
    const Measure part = join_team(&p, measure(&p, span, held), scratch);
    if (ITEM == 0) {
      measures[2 * segment] = part.x;
      measures[2 * segment + 1] = part.y;
      have_met = turn == 0 ? meet(arrivals + row, segments) : turn == segments;
    }
    SYNC_GROUP;
    if (have_met) break;
    segment = segment + 1 == segments ? 0 : segment + 1;
  }
  const Measure part =
      ITEM < segments ? (Measure)(measures[2 * ITEM], measures[2 * ITEM + 1]) : (Measure)(-INFINITY, 0.0f);
  write_span(&p, dst, span, held, join_team(&p, part, scratch));
}
#else
KERNEL softmax_measure(SOURCE src, global Measure* restrict measures, SoftmaxParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  Held held;
  int block = get_group_id(0);
  const int segment = peel(&block, p.segments);
  const int row = team_row(block);
  const Span span = skip(&p, row_span(&p, row), segment * p.segment_length);
  Measure own = (Measure)(-INFINITY, 0.0f);
  for (int done = 0; done < p.segment_length; done += PASS) {
    read_span(&p, src, skip(&p, span, done), held);
    own = join_two(&p, own, measure(&p, skip(&p, span, done), held));
  }
  own = join_team(&p, own, scratch);
  if (team_lane() == 0 && row < p.rows) measures[row * p.segments.divisor + segment] = own;
}

KERNEL softmax_finish(SOURCE src, global const Measure* restrict measures, TARGET dst, SoftmaxParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  Held held;
  int block = get_num_groups(0) - 1 - get_group_id(0);  // Backwards: what was read last is still in the cache.
  const int segment = peel(&block, p.segments);
  const int row = team_row(block);
  const Span span = skip(&p, row_span(&p, row), segment * p.segment_length);
  Measure whole = (Measure)(-INFINITY, 0.0f);
  for (uint i = team_lane(); i < p.segments.divisor && row < p.rows; i += LANES) {
    whole = join_two(&p, whole, measures[row * p.segments.divisor + i]);
  }
  whole = join_team(&p, whole, scratch);
  for (int done = 0; done < p.segment_length; done += PASS) {
    read_span(&p, src, skip(&p, span, done), held);
    write_span(&p, dst, skip(&p, span, done), held, whole);
  }
}
#endif
