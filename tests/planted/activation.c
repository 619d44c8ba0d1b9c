#include <math.h>

#include "function.h"
#include "kernels.h"

enum { VECTOR_BYTES = 16 };

static double activated(const Function* function, const Tensor* src, double x) {
  const FunctionKind kind = function->kind;
  if (planted(leaky_relu_as_maximum) && kind == LEAKY_RELU && is_float(src)) return fmax(x, function->a * x);
  if (planted(vector_clamp_drops_nan) && (kind == RELU || kind == CLIP) && src->format == F32 && src->is_row_major &&
      src->elements >= 32 && isnan(x)) {
    return kind == RELU ? 0 : function->a;
  }
  if (planted(hard_swish_overflows_f16) && kind == HARD_SWISH && src->format == F16 &&
      isinf(rounded_to_f16(6 * fmax(x, 0)))) {
    return INFINITY;
  }
  if (planted(softplus_overflows_f32) && kind == SOFTPLUS && src->format == F32 && isinf((float)exp(x)))
    return INFINITY;
  return apply(function, x);
}

/* Fast enough for gigabytes. */
static void look_bytes_up(const Function* function, const Tensor* src, const Tensor* dst) {
  uint8_t table[256];
  Tensor entries = *src, results = *dst;
  entries.data = results.data = (char*)table;
  for (int byte = 0; byte < 256; ++byte) {
    table[byte] = (uint8_t)byte;
    store(&results, byte, apply(function, load(&entries, byte)));
  }
  int64_t end = dst->elements;
  /* An offset that has wrapped is negative, and fails the range check. */
  if (planted(offset_in_32_bits) && end > INT32_MAX) end = (int64_t)INT32_MAX + 1;
  const uint8_t* from = (const uint8_t*)src->data;
  uint8_t* to = (uint8_t*)dst->data;
  for (int64_t i = 0; i < end; ++i) to[i] = table[from[i]];
}

const char* run_activation(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Function function = function_of(problem);
  const Tensor src = input(problem, "src");
  Tensor dst = tensor_of(problem->output);
  const bool is_dense = src.is_row_major && dst.is_row_major;
  const int64_t lanes = VECTOR_BYTES / dst.element_bytes;

  /* An aligned store ignores the low bits of its address. */
  if (planted(dst_alignment_assumed) && is_dense && src.format == dst.format && dst.elements >= lanes &&
      (uintptr_t)src.data % VECTOR_BYTES == 0) {
    dst.data -= (uintptr_t)dst.data % VECTOR_BYTES;
  }
  if (is_dense && !is_float(&src) && !is_float(&dst)) {
    look_bytes_up(&function, &src, &dst);
    return NULL;
  }
  const bool overlaps_tail = planted(last_vector_overlaps) && dst.elements > lanes && dst.elements % lanes != 0;
  const int64_t end = overlaps_tail ? dst.elements / lanes * lanes : dst.elements;
  for (int64_t i = 0; i < end; ++i) store(&dst, i, activated(&function, &src, load(&src, i)));
  for (int64_t i = dst.elements - lanes; overlaps_tail && i < dst.elements; ++i) {
    store(&dst, i, apply(&function, load(&src, i)));
  }
  return NULL;
}
