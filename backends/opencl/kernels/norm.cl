// A team of work-items takes one row. If the row fits their registers (QUADS quads each), `norm` reads it once, and
// otherwise `norm_streamed` reads it twice. Rows too few to fill the device are cut into segments: `norm_measure` finds
// the moments of each, and `norm_finish` joins those and reads the row again. With CENTERS, the mean is subtracted.
#include "access.cl"
#include "reduce.cl"
#include "row_params.h"
#if CENTERS
#include "activation.cl"
#endif

#define PASS (LANES * p->quads)
#define EACH_QUAD(i) UNROLL for (int i = 0; i < QUADS; ++i) if (i < p->quads)

/// The quads of a row that a team takes. It is empty past the last row.
typedef struct {
  int row;
  int2 origin;  ///< In the scale, and in the tensors.
  int first;
  int end;
} Span;

typedef struct {
  int in_scale;
  int at;
  int count;
} Quad;

typedef float4 Held[QUADS];

/// Of a part of a row. Without CENTERS only the squares count.
typedef struct {
  float count;
  float sum;
  float squares;  ///< Of the distances from the part's own mean.
} Moments;

INLINE float mean_of(Moments part) {
  return CENTERS && part.count > 0.0f ? part.sum / part.count : 0.0f;
}

INLINE Moments merged(Moments a, Moments b) {
  Moments both = {a.count + b.count, a.sum + b.sum, a.squares + b.squares};
  const float gap = mean_of(a) - mean_of(b);
  if (CENTERS && a.count > 0.0f && b.count > 0.0f) both.squares += gap * gap * (a.count / both.count * b.count);
  return both;
}

/// Every work-item of the group calls this with its part, and gets the whole of its team's.
INLINE Moments team_moments(Moments part, local float* scratch) {
  Moments whole = {0.0f, 0.0f, 0.0f};
#if CENTERS
  whole.count = reduce(kAdd, part.count, scratch);
  whole.sum = reduce(kAdd, part.sum, scratch);
  const float gap = mean_of(part) - mean_of(whole);
  if (part.count > 0.0f) part.squares += gap * gap * part.count;
#endif
  whole.squares = reduce(kAdd, part.squares, scratch);
  return whole;
}

INLINE Span team_span(const NormParams* p) {
  int group = get_group_id(0);
  const int first = peel(&group, p->segments) * p->segment_quads;
  const int row = group * (GROUP / LANES) + team_in_group();
  const Span span = {row, walk_to(&p->walk, min(row, p->rows - 1)), first,
                     row < p->rows ? min(first + p->segment_quads, p->row_quads) : 0};
  return span;
}

/// This work-item's quad `i` of the pass that starts at quad `first`.
INLINE Quad find_quad(const NormParams* p, Span span, int first, int i) {
  const int number = first + i * LANES + team_lane();
  int run = min(number, p->row_quads - 1);
  const int along = 4 * (p->runs.rank == 0 ? run : peel(&run, p->run_quads));
  const int2 start = span.origin + walk_to(&p->runs, run);
  const Quad piece = {start.x + along * p->scale_step, start.y + along * p->step,
                      number >= span.end ? 0
                      : p->src.aligned   ? 4
                                         : min(p->run_length - along, 4)};
  return piece;
}

INLINE float total_of(float4 sums) {
  return (sums.x + sums.y) + (sums.z + sums.w);
}

/// Leaves the squares at 0. What does not exist is held as 0.
INLINE Moments read_pass(const NormParams* p, SOURCE src, SOURCE residual, Span span, int first, Held held) {
  int count = 0;
  EACH_QUAD(i) {
    const Quad piece = find_quad(p, span, first, i);
    held[i] = load(p->src, src, piece.at, p->step, piece.count);
    if (p->has_residual) held[i] += load(p->residual, residual, piece.at, p->step, piece.count);
    count += piece.count;
  }
  float4 sums = 0;
  if (CENTERS) EACH_QUAD(i) sums += held[i];
  const Moments part = {(float)count, total_of(sums), 0.0f};
  return part;
}

INLINE float squares_around(const NormParams* p, Span span, int first, Held held, float mean) {
  float4 sums = 0;
  EACH_QUAD(i) {
    float4 distance = held[i];
    if (CENTERS) distance = (int4)(0, 1, 2, 3) < find_quad(p, span, first, i).count ? distance - mean : (float4)0.0f;
    sums += distance * distance;
  }
  return total_of(sums);
}

INLINE void write_pass(const NormParams* p, SOURCE scale, SOURCE bias, TARGET dst, TARGET sum, Span span, int first,
                       Held held, Moments row) {
  const float mean = mean_of(row);
  const float factor = rsqrt(row.squares / p->length + p->epsilon);
  EACH_QUAD(i) {
    const Quad piece = find_quad(p, span, first, i);
    float4 value = (held[i] - mean) * factor * load(p->scale, scale, piece.in_scale, p->scale_step, piece.count);
#if CENTERS
    if (p->has_bias) value += load(p->bias, bias, piece.in_scale, p->scale_step, piece.count);
    value = activate(p->function, value);
#endif
    store(p->dst, dst, piece.at, p->step, piece.count, value);
    if (p->has_residual) store(p->sum, sum, piece.at, p->step, piece.count, held[i]);
  }
}

INLINE Moments measure_span(const NormParams* p, SOURCE src, SOURCE residual, Span span) {
  Moments so_far = {0.0f, 0.0f, 0.0f};
  for (int first = span.first; first < span.end; first += PASS) {
    Held held;
    Moments part = read_pass(p, src, residual, span, first, held);
    part.squares = squares_around(p, span, first, held, mean_of(part));
    so_far = merged(so_far, part);
  }
  return so_far;
}

INLINE void finish_span(const NormParams* p, SOURCE src, SOURCE residual, SOURCE scale, SOURCE bias, TARGET dst,
                        TARGET sum, Span span, Moments row) {
  for (int first = span.first; first < span.end; first += PASS) {
    Held held;
    read_pass(p, src, residual, span, first, held);
    write_pass(p, scale, bias, dst, sum, span, first, held, row);
  }
}

#if !SEGMENTED
KERNEL norm(SOURCE src, SOURCE residual, SOURCE scale, SOURCE bias, TARGET dst, TARGET sum, NormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  Held held;
  const Span span = team_span(&p);
  Moments row = read_pass(&p, src, residual, span, 0, held);
  row.count = p.length;
#if CENTERS
  row.sum = reduce(kAdd, row.sum, scratch);
#endif
  row.squares = reduce(kAdd, squares_around(&p, span, 0, held, mean_of(row)), scratch);
  write_pass(&p, scale, bias, dst, sum, span, 0, held, row);
}
#else
KERNEL norm_streamed(SOURCE src, SOURCE residual, SOURCE scale, SOURCE bias, TARGET dst, TARGET sum, NormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const Moments row = team_moments(measure_span(&p, src, residual, span), scratch);
  finish_span(&p, src, residual, scale, bias, dst, sum, span, row);
}

KERNEL norm_measure(SOURCE src, SOURCE residual, global float4* restrict measures, NormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const Moments part = team_moments(measure_span(&p, src, residual, span), scratch);
  if (team_lane() == 0 && span.row < p.rows) {
    measures[span.row * p.segments.divisor + get_group_id(0) % p.segments.divisor] =
        (float4)(part.count, part.sum, part.squares, 0.0f);
  }
}

KERNEL norm_finish(SOURCE src, SOURCE residual, global const float4* restrict measures, SOURCE scale, SOURCE bias,
                   TARGET dst, TARGET sum, NormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const int segments = p.segments.divisor;
  Moments so_far = {0.0f, 0.0f, 0.0f};
  for (int i = team_lane(); i < segments && span.row < p.rows; i += LANES) {
    const float4 stored = measures[span.row * segments + i];
    const Moments part = {stored.x, stored.y, stored.z};
    so_far = merged(so_far, part);
  }
  finish_span(&p, src, residual, scale, bias, dst, sum, span, team_moments(so_far, scratch));
}
#endif
