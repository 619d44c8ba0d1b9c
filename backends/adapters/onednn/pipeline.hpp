#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <unordered_map>
#include <vector>

#include "backends/adapters/adapter.hpp"

namespace layercheck::adapter {

using Desc = dnnl::memory::desc;
using DataType = dnnl::memory::data_type;

const dnnl::engine& cpu_engine();
DataType data_type(const lc_tensor& tensor);
/// The tensor as it lies in memory.
Desc describe(const lc_tensor& tensor);

/// A primitive's attributes, and the arguments that go with them.
struct Call {
  dnnl::primitive_attr attributes;
  std::unordered_map<int, dnnl::memory> arguments;

  Call() { attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user); }
  /// Gives `argument` the tensor's scales, along the axes in `mask` if it has several, and its zero point.
  Call& quantize(int argument, const lc_tensor& tensor, int mask = 1);
  Call& set_zero_point(int argument, int32_t zero_point);
  Call& between(const dnnl::memory& src, const dnnl::memory& dst);
};

/// When a primitive executes.
enum class Phase : uint8_t { packing, run };

/// Primitives in sequence, over the case's tensors, the workspace and memory of their own.
class Pipeline final : public Operation {
 public:
  /// Memory that lies `byte_offset` past the first element of one of the problem's tensors, whenever it executes.
  dnnl::memory tensor(const lc_problem& problem, const lc_tensor& tensor, const Desc& desc, int64_t byte_offset = 0);
  dnnl::memory tensor(const lc_problem& problem, const lc_tensor& whole) {
    return tensor(problem, whole, describe(whole));
  }
  /// Memory in the workspace.
  dnnl::memory temporary(const Desc& desc);
  /// The bytes of other memory, seen through another descriptor.
  dnnl::memory alias(const dnnl::memory& memory, const Desc& desc);

  void add(const dnnl::primitive_desc_base& primitive, Call call, Phase phase = Phase::run);
  /// Gives `to`.
  dnnl::memory reorder(const dnnl::memory& from, const dnnl::memory& to, Call call = {}, Phase phase = Phase::run);
  /// A converted copy of a constant, made once.
  dnnl::memory pack(const dnnl::memory& from, const Desc& desc, Call call = {});

  void prepare(const lc_problem& problem) override;
  void run(const lc_problem& problem, void* workspace) override;

 private:
  static constexpr int64_t kWorkspace = -1;

  struct Binding {
    dnnl::memory memory;
    int64_t source;  ///< An operand's position, or kWorkspace.
    int64_t byte_offset;
  };
  struct Step {
    dnnl::primitive_desc_base desc;
    std::unordered_map<int, dnnl::memory> arguments;
    dnnl::primitive primitive;
  };

  dnnl::memory bind(const Desc& desc, int64_t source, int64_t byte_offset);
  void execute(const std::vector<Step>& steps, const lc_problem& problem, void* workspace);

  dnnl::stream stream_{cpu_engine()};
  std::vector<Binding> bindings_;
  std::vector<Step> packing_steps_;
  std::vector<Step> run_steps_;
};

}  // namespace layercheck::adapter
