#pragma once

// What the adapters share. Each is an ordinary plugin, and uses nothing of layercheck but the C header.

#include <layercheck/plugin.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace layercheck::adapter {

using Extents = std::vector<int64_t>;

/// The library cannot compute a case; the text says why.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void need(bool condition, const char* otherwise) {
  if (!condition) throw Unsupported(otherwise);
}

/// One case, mapped onto a library's calls.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Does what needs the constants' data, or is too slow for merely asking about support.
  virtual void prepare(const lc_problem& problem) = 0;
  virtual void run(const lc_problem& problem, void* workspace) = 0;

  std::string implementation;
  std::string roundings;
  int64_t workspace_bytes = 0;
};

/// Each adapter defines this. It reads no tensor's data. Throws Unsupported.
std::unique_ptr<Operation> plan(const lc_problem& problem);

/// A plugin whose kernels come from `plan`.
lc_plugin make_plugin(const char* name, const char* version, DLDeviceType device_type);

inline int64_t integer(const lc_problem& problem, const char* field, int index = 0) {
  return lc_field(&problem, field)->ints[index];
}
inline float real(const lc_problem& problem, const char* field) {
  return static_cast<float>(lc_field(&problem, field)->real);
}
inline Extents integers(const lc_problem& problem, const char* field) {
  const lc_param& list = *lc_field(&problem, field);
  return {list.ints, list.ints + list.count};
}
inline std::string_view word(const lc_problem& problem, const char* field) {
  return lc_field(&problem, field)->text;
}

inline Extents shape_of(const lc_tensor& tensor) {
  return {tensor.dl.shape, tensor.dl.shape + tensor.dl.ndim};
}
inline Extents strides_of(const lc_tensor& tensor) {
  return {tensor.dl.strides, tensor.dl.strides + tensor.dl.ndim};
}
inline int64_t element_bytes(const lc_tensor& tensor) {
  return tensor.dl.dtype.bits / 8;
}
inline bool is_quantized(const lc_tensor& tensor) {
  return tensor.dl.dtype.code != kDLFloat && tensor.dl.dtype.code != kDLBfloat;
}
inline bool same_quantization(const lc_tensor& a, const lc_tensor& b) {
  return a.scales[0] == b.scales[0] && a.zero_point == b.zero_point;
}
inline bool mixes_formats(const lc_problem& problem) {
  return std::string_view(problem.dtype) == "mixed";
}
inline bool is_channels_last(const lc_problem& problem) {
  return std::string_view(problem.layout) == "nhwc";
}
inline bool has_activation(const lc_problem& problem, std::string_view name) {
  return lc_field(&problem, "activation") != nullptr && word(problem, "activation") == name;
}
inline bool forces_winograd(const lc_problem& problem) {
  return word(problem, "algorithm") == "winograd" || integer(problem, "tile") != 0;
}

int64_t element_count(const lc_tensor& tensor);
/// The strides of a shape without padding. `channels_last` matters only at rank 4.
Extents packed_strides(const Extents& shape, bool channels_last);
/// Whether the elements lie otherwise than densely in the problem's layout. An offset does not count.
bool is_padded(const lc_problem& problem, const lc_tensor& tensor);
/// The inputs, then the outputs.
std::vector<const lc_tensor*> operands_of(const lc_problem& problem);
int64_t position_of(const lc_problem& problem, const lc_tensor& operand);
inline const lc_tensor& operand_at(const lc_problem& problem, int64_t position) {
  return *(position < problem.input_count ? problem.inputs[position] : problem.outputs[position - problem.input_count]);
}
bool has_empty_operand(const lc_problem& problem);

/// Where the lists of a slice or a pad, which cover `length` axes, speak of this one; -1 if they do not.
int64_t place_in_lists(const lc_problem& problem, int64_t axis, int64_t length);

struct SliceAxis {
  int64_t first = 0;
  int64_t step = 1;
};
/// Along an axis that the slice does not leave empty.
SliceAxis slice_along(const lc_problem& problem, int64_t axis);

}  // namespace layercheck::adapter
