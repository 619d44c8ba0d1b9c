#include "backends/adapters/adapter.hpp"

#include <algorithm>
#include <numeric>

namespace layercheck::adapter {
namespace {

/// Turns an exception into the interface's reason.
template <class Action>
const char* failure_of(const Action& action) {
  static std::string reason;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    reason = error.what();
    return reason.c_str();
  }
}

/// Each of the libraries keeps some sizes and offsets in an int.
bool has_32_bit_indices(const lc_tensor* tensor) {
  int64_t last = static_cast<int64_t>(tensor->dl.byte_offset) * 8 / tensor->dl.dtype.bits;
  for (int axis = 0; axis < tensor->dl.ndim; ++axis) last += (tensor->dl.shape[axis] - 1) * tensor->dl.strides[axis];
  return last < INT32_MAX;
}

const char* supports_entry(const lc_problem* problem) {
  return failure_of([&] {
    for (const lc_tensor* operand : operands_of(*problem))
      need(has_32_bit_indices(operand), "the adapter takes no tensor of more than 2^31 - 1 elements");
    plan(*problem);
  });
}

const char* prepare_entry(const lc_problem* problem, lc_kernel* kernel) {
  return failure_of([&] {
    std::unique_ptr<Operation> operation = plan(*problem);
    operation->prepare(*problem);
    kernel->implementation = operation->implementation.c_str();
    kernel->roundings = operation->roundings.c_str();
    kernel->workspace_bytes = operation->workspace_bytes;
    kernel->state = operation.release();
  });
}

const char* run_entry(const lc_problem* problem, void* state, void* workspace) {
  return failure_of([&] { static_cast<Operation*>(state)->run(*problem, workspace); });
}

void release_entry(void* state) {
  delete static_cast<Operation*>(state);
}

}  // namespace

lc_plugin make_plugin(const char* name, const char* version, DLDeviceType device_type) {
  constexpr int64_t kWrittenForRevision = 2;
  return {sizeof(lc_plugin), LC_ABI_VERSION, device_type,   name,          version,
          supports_entry,    run_entry,      prepare_entry, release_entry, kWrittenForRevision};
}

int64_t element_count(const lc_tensor& tensor) {
  return std::accumulate(tensor.dl.shape, tensor.dl.shape + tensor.dl.ndim, int64_t{1}, std::multiplies<>());
}

Extents packed_strides(const Extents& shape, bool channels_last) {
  if (channels_last && shape.size() == 4) return {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]};
  Extents strides(shape.size(), 1);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

bool is_padded(const lc_problem& problem, const lc_tensor& tensor) {
  return strides_of(tensor) != packed_strides(shape_of(tensor), is_channels_last(problem));
}

std::vector<const lc_tensor*> operands_of(const lc_problem& problem) {
  std::vector<const lc_tensor*> operands(problem.inputs, problem.inputs + problem.input_count);
  operands.insert(operands.end(), problem.outputs, problem.outputs + problem.output_count);
  return operands;
}

int64_t position_of(const lc_problem& problem, const lc_tensor& operand) {
  const std::vector<const lc_tensor*> operands = operands_of(problem);
  return std::find(operands.begin(), operands.end(), &operand) - operands.begin();
}

bool has_empty_operand(const lc_problem& problem) {
  const std::vector<const lc_tensor*> operands = operands_of(problem);
  return std::any_of(operands.begin(), operands.end(), [](const lc_tensor* each) { return element_count(*each) == 0; });
}

int64_t place_in_lists(const lc_problem& problem, int64_t axis, int64_t length) {
  const Extents axes = integers(problem, "axes");
  if (axes.empty()) return axis < length ? axis : -1;
  const int64_t from_the_end = axis - problem.inputs[0]->dl.ndim;
  const auto found =
      std::find_if(axes.begin(), axes.end(), [&](int64_t listed) { return listed == axis || listed == from_the_end; });
  return found == axes.end() ? -1 : found - axes.begin();
}

SliceAxis slice_along(const lc_problem& problem, int64_t axis) {
  const Extents starts = integers(problem, "starts");
  const Extents steps = integers(problem, "steps");
  const int64_t place = place_in_lists(problem, axis, static_cast<int64_t>(starts.size()));
  if (place < 0) return {};
  const int64_t extent = problem.inputs[0]->dl.shape[axis];
  return {std::clamp<int64_t>(starts[place] + (starts[place] < 0 ? extent : 0), 0, extent - 1),
          steps.empty() || problem.output->dl.shape[axis] == 1 ? 1 : steps[place]};
}

}  // namespace layercheck::adapter
