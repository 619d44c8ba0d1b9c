#include "backends/adapters/onednn/pipeline.hpp"

#include <omp.h>

#include <algorithm>
#include <map>

namespace layercheck::adapter {
namespace {

constexpr int64_t kCacheLine = 64;

template <class Value>
dnnl::memory constant_memory(DataType type, const Value* values, int64_t count) {
  dnnl::memory memory({{count}, type, dnnl::memory::format_tag::a}, cpu_engine());
  std::copy_n(values, count, static_cast<Value*>(memory.get_data_handle()));
  return memory;
}

}  // namespace

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

DataType data_type(const lc_tensor& tensor) {
  using enum dnnl::memory::data_type;
  static const std::map<std::string_view, DataType> types{{"f32", f32},    {"f16", f16},           {"bf16", bf16},
                                                          {"qasymm8", u8}, {"qasymm8_signed", s8}, {"qs8", s8},
                                                          {"s32", s32},    {"f8e4m3", f8_e4m3},    {"f8e5m2", f8_e5m2}};
  need(types.contains(tensor.format), "the adapter gives oneDNN no 16-bit integers or block formats");
  return types.at(tensor.format);
}

Desc describe(const lc_tensor& tensor) {
  return {shape_of(tensor), data_type(tensor), strides_of(tensor)};
}

Call& Call::quantize(int argument, const lc_tensor& tensor, int mask) {
  if (!is_quantized(tensor)) return *this;
  attributes.set_scales_mask(argument, tensor.scale_count == 1 ? 0 : mask);
  arguments[DNNL_ARG_ATTR_SCALES | argument] = constant_memory(DataType::f32, tensor.scales, tensor.scale_count);
  return set_zero_point(argument, tensor.zero_point);
}

Call& Call::set_zero_point(int argument, int32_t zero_point) {
  if (zero_point == 0) return *this;
  attributes.set_zero_points_mask(argument, 0);
  arguments[DNNL_ARG_ATTR_ZERO_POINTS | argument] = constant_memory(DataType::s32, &zero_point, 1);
  return *this;
}

Call& Call::between(const dnnl::memory& src, const dnnl::memory& dst) {
  arguments.insert({{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}});
  return *this;
}

dnnl::memory Pipeline::bind(const Desc& desc, int64_t source, int64_t byte_offset) {
  bindings_.push_back({dnnl::memory(desc, cpu_engine(), DNNL_MEMORY_NONE), source, byte_offset});
  return bindings_.back().memory;
}

dnnl::memory Pipeline::tensor(const lc_problem& problem, const lc_tensor& tensor, const Desc& desc,
                              int64_t byte_offset) {
  return bind(desc, position_of(problem, tensor), byte_offset);
}

dnnl::memory Pipeline::temporary(const Desc& desc) {
  const int64_t start = (workspace_bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  workspace_bytes = start + static_cast<int64_t>(desc.get_size());
  return bind(desc, kWorkspace, start);
}

dnnl::memory Pipeline::alias(const dnnl::memory& memory, const Desc& desc) {
  for (const Binding& binding : bindings_) {
    if (binding.memory == memory) return bind(desc, binding.source, binding.byte_offset);
  }
  return {desc, cpu_engine(), memory.get_data_handle()};
}

void Pipeline::add(const dnnl::primitive_desc_base& primitive, Call call, Phase phase) {
  const Desc scratchpad = primitive.scratchpad_desc();
  if (scratchpad.get_size() > 0) {
    call.arguments[DNNL_ARG_SCRATCHPAD] =
        phase == Phase::run ? temporary(scratchpad) : dnnl::memory(scratchpad, cpu_engine());
  }
  (phase == Phase::run ? run_steps_ : packing_steps_).push_back({primitive, std::move(call.arguments)});
}

dnnl::memory Pipeline::reorder(const dnnl::memory& from, const dnnl::memory& to, Call call, Phase phase) {
  const dnnl::reorder::primitive_desc primitive(from, to, call.attributes);
  call.arguments.insert({{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  add(primitive, std::move(call), phase);
  return to;
}

dnnl::memory Pipeline::pack(const dnnl::memory& from, const Desc& desc, Call call) {
  return reorder(from, dnnl::memory(desc, cpu_engine()), std::move(call), Phase::packing);
}

void Pipeline::prepare(const lc_problem& problem) {
  for (Step& step : packing_steps_) step.primitive = dnnl::primitive(step.desc.get());
  execute(packing_steps_, problem, nullptr);
  packing_steps_.clear();
  std::string previous;
  for (Step& step : run_steps_) {
    step.primitive = dnnl::primitive(step.desc.get());
    const bool is_reorder = step.primitive.get_kind() == dnnl::primitive::kind::reorder;
    const std::string name = (is_reorder ? "reorder/" : "") + std::string(step.desc.impl_info_str());
    if (name != previous) implementation += (previous.empty() ? "" : " + ") + name;
    previous = name;
  }
}

void Pipeline::run(const lc_problem& problem, void* workspace) {
  omp_set_num_threads(problem.device->threads);
  execute(run_steps_, problem, workspace);
}

void Pipeline::execute(const std::vector<Step>& steps, const lc_problem& problem, void* workspace) {
  for (const Binding& binding : bindings_) {
    const bool in_workspace = binding.source == kWorkspace;
    const lc_tensor* tensor = in_workspace ? nullptr : &operand_at(problem, binding.source);
    if ((in_workspace ? workspace : tensor->dl.data) == nullptr) continue;
    binding.memory.set_data_handle(static_cast<char*>(in_workspace ? workspace : lc_data(tensor)) +
                                   binding.byte_offset);
  }
  for (const Step& step : steps) step.primitive.execute(stream_, step.arguments);
  stream_.wait();
}

}  // namespace layercheck::adapter
