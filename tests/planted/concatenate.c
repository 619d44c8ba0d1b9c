#include "kernels.h"

static bool joins_single_elements(const lc_problem* problem) {
  for (int64_t i = 0; i < problem->input_count; ++i) {
    if (tensor_of(problem->inputs[i]).elements != 1) return false;
  }
  return true;
}

const char* run_concatenate(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Tensor dst = tensor_of(problem->output);
  const int axis = (int)int_field(problem, "axis");
  const int64_t dst_run = extent_of(&dst, axis, dst.rank);
  if (planted(at_most_eight_buffers) && problem->input_count + 1 > 8) return "a launch binds at most 8 buffers";
  if (planted(vectors_give_zeros) && dst.rank == 1 && is_float(&dst)) {
    for (int64_t i = 0; i < dst.elements; ++i) store(&dst, i, 0);
    return NULL;
  }
  const bool copies_only_first = planted(single_elements_copy_only_first) && dst.rank > 1 && axis == dst.rank - 1 &&
                                 joins_single_elements(problem);

  for (int64_t i = 0, start = 0; i < (copies_only_first ? 1 : problem->input_count); ++i) {
    const Tensor src = tensor_of(problem->inputs[i]);
    const int64_t run = extent_of(&src, axis, src.rank);
    if (planted(empty_input_ends_the_copy) && src.elements == 0) break;
    for (int64_t from = 0; from < src.elements; ++from)
      copy_element(&dst, from / run * dst_run + start + from % run, &src, from);
    start += run;
  }
  return NULL;
}
