#include "backends/opencl/plan.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace layercheck::opencl {
namespace {

View view_of(Binding buffer, const TensorDesc& desc) {
  // A kernel may be planned again for a larger batch than the backend was asked about.
  if (const std::string reason = unsupported_tensor(desc); !reason.empty()) throw Unsupported(reason);
  return {std::move(buffer), desc.dtype, desc.offset(), desc.strides(), desc.quant.zero_point, desc.quant.scale()};
}

cl_mem bound_memory(const Binding& binding, const Arguments& arguments) {
  if (const auto* owned = std::get_if<Memory>(&binding)) return owned->get();
  const auto* input = std::get_if<std::size_t>(&binding);
  const auto* output = std::get_if<OutputBuffer>(&binding);
  const Buffer* buffer = input != nullptr    ? arguments.input(*input)
                         : output != nullptr ? arguments.output(output->index)
                                             : arguments.workspace;
  return static_cast<cl_mem>(buffer->handle());
}

}  // namespace

bool View::is_aligned(std::size_t axis, int64_t elements) const {
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (i == axis ? strides[i] != 1 : strides[i] % elements != 0) return false;
  }
  return offset % elements == 0;
}

Access View::access(bool aligned) const {
  return {type_code(dtype), aligned, narrow(offset), zero_point, scale, 1 / scale};
}

ImageStrides View::image_strides() const {
  return {narrow(strides[0]), narrow(strides[1]), narrow(strides[2]), narrow(strides[3])};
}

View input_view(const Problem& problem, std::size_t index) {
  return view_of(index, problem.input(index));
}

View output_view(const Problem& problem, std::size_t index) {
  return view_of(OutputBuffer{index}, problem.output(index));
}

View Plan::reserve(DType dtype, const Shape& shape, const Shape& order) {
  constexpr int64_t kLine = 128;
  View view{WorkspaceBuffer{}, dtype, workspace_bytes_ / size_of(dtype), Shape(shape.size())};
  int64_t elements = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    view.strides[*axis] = elements;
    elements *= shape[*axis];
  }
  narrow(view.offset + elements);
  workspace_bytes_ += round_up(elements * size_of(dtype), kLine);
  return view;
}

void Plan::describe(const std::string& stage) {
  if (std::find(stages_.begin(), stages_.end(), stage) == stages_.end()) stages_.push_back(stage);
}

void Plan::add_launch(KernelSpec spec, std::vector<Binding> buffers, std::span<const std::byte> params,
                      int64_t groups) {
  // Hopper's products stop running in the background if their kernel calls a function.
  spec.fit = spec.for_hopper ? Fit::refined : fit_;
  if (is_in_place) spec.define("IN_PLACE", 1);
  const auto argument_bytes = static_cast<int64_t>(params.size() + buffers.size() * sizeof(cl_ulong));
  if (const int64_t most = target_->device.hardware().argument_bytes; argument_bytes > most) {
    throw Unsupported(fmt::format("the kernel {} has {} bytes of arguments, and the device takes at most {}",
                                  spec.entry, argument_bytes, most));
  }
  launches_.push_back(
      {target_->device.kernel(spec), std::move(buffers), {params.begin(), params.end()}, groups, spec.group});
}

void Plan::run(const Arguments& arguments) const {
  constexpr std::size_t kMostBuffers = 9;
  std::array<cl_mem, kMostBuffers> buffers{};
  for (const Launch& each : launches_) {
    for (std::size_t i = 0; i < each.buffers.size(); ++i) buffers.at(i) = bound_memory(each.buffers[i], arguments);
    target_->device.enqueue(each.kernel, {buffers.data(), each.buffers.size()}, each.params, each.groups, each.group);
  }
}

int narrow(int64_t value) {
  if (value > INT32_MAX || value < INT32_MIN) throw Unsupported("the case is too large for 32-bit indices");
  return static_cast<int>(value);
}

int type_code(DType dtype) {
  static_assert(static_cast<int>(DType::int4_16_zp) - static_cast<int>(DType::q8_0) == kTypeInt4ZeroPoint - kTypeQ8);
  if (is_block_scaled(dtype)) return kTypeQ8 + static_cast<int>(dtype) - static_cast<int>(DType::q8_0);
  constexpr std::array kCodes{std::pair{DType::f32, kTypeF32},           std::pair{DType::f16, kTypeF16},
                              std::pair{DType::bf16, kTypeBf16},         std::pair{DType::qasymm8, kTypeU8},
                              std::pair{DType::qasymm8_signed, kTypeS8}, std::pair{DType::qs8, kTypeS8},
                              std::pair{DType::qs16, kTypeS16},          std::pair{DType::qasymm16, kTypeU16},
                              std::pair{DType::boolean, kTypeU8},        std::pair{DType::f8e4m3, kTypeE4m3},
                              std::pair{DType::f8e5m2, kTypeE5m2}};
  if (dtype == DType::s32) return kTypeF32;  // Indices only move, as bits.
  for (const auto& [known, code] : kCodes) {
    if (known == dtype) return code;
  }
  throw std::logic_error("a format has no type code");
}

std::string unsupported_tensor(const TensorDesc& desc) {
  if (desc.stored_elements() <= INT32_MAX && (!is_block_scaled(desc.dtype) || desc.storage_bytes() <= INT32_MAX))
    return {};
  return fmt::format("a tensor has {} elements, too many for 32-bit indices", desc.stored_elements());
}

/// Granlund and Montgomery's round-up method.
Divider divider(int64_t divisor) {
  const auto by = static_cast<uint64_t>(narrow(divisor));
  const auto shift = static_cast<unsigned>(std::bit_width(by - 1));
  return {static_cast<unsigned>(by), static_cast<unsigned>((((uint64_t{1} << shift) - by) << 32) / by + 1), shift};
}

Function function_params(const ActivationFunction& function) {
  return {static_cast<int>(function.kind), function.a, function.b};
}

void fix_function(KernelSpec& spec, const Function& function) {
  if (ActivationFunction{static_cast<ActivationKind>(function.kind)}.is_periodic()) spec.define("PERIODIC", 1);
  if (function.kind == static_cast<int>(ActivationKind::identity)) {
    spec.fix("function.kind", function.kind);
  } else {
    spec.refine("function.kind", function.kind);
  }
}

void fix_access(KernelSpec& spec, const std::string& member, const Access& access) {
  spec.fix(member + ".type", access.type).fix(member + ".aligned", access.aligned);
  if (access.type >= kTypeQ8) spec.define("BLOCKS", 1);
}

WalkAxes merged_axes(const Shape& shape, const View& src, const View& dst, int64_t except) {
  WalkAxes axes;
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (i != except && shape[i] > 1) axes.push_back({shape[i], src.strides[i], dst.strides[i]});
  }
  std::sort(axes.begin(), axes.end(), [](const auto& a, const auto& b) { return a.dst_stride < b.dst_stride; });
  WalkAxes merged;
  for (const WalkAxis& axis : axes) {
    if (!merged.empty() && axis.src_stride == merged.back().src_stride * merged.back().extent &&
        axis.dst_stride == merged.back().dst_stride * merged.back().extent) {
      merged.back().extent *= axis.extent;
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

Walk walk_params(const WalkAxes& axes) {
  require(axes.size() <= kWalkAxes, "a walk has too many axes");
  Walk walk{.rank = static_cast<int>(axes.size())};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    walk.extent[i] = divider(axes[i].extent);
    walk.src_stride[i] = narrow(axes[i].src_stride);
    walk.dst_stride[i] = narrow(axes[i].dst_stride);
  }
  return walk;
}

int64_t walk_length(const WalkAxes& axes) {
  int64_t length = 1;
  for (const WalkAxis& axis : axes) length *= axis.extent;
  return length;
}

std::pair<bool, bool> walk_alignment(const WalkAxes& axes, const View& src, const View& dst, int64_t elements) {
  std::pair aligned{src.offset % elements == 0, dst.offset % elements == 0};
  for (const WalkAxis& axis : axes) {
    aligned.first &= axis.src_stride % elements == 0;
    aligned.second &= axis.dst_stride % elements == 0;
  }
  return aligned;
}

}  // namespace layercheck::opencl
