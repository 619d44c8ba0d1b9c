#include "backends/adapters/ggml/graph.hpp"

#include <map>

namespace layercheck::adapter {
namespace {

constexpr std::size_t kMostTensors = 48;

ggml_type type_of(const lc_tensor& tensor) {
  static const std::map<std::string_view, ggml_type> types{
      {"f32", GGML_TYPE_F32},     {"f16", GGML_TYPE_F16},   {"bf16", GGML_TYPE_BF16},
      {"s32", GGML_TYPE_I32},     {"q8_0", GGML_TYPE_Q8_0}, {"q4_0", GGML_TYPE_Q4_0},
      {"mxfp4", GGML_TYPE_MXFP4}, {"q4_k", GGML_TYPE_Q4_K}, {"q6_k", GGML_TYPE_Q6_K},
  };
  need(types.contains(tensor.format), "ggml lacks the format of an operand");
  return types.at(tensor.format);
}

int64_t whole_cache_lines(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  return static_cast<int64_t>((bytes + kCacheLine - 1) / kCacheLine * kCacheLine);
}

ggml_context* new_context() {
  return ggml_init({.mem_size = kMostTensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(kMostTensors, false),
                    .mem_buffer = nullptr,
                    .no_alloc = true});
}

}  // namespace

Graph::Graph(const lc_problem& problem)
    : planned_(problem),
      context_(new_context(), ggml_free),
      graph_(ggml_new_graph_custom(context(), kMostTensors, false)) {}

ggml_tensor* Graph::operand(const lc_tensor& tensor, Extents axes) {
  const DLTensor& dl = tensor.dl;
  need(dl.ndim <= GGML_MAX_DIMS, "ggml's tensors have up to 4 axes");
  if (axes.empty()) {
    for (int64_t axis = dl.ndim - 1; axis >= 0; --axis) axes.push_back(axis);
  }
  const ggml_type type = type_of(tensor);
  Extents extents;
  for (const int64_t axis : axes) extents.push_back(dl.shape[axis]);
  const bool has_blocks = ggml_is_quantized(type);
  if (has_blocks) {
    need(dl.strides[dl.ndim - 1] == 1, "ggml needs the blocks of a row side by side");
    extents[0] = extents[0] / static_cast<int64_t>(ggml_type_size(type)) * ggml_blck_size(type);
  }
  ggml_tensor* leaf = ggml_new_tensor(context(), type, dl.ndim, extents.data());
  for (int i = has_blocks ? 1 : 0; i < dl.ndim; ++i) {
    if (extents[i] > 1) leaf->nb[i] = dl.strides[axes[i]] * element_bytes(tensor);
  }
  operand_positions_[leaf] = position_of(planned_, tensor);
  return leaf;
}

ggml_tensor* Graph::floats(const char* name) {
  return dense(operand(*lc_input(&planned_, name)));
}

ggml_tensor* Graph::dense(ggml_tensor* tensor, ggml_type type) const {
  return tensor->type == type && ggml_is_contiguous(tensor) ? tensor : ggml_cast(context(), tensor, type);
}

ggml_tensor* Graph::with_dense_rows(ggml_tensor* tensor, ggml_type type) const {
  return tensor->type == type && ggml_is_contiguous_rows(tensor) ? tensor : ggml_cast(context(), tensor, type);
}

ggml_tensor* Graph::filled(ggml_type type, const Extents& extents, Filled when, Filler filler) {
  ggml_tensor* tensor = ggml_new_tensor(context(), type, static_cast<int>(extents.size()), extents.data());
  filled_.push_back({tensor, when, std::move(filler)});
  return tensor;
}

void Graph::repack_weights_of(ggml_tensor* product) {
  ggml_tensor* weights = product->src[0];
  if (!ggml_is_contiguous(weights)) return;
  ggml_backend_reg_t registry = ggml_backend_cpu_reg();
  ggml_backend_dev_t device = ggml_backend_reg_dev_get(registry, 0);
  const auto orders_of = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      ggml_backend_reg_get_proc_address(registry, "ggml_backend_dev_get_extra_bufts"));
  for (ggml_backend_buffer_type_t* order = orders_of(device); *order != nullptr && repacked_ == nullptr; ++order) {
    // ggml answers for the kind of buffer that a tensor lies in, and an empty one will do.
    repack_buffer_.reset(ggml_backend_buft_alloc_buffer(*order, 0));
    weights->buffer = repack_buffer_.get();
    if (ggml_backend_dev_supports_op(device, product)) repacked_ = weights;
    weights->buffer = nullptr;
  }
}

void Graph::store(ggml_tensor* result, const char* name, const Extents& axes) {
  ggml_tensor* output = operand(*lc_output(&planned_, name), axes);
  const bool has_own_memory = result->op != GGML_OP_NONE && result->view_src == nullptr;
  if (has_own_memory && result->type == output->type && ggml_is_contiguous(output)) {
    operand_positions_[result] = operand_positions_.at(output);
  } else {
    const int64_t* extents = output->ne;
    result =
        ggml_cpy(context(), ggml_reshape_4d(context(), result, extents[0], extents[1], extents[2], extents[3]), output);
  }
  ggml_build_forward_expand(graph_, result);
}

void Graph::prepare(const lc_problem& problem) {
  if (repacked_ != nullptr) {
    ggml_backend_buffer_type_t order = ggml_backend_buffer_get_type(repack_buffer_.get());
    repack_buffer_.reset(ggml_backend_buft_alloc_buffer(order, ggml_backend_buft_get_alloc_size(order, repacked_)));
    if (repack_buffer_ == nullptr) throw std::bad_alloc();
    ggml_backend_tensor_alloc(repack_buffer_.get(), repacked_, ggml_backend_buffer_get_base(repack_buffer_.get()));
    const void* weights = lc_data(&operand_at(problem, operand_positions_.extract(repacked_).mapped()));
    ggml_backend_tensor_set(repacked_, weights, 0, ggml_nbytes(repacked_));
    implementation = ggml_backend_buft_name(order);
  }
  for (CallersTensor& each : filled_) {
    each.bytes.resize(ggml_nbytes(each.tensor));
    each.tensor->data = each.bytes.data();
    if (each.when == Filled::once) each.filler(problem, each.tensor->data);
  }
  plan_ = ggml_graph_plan(graph_, problem.device->threads, nullptr);
  workspace_bytes = whole_cache_lines(plan_.work_size);
  for (int i = 0; i < ggml_graph_n_nodes(graph_); ++i) {
    ggml_tensor* node = ggml_graph_node(graph_, i);
    if (node->op != GGML_OP_RESHAPE) implementation.append(implementation.empty() ? "" : " + ") += ggml_op_desc(node);
    if (node->view_src != nullptr) {
      views_.push_back(node);
    } else if (!operand_positions_.contains(node)) {
      workspace_offsets_[node] = workspace_bytes;
      workspace_bytes += whole_cache_lines(ggml_nbytes(node));
    }
  }
}

void Graph::run(const lc_problem& problem, void* workspace) {
  for (const auto& [tensor, position] : operand_positions_) tensor->data = lc_data(&operand_at(problem, position));
  for (const auto& [tensor, offset] : workspace_offsets_) tensor->data = static_cast<char*>(workspace) + offset;
  for (ggml_tensor* view : views_) view->data = static_cast<char*>(view->view_src->data) + view->view_offs;
  for (const CallersTensor& each : filled_) {
    if (each.when == Filled::at_each_run) each.filler(problem, each.tensor->data);
  }
  plan_.work_data = static_cast<uint8_t*>(workspace);
  const ggml_status status = ggml_graph_compute(graph_, &plan_);
  if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
}

}  // namespace layercheck::adapter
