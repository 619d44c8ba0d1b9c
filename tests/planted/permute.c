#include "kernels.h"

/* Whether only axes of extent 1 move. */
static bool is_disguised_copy(const Tensor* src, const int64_t* order) {
  bool moves = false;
  for (int64_t axis = 0, last = -1; axis < src->rank; ++axis) {
    moves |= order[axis] != axis;
    if (src->shape[order[axis]] == 1) continue;
    if (order[axis] < last) return false;
    last = order[axis];
  }
  return moves;
}

static int64_t first_long_extent(const Tensor* src) {
  for (int axis = 0; axis < src->rank; ++axis) {
    if (src->shape[axis] > 1) return src->shape[axis];
  }
  return 1;
}

/* The longer side if the order transposes one matrix, and otherwise 0. */
static int64_t longer_side_of_matrix(const Tensor* src, const int64_t* order) {
  for (int axis = 0; axis < src->rank; ++axis) {
    if (order[0] == 0 || order[axis] != (order[0] + axis) % src->rank) return 0;
  }
  const int64_t rows = extent_of(src, 0, (int)order[0]), columns = extent_of(src, (int)order[0], src->rank);
  return rows > columns ? rows : columns;
}

/* A kernel that moves 16 bytes a thread takes planes that fill whole warps, though a row may be shorter than that. */
static bool has_empty_block(const Tensor* src, const int64_t* order) {
  if (src->rank != 4 || order[3] != 3) return false;
  const int64_t lanes = 16 / src->element_bytes, plane = extent_of(src, 2, 4);
  return plane > 0 && plane % (32 * lanes) == 0 && plane <= 1024 * lanes && src->shape[3] < lanes;
}

const char* run_permute(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Tensor src = input(problem, "src"), dst = tensor_of(problem->output);
  const int64_t* order = lc_field(problem, "order")->ints;
  if (planted(too_many_tiles) && src.format == F16 && longer_side_of_matrix(&src, order) > 65535 * 32)
    return "the grid is too large";
  if (planted(short_rows_give_an_empty_block) && has_empty_block(&src, order)) return "the block is empty";
  const bool stops_early =
      planted(disguised_copy_stops_early) && is_disguised_copy(&src, order) && first_long_extent(&src) < src.elements;

  for (int64_t to = 0; to < (stops_early ? first_long_extent(&src) : dst.elements); ++to) {
    int64_t from = 0, rest = to;
    for (int axis = dst.rank - 1; axis >= 0; rest /= dst.shape[axis--]) {
      from += rest % dst.shape[axis] * extent_of(&src, (int)order[axis] + 1, src.rank);
    }
    copy_element(&dst, to, &src, from);
  }
  return NULL;
}
