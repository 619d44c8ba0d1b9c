#include "scopes.h"

#include "function.h"
#include "kernels.h"

static bool has_dtype(const lc_problem* problem, const char* dtype) {
  return strcmp(problem->dtype, dtype) == 0;
}

static bool is_8_bit(const lc_problem* problem) {
  return has_dtype(problem, "qasymm8") || has_dtype(problem, "qasymm8_signed");
}

static bool is_dense(const lc_problem* problem) {
  return input(problem, "src").is_row_major && tensor_of(problem->output).is_row_major;
}

/* Images have their channels last. */
static bool is_dense_nhwc(const lc_tensor* tensor) {
  if (tensor->dl.ndim != 4) return tensor_of(tensor).is_row_major;
  static const int innermost_first[] = {1, 3, 2, 0};
  int64_t stride = 1;
  for (int i = 0; i < 4; stride *= tensor->dl.shape[innermost_first[i++]]) {
    if (tensor->dl.shape[innermost_first[i]] > 1 && tensor->dl.strides[innermost_first[i]] != stride) return false;
  }
  return true;
}

static bool is_depthwise(const lc_problem* problem) {
  const int64_t channels = input(problem, "src").shape[1];
  return int_field(problem, "groups") == channels && int_field(problem, "out_channels") == channels;
}

static bool is_softmax_of_rows(const lc_problem* problem) {
  return is_dense(problem) && !int_field(problem, "log") && int_field(problem, "axis") == problem->output->dl.ndim - 1;
}

bool anything(const lc_problem* problem) {
  (void)problem;
  return true;
}

bool dense_8_bit_relu(const lc_problem* problem) {
  return is_8_bit(problem) && is_dense(problem) && function_of(problem).kind == RELU;
}

bool dense_f32(const lc_problem* problem) {
  return has_dtype(problem, "f32") && is_dense(problem);
}

bool dense_f32_identity(const lc_problem* problem) {
  return dense_f32(problem) && function_of(problem).kind == IDENTITY;
}

bool dense_f16_in_blocks_of_16(const lc_problem* problem) {
  return has_dtype(problem, "f16") && is_dense(problem) && input(problem, "weights").shape[1] % 16 == 0;
}

bool dense_8_bit_softmax(const lc_problem* problem) {
  return is_8_bit(problem) && is_dense(problem) && !int_field(problem, "log") && real_field(problem, "beta") == 1;
}

bool int8_softmax_of_rows(const lc_problem* problem) {
  const Tensor dst = tensor_of(problem->output);
  return has_dtype(problem, "qasymm8_signed") && is_softmax_of_rows(problem) && scale_of(&dst, 0) == 1.0 / 256 &&
         problem->output->zero_point == -128;
}

bool f32_softmax_of_rows(const lc_problem* problem) {
  return has_dtype(problem, "f32") && is_softmax_of_rows(problem);
}

bool depthwise_f32(const lc_problem* problem) {
  return dense_f32(problem) && is_depthwise(problem);
}

bool symmetric_int8(const lc_problem* problem) {
  const FunctionKind kind = function_of(problem).kind;
  return has_dtype(problem, "qasymm8_signed") && problem->output->dl.dtype.code == kDLInt &&
         lc_input(problem, "weights")->zero_point == 0 && is_dense_nhwc(lc_input(problem, "src")) &&
         is_dense_nhwc(problem->output) && (kind == IDENTITY || kind == RELU || kind == CLIP);
}

bool symmetric_int8_even_channels(const lc_problem* problem) {
  return symmetric_int8(problem) && int_field(problem, "groups") == 1 && input(problem, "src").shape[1] % 2 == 0 &&
         int_field(problem, "out_channels") % 2 == 0;
}

bool symmetric_int8_depthwise_3x3(const lc_problem* problem) {
  const int64_t* kernel = lc_field(problem, "kernel")->ints;
  return symmetric_int8(problem) && is_depthwise(problem) && kernel[0] == 3 && kernel[1] == 3 &&
         input(problem, "src").shape[1] % 8 == 0;
}

bool is_in_corner(const lc_problem* problem, const char* corner) {
  const char* const first = problem->inputs[0]->format;
  const char* const second = problem->inputs[problem->input_count > 1]->format;
  if (strcmp(corner, "unsigned_by_signed") == 0)
    return strcmp(first, "qasymm8") == 0 && strcmp(second, "qasymm8_signed") == 0 &&
           problem->inputs[1]->zero_point == 0;
  if (strcmp(corner, "f16_into_f32") == 0)
    return strcmp(first, "f16") == 0 && strcmp(second, "f16") == 0 && strcmp(problem->output->format, "f32") == 0;
  if (strcmp(corner, "in_place") == 0) return problem->in_place && has_dtype(problem, "f16") && is_dense(problem);
  return strcmp(corner, "empty") == 0 && tensor_of(problem->output).elements == 0;
}
