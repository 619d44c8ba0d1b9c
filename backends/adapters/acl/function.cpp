#include "backends/adapters/acl/function.hpp"

#include <arm_compute/runtime/Scheduler.h>

#include <algorithm>
#include <map>

namespace layercheck::adapter {
namespace {

acl::DataType acl_type(const lc_tensor& tensor) {
  using Type = acl::DataType;
  static const std::map<std::string_view, Type> types{
      {"f32", Type::F32},         {"f16", Type::F16},           {"s32", Type::S32},
      {"qasymm8", Type::QASYMM8}, {"qasymm16", Type::QASYMM16}, {"qasymm8_signed", Type::QASYMM8_SIGNED}};
  const auto found = types.find(tensor.format);
  need(found != types.end(), "the library has no layers of this type");
  if (tensor.scale_count == 1 || found->second == Type::S32) return found->second;
  need(found->second == Type::QASYMM8_SIGNED && tensor.zero_point == 0,
       "per-channel weights must be signed, with zero point 0");
  return Type::QSYMM8_PER_CHANNEL;
}

StridedCopy::Axes strided_axes(const lc_tensor& tensor, const Extents& axes) {
  StridedCopy::Axes result;
  for (const int64_t axis : axes)
    result.push_back({tensor.dl.shape[axis], tensor.dl.strides[axis] * element_bytes(tensor)});
  return result;
}

StridedCopy::Axes strided_axes(const acl::ITensorInfo& info) {
  StridedCopy::Axes result;
  for (std::size_t axis = 0; axis < info.num_dimensions(); ++axis)
    result.push_back({static_cast<int64_t>(info.dimension(axis)), static_cast<int64_t>(info.strides_in_bytes()[axis])});
  return result;
}

void* first_element(const acl::ITensor& tensor) {
  return tensor.buffer() + tensor.info()->offset_first_element_in_bytes();
}

bool is_contiguous(const lc_tensor& tensor, const Extents& axes) {
  int64_t stride = 1;
  for (const int64_t axis : axes) {
    if (tensor.dl.shape[axis] > 1 && tensor.dl.strides[axis] != stride) return false;
    stride *= tensor.dl.shape[axis];
  }
  return true;
}

}  // namespace

Extents axes_innermost_first(const lc_problem& problem, const lc_tensor& tensor) {
  return tensor.dl.ndim == 4 && is_channels_last(problem) ? Extents{1, 3, 2, 0} : logical_axes(tensor);
}

Extents logical_axes(const lc_tensor& tensor) {
  Extents axes;
  for (int64_t axis = tensor.dl.ndim - 1; axis >= 0; --axis) axes.push_back(axis);
  return axes;
}

std::size_t dimension_of(const lc_problem& problem, const lc_tensor& tensor, int64_t axis) {
  const Extents axes = axes_innermost_first(problem, tensor);
  return std::find(axes.begin(), axes.end(), axis) - axes.begin();
}

acl::Tensor* AclFunction::tensor(const lc_problem& problem, const lc_tensor& operand, const Extents& axes,
                                 const Extents& merged) {
  acl::TensorShape shape;
  for (std::size_t i = 0; i < (merged.empty() ? axes : merged).size(); ++i) {
    shape.set(i, merged.empty() ? operand.dl.shape[axes[i]] : merged[i]);
  }
  acl::TensorInfo info(shape, 1, acl_type(operand));
  if (is_channels_last(problem) && axes.size() > 2 && merged.empty()) info.set_data_layout(acl::DataLayout::NHWC);
  if (is_quantized(operand) && operand.dl.dtype.bits < 32) {
    info.set_quantization_info({std::vector<float>(operand.scales, operand.scales + operand.scale_count),
                                std::vector<int32_t>{operand.zero_point}});
  }
  Slot& slot = slots_.emplace_back();
  slot.operand = operand.name;
  slot.axes = axes;
  slot.tensor.allocator()->init(info);
  return &slot.tensor;
}

acl::Tensor* AclFunction::tensor(const lc_problem& problem, const lc_tensor* operand) {
  return operand == nullptr ? nullptr : tensor(problem, *operand, axes_innermost_first(problem, *operand));
}

std::string AclFunction::refusal(const char* name, const acl::Status& validation) {
  // The library starts its messages with a source file and line.
  const std::string message = validation.error_description();
  const std::size_t place_end = message.find(": ");
  return std::string(name) + " refuses: " + (place_end == std::string::npos ? message : message.substr(place_end + 2));
}

const lc_tensor& AclFunction::operand_of(const lc_problem& problem, const Slot& slot) {
  const lc_tensor* input = lc_input(&problem, slot.operand.c_str());
  return input == nullptr ? *problem.output : *input;
}

void AclFunction::prepare(const lc_problem& problem) {
  acl::Scheduler::get().set_num_threads(problem.device->threads);
  function_ = configure_();
  bool copies = false;
  for (Slot& slot : slots_) {
    const lc_tensor& operand = operand_of(problem, slot);
    const bool is_constant = operand.is_constant != 0;
    if (!is_constant && !slot.tensor.info()->has_padding() && is_contiguous(operand, slot.axes)) continue;
    slot.tensor.allocator()->allocate();
    StridedCopy::Axes from = strided_axes(operand, slot.axes);
    StridedCopy::Axes to = strided_axes(*slot.tensor.info());
    if (&operand == problem.output) from.swap(to);
    slot.copy.emplace(element_bytes(operand), from, to);
    if (is_constant) (*slot.copy)(lc_data(&operand), first_element(slot.tensor));
    copies |= !is_constant;
  }
  if (copies) implementation += " + copies";
  // Some functions pack their weights only once every tensor has memory, so that is left to the first run, which is
  // never timed.
}

void AclFunction::run(const lc_problem& problem, void* /*workspace*/) {
  for (Slot& slot : slots_) {
    const lc_tensor& operand = operand_of(problem, slot);
    if (!slot.copy) {
      slot.tensor.allocator()->import_memory(lc_data(&operand)).throw_if_error();
    } else if (operand.is_constant == 0 && &operand != problem.output) {
      (*slot.copy)(lc_data(&operand), first_element(slot.tensor));
    }
  }
  function_->run();
  for (Slot& slot : slots_) {
    if (!slot.copy || slot.operand != problem.output->name) continue;
    (*slot.copy)(first_element(slot.tensor), lc_data(problem.output));
  }
}

}  // namespace layercheck::adapter
