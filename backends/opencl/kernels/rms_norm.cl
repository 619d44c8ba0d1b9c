// A team of work-items takes one row. If the row fits their registers (QUADS quads each), `rms_norm` reads it once, and
// otherwise `rms_norm_streamed` reads it twice. Rows too few to fill the device are cut into segments:
// `rms_norm_measure` sums the squares of each, and `rms_norm_finish` joins those sums and reads the row again.
#include "access.cl"
#include "reduce.cl"

#define PASS (LANES * p->quads)
#define EACH_QUAD(i) UNROLL for (int i = 0; i < QUADS; ++i) if (i < p->quads)

/// The quads of a row that a team takes. It is empty past the last row.
typedef struct {
  int row;
  int origin;
  int first;
  int end;
} Span;

typedef struct {
  int in_scale;
  int at;
  int count;
} Quad;

typedef float4 Held[QUADS];

INLINE Span team_span(const RmsNormParams* p) {
  int group = get_group_id(0);
  const int first = peel(&group, p->segments) * p->segment_quads;
  const int row = group * (GROUP / LANES) + team_in_group();
  const Span span = {row, walk_to(&p->walk, min(row, p->rows - 1)).y, first,
                     row < p->rows ? min(first + p->segment_quads, p->row_quads) : 0};
  return span;
}

/// This work-item's quad `i` of the pass that starts at quad `first`.
INLINE Quad find_quad(const RmsNormParams* p, Span span, int first, int i) {
  const int number = first + i * LANES + team_lane();
  int run = min(number, p->row_quads - 1);
  const int along = 4 * (p->runs.rank == 0 ? run : peel(&run, p->run_quads));
  const int2 start = walk_to(&p->runs, run);
  const Quad quad = {start.x + along, span.origin + start.y + along * p->step,
                     number < span.end ? p->run_length - along : 0};
  return quad;
}

INLINE void read_pass(const RmsNormParams* p, SOURCE src, SOURCE residual, Span span, int first, Held held) {
  EACH_QUAD(i) {
    const Quad quad = find_quad(p, span, first, i);
    held[i] = load(p->src, src, quad.at, p->step, quad.count);
    if (p->has_residual) held[i] += load(p->residual, residual, quad.at, p->step, quad.count);
  }
}

INLINE float sum_of_squares(const RmsNormParams* p, Held held) {
  float4 sums = 0;
  EACH_QUAD(i) sums += held[i] * held[i];
  return (sums.x + sums.y) + (sums.z + sums.w);
}

/// Every work-item of the group calls this with its share of its row's squares.
INLINE float inverse_root(const RmsNormParams* p, float squares, local float* scratch) {
  return rsqrt(reduce(kAdd, squares, scratch) / p->length + p->epsilon);
}

INLINE void write_pass(const RmsNormParams* p, SOURCE scale, TARGET dst, TARGET sum, Span span, int first, Held held,
                       float factor) {
  EACH_QUAD(i) {
    const Quad quad = find_quad(p, span, first, i);
    const float4 scales = load(p->scale, scale, quad.in_scale, 1, quad.count);
    store(p->dst, dst, quad.at, p->step, quad.count, held[i] * factor * scales);
    if (p->has_residual) store(p->sum, sum, quad.at, p->step, quad.count, held[i]);
  }
}

INLINE float measure_span(const RmsNormParams* p, SOURCE src, SOURCE residual, Span span) {
  float squares = 0;
  for (int first = span.first; first < span.end; first += PASS) {
    Held held;
    read_pass(p, src, residual, span, first, held);
    squares += sum_of_squares(p, held);
  }
  return squares;
}

INLINE void finish_span(const RmsNormParams* p, SOURCE src, SOURCE residual, SOURCE scale, TARGET dst, TARGET sum,
                        Span span, float factor) {
  for (int first = span.first; first < span.end; first += PASS) {
    Held held;
    read_pass(p, src, residual, span, first, held);
    write_pass(p, scale, dst, sum, span, first, held, factor);
  }
}

#if !SEGMENTED
KERNEL rms_norm(SOURCE src, SOURCE residual, SOURCE scale, TARGET dst, TARGET sum, RmsNormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  Held held;
  const Span span = team_span(&p);
  read_pass(&p, src, residual, span, 0, held);
  write_pass(&p, scale, dst, sum, span, 0, held, inverse_root(&p, sum_of_squares(&p, held), scratch));
}
#else
KERNEL rms_norm_streamed(SOURCE src, SOURCE residual, SOURCE scale, TARGET dst, TARGET sum, RmsNormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const float factor = inverse_root(&p, measure_span(&p, src, residual, span), scratch);
  finish_span(&p, src, residual, scale, dst, sum, span, factor);
}

KERNEL rms_norm_measure(SOURCE src, SOURCE residual, global float* restrict measures, RmsNormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const float squares = reduce(kAdd, measure_span(&p, src, residual, span), scratch);
  if (team_lane() == 0 && span.row < p.rows)
    measures[span.row * p.segments.divisor + get_group_id(0) % p.segments.divisor] = squares;
}

KERNEL rms_norm_finish(SOURCE src, SOURCE residual, global const float* restrict measures, SOURCE scale, TARGET dst,
                       TARGET sum, RmsNormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  const Span span = team_span(&p);
  const int segments = p.segments.divisor;
  float squares = 0;
  for (int i = team_lane(); i < segments && span.row < p.rows; i += LANES) squares += measures[span.row * segments + i];
  finish_span(&p, src, residual, scale, dst, sum, span, inverse_root(&p, squares, scratch));
}
#endif
