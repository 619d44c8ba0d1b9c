#pragma once

// A prepared kernel is a list of launches. These are the pieces that such lists are made from.

#include <functional>
#include <variant>
#include <vector>

#include "backends/backend.hpp"
#include "backends/opencl/cl_device.hpp"
#include "backends/opencl/tuning.hpp"
#include "layers/activation_function.hpp"

namespace layercheck::opencl {

#include "backends/opencl/kernels/attention_params.h"
#include "backends/opencl/kernels/copy_params.h"
#include "backends/opencl/kernels/image_params.h"
#include "backends/opencl/kernels/product_params.h"
#include "backends/opencl/kernels/row_params.h"

/// What planning needs. Each kernel has its own, since it may have to cut the sizes down.
struct Target {
  ClDevice& device;
  Tuning tuning;

  bool is_gpu() const { return device.hardware().is_gpu(); }
  bool has_ptx() const { return device.hardware().extensions.ptx; }
  bool has_wgmma() const { return device.hardware().extensions.wgmma; }
  /// Of a kernel that sets KernelSpec::for_hopper when it needs more than the driver reports.
  int64_t most_local_bytes() const { return has_wgmma() ? kHopperLocalBytes : device.hardware().local_bytes; }
};

struct OutputBuffer {
  std::size_t index = 0;
};
struct WorkspaceBuffer {};

/// A buffer argument: memory that the kernel owns, or none; or a run's input by position, an output or the workspace.
using Binding = std::variant<Memory, std::size_t, OutputBuffer, WorkspaceBuffer>;

/// A tensor as kernels see it. Offset and strides count elements.
struct View {
  Binding buffer;
  DType dtype = DType::f32;
  int64_t offset = 0;
  Shape strides;
  int32_t zero_point = 0;
  float scale = 1;

  /// Whether runs of `elements` along `axis` are contiguous and start at multiples of that many elements.
  bool is_aligned(std::size_t axis, int64_t elements = 4) const;
  Access access(bool aligned) const;
  /// For strides by N, C, H, W.
  ImageStrides image_strides() const;
};

View input_view(const Problem& problem, std::size_t index = 0);
View output_view(const Problem& problem, std::size_t index = 0);

class Plan {
 public:
  Plan(Target& target, Fit fit) : target_(&target), fit_(fit) {}

  Target& target() const { return *target_; }
  Fit fit() const { return fit_; }
  /// Never on a CPU.
  bool is_large() const { return fit_ == Fit::refined; }
  /// Room in the workspace for a dense tensor whose axes lie in `order`, outermost first.
  View reserve(DType dtype, const Shape& shape, const Shape& order);
  /// Builds the kernel if need be. `params` is one of the structs in params.h.
  template <class Params>
  void launch(const KernelSpec& spec, const std::vector<Binding>& buffers, const Params& params, int64_t groups) {
    add_launch(spec, buffers, std::as_bytes(std::span(&params, 1)), groups);
  }
  void run(const Arguments& arguments) const;

  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// The kernels in order, each named once.
  std::string description() const { return join(stages_, "+"); }
  void describe(const std::string& stage);

  Declarations declarations;
  bool is_in_place = false;  ///< Then no kernel may take its pointers to be apart.

 private:
  struct Launch {
    cl_kernel kernel;
    std::vector<Binding> buffers;
    std::vector<std::byte> params;
    int64_t groups;
    int64_t group;
  };
  void add_launch(KernelSpec spec, std::vector<Binding> buffers, std::span<const std::byte> params, int64_t groups);

  Target* target_;
  Fit fit_;
  std::vector<Launch> launches_;
  Words stages_;
  int64_t workspace_bytes_ = 0;
};

/// Plans a problem at any batch size. It holds the packed weights and the choices made for the first size.
using Planner = std::function<void(Plan&, const Problem&)>;

/// For sizes and positions. Throws Unsupported beyond 32 bits.
int narrow(int64_t value);
int type_code(DType dtype);
inline bool is_float16(DType dtype) {
  return dtype == DType::f16 || dtype == DType::bf16;
}
/// Why no kernel can take the tensor; empty if they can.
std::string unsupported_tensor(const TensorDesc& desc);
Divider divider(int64_t divisor);
Function function_params(const ActivationFunction& function);
void fix_function(KernelSpec& spec, const Function& function);
void fix_access(KernelSpec& spec, const std::string& member, const Access& access);

/// One axis of a walk through two tensors.
struct WalkAxis {
  int64_t extent;
  int64_t src_stride;
  int64_t dst_stride;
};
using WalkAxes = std::vector<WalkAxis>;

/// The axes but `except`, innermost in `dst` first, with those of extent 1 dropped and contiguous ones merged.
WalkAxes merged_axes(const Shape& shape, const View& src, const View& dst, int64_t except = -1);
Walk walk_params(const WalkAxes& axes);
int64_t walk_length(const WalkAxes& axes);
/// Whether every position of the walk is a multiple of `elements`, in `src` and in `dst`.
std::pair<bool, bool> walk_alignment(const WalkAxes& axes, const View& src, const View& dst, int64_t elements = 4);

}  // namespace layercheck::opencl
