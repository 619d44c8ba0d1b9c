#include <cstdio>
#include <map>
#include <numeric>

#include "backends/adapters/ggml/attention.hpp"

namespace layercheck::adapter {
namespace {

ggml_tensor* activated(const lc_problem& problem, const Graph& graph, ggml_tensor* x) {
  ggml_context* context = graph.context();
  const std::string_view name = word(problem, "activation");
  const float a = real(problem, "activation_a");
  const float b = real(problem, "activation_b");
  const auto scaled = [&](ggml_tensor* y, float factor) { return factor == 1 ? y : ggml_scale(context, y, factor); };
  if (name == "identity") return x;
  if (name == "clip") return ggml_clamp(context, ggml_dup(context, x), a, b);  // It clamps in place.
  if (name == "leaky_relu") return ggml_leaky_relu(context, x, a, false);
  if (name == "linear") return ggml_scale_bias(context, x, a, b);
  if (name == "tanh") return scaled(ggml_tanh(context, scaled(x, b)), a);

  static const std::map<std::string_view, ggml_tensor* (*)(ggml_context*, ggml_tensor*)> functions{
      {"relu", ggml_relu},         {"elu", ggml_elu},        {"sigmoid", ggml_sigmoid},
      {"softplus", ggml_softplus}, {"swish", ggml_silu},     {"hard_swish", ggml_hardswish},
      {"gelu", ggml_gelu_erf},     {"gelu_tanh", ggml_gelu}, {"hard_sigmoid", ggml_hardsigmoid},
      {"abs", ggml_abs},           {"square", ggml_sqr},     {"sqrt", ggml_sqrt},
      {"exp", ggml_exp},           {"log", ggml_log},
  };
  need(functions.contains(name), "ggml lacks this activation");
  need((name != "elu" && name != "swish") || a == 1, "ggml's elu and swish take no factor");
  need(name != "hard_sigmoid" || (a == 1.0F / 6 && b == 0.5F), "ggml's hard_sigmoid is that of x / 6 + 0.5");
  return functions.at(name)(context, x);
}

ggml_tensor* as_rows(const Graph& graph, ggml_tensor* tensor, int64_t length) {
  return ggml_reshape_2d(graph.context(), tensor, length, ggml_nelements(tensor) / length);
}

ggml_tensor* with_bias(const lc_problem& problem, Graph& graph, ggml_tensor* rows) {
  if (lc_input(&problem, "bias") == nullptr) return rows;
  return ggml_add(graph.context(), rows, as_rows(graph, graph.floats("bias"), rows->ne[0]));
}

void build_activation(const lc_problem& problem, Graph& graph) {
  graph.store(activated(problem, graph, graph.floats("src")));
}

void build_fully_connected(const lc_problem& problem, Graph& graph) {
  ggml_tensor* weights = graph.operand(*lc_input(&problem, "weights"));
  ggml_tensor* src = graph.operand(*problem.inputs[0]);
  const int64_t rows = element_count(*problem.output) / weights->ne[1];
  need(ggml_nelements(src) == rows * weights->ne[0], "ggml's rows are whole blocks");
  const bool narrows_src = weights->type == GGML_TYPE_F16 || weights->type == GGML_TYPE_BF16;
  graph.roundings =
      narrows_src && src->type == GGML_TYPE_F32 ? "rounded_intermediates" : rounding_beside(weights->type);
  src = graph.dense(src, src->type == type_beside(weights->type) ? src->type : GGML_TYPE_F32);
  ggml_tensor* sums = ggml_mul_mat(graph.context(), weights, as_rows(graph, src, weights->ne[0]));
  graph.repack_weights_of(sums);
  graph.store(activated(problem, graph, with_bias(problem, graph, sums)));
}

void build_norm(const lc_problem& problem, Graph& graph) {
  ggml_context* context = graph.context();
  ggml_tensor* x = graph.floats("src");
  if (lc_input(&problem, "residual") != nullptr) {
    x = ggml_add(context, x, graph.floats("residual"));
    graph.store(x, "sum");
  }
  const int64_t length = element_count(*lc_input(&problem, "scale"));
  const auto normalize = std::string_view(problem.layer) == "rms_norm" ? ggml_rms_norm : ggml_norm;
  x = normalize(context, as_rows(graph, x, length), real(problem, "epsilon"));
  graph.store(with_bias(problem, graph, ggml_mul(context, x, as_rows(graph, graph.floats("scale"), length))));
}

void build_softmax(const lc_problem& problem, Graph& graph) {
  need(integer(problem, "log") == 0, "ggml has no log-softmax");
  const float beta = real(problem, "beta");
  if (beta != 1) graph.roundings = "softmax_scales_first";
  Extents axes{integer(problem, "axis")};
  for (int64_t axis = problem.output->dl.ndim - 1; axis >= 0; --axis) {
    if (axis != axes[0]) axes.push_back(axis);
  }
  ggml_tensor* rows = graph.dense(graph.operand(*problem.inputs[0], axes));
  graph.store(ggml_soft_max_ext(graph.context(), rows, nullptr, beta, 0), "dst", axes);
}

void build_rope(const lc_problem& problem, Graph& graph) {
  need(lc_input(&problem, "cos") == nullptr, "ggml takes no tables of cosines and sines");
  const Extents shape = shape_of(*problem.inputs[0]);
  const int64_t first = integer(problem, "position");
  need(first + shape[2] <= INT32_MAX, "ggml's positions have 32 bits");
  ggml_tensor* positions =
      graph.filled(GGML_TYPE_I32, {shape[2]}, Graph::Filled::once, [first, rows = shape[2]](const auto&, void* data) {
        std::iota(static_cast<int32_t*>(data), static_cast<int32_t*>(data) + rows, static_cast<int32_t>(first));
      });
  const Extents axes{3, 1, 2, 0};
  const int64_t turned = integer(problem, "rotary_size") > 0 ? integer(problem, "rotary_size") : shape[3];
  need(shape[3] % 2 == 0, "ggml copies the rest of a head in pairs");
  const int mode = integer(problem, "interleaved") != 0 ? GGML_ROPE_TYPE_NORMAL : GGML_ROPE_TYPE_NEOX;
  ggml_tensor* result =
      ggml_rope_ext(graph.context(), graph.with_dense_rows(graph.operand(*problem.inputs[0], axes)), positions, nullptr,
                    static_cast<int>(turned), mode, /*n_ctx_orig=*/0, real(problem, "theta"), /*freq_scale=*/1,
                    /*ext_factor=*/0, /*attn_factor=*/1, /*beta_fast=*/0, /*beta_slow=*/0);
  graph.store(result, "dst", axes);
}

void build_glu(const lc_problem& problem, Graph& graph) {
  static const std::map<std::string_view, ggml_glu_op> gates{{"relu", GGML_GLU_OP_REGLU},
                                                             {"swish", GGML_GLU_OP_SWIGLU},
                                                             {"gelu", GGML_GLU_OP_GEGLU_ERF},
                                                             {"gelu_tanh", GGML_GLU_OP_GEGLU}};
  const std::string_view name = word(problem, "activation");
  need(gates.contains(name) && (name != "swish" || real(problem, "activation_a") == 1), "ggml lacks this gate");
  ggml_tensor* gate = graph.floats("gate");
  graph.store(ggml_glu_split(graph.context(), gate, graph.floats("up"), gates.at(name)));
}

void build_elementwise(const lc_problem& problem, Graph& graph) {
  static const std::map<std::string_view, ggml_tensor* (*)(ggml_context*, ggml_tensor*, ggml_tensor*)> operations{
      {"add", ggml_add}, {"sub", ggml_sub}, {"mul", ggml_mul}, {"div", ggml_div}};
  need(operations.contains(word(problem, "op")), "ggml lacks this operation");
  ggml_tensor* a = graph.floats("a");
  ggml_tensor* b = graph.floats("b");
  // Only b broadcasts by itself.
  if (!ggml_can_repeat(b, a)) a = ggml_repeat(graph.context(), a, graph.operand(*problem.output));
  graph.store(activated(problem, graph, operations.at(word(problem, "op"))(graph.context(), a, b)));
}

void build_gather(const lc_problem& problem, Graph& graph) {
  need(integer(problem, "negative_indices") == 0, "ggml takes no negative indices");
  ggml_context* context = graph.context();
  ggml_tensor* table = graph.operand(*problem.inputs[0]);
  const int64_t axis = problem.inputs[0]->dl.ndim - 1 - integer(problem, "axis");
  const int64_t row = std::accumulate(table->ne, table->ne + axis, int64_t{1}, std::multiplies<>());
  const int64_t tables = ggml_nelements(table) / row / table->ne[axis];
  ggml_tensor* indices = graph.dense(graph.operand(*problem.inputs[1]), GGML_TYPE_I32);
  const int64_t count = ggml_nelements(indices);
  need(!ggml_is_quantized(table->type) ||
           (axis > 0 && ggml_is_contiguous(table) && row * count * tables == element_count(*problem.output)),
       "ggml gathers whole blocks from a dense table");
  table = ggml_reshape_3d(context, graph.dense(table, table->type), row, table->ne[axis], tables);
  indices = as_rows(graph, indices, count);
  if (tables > 1) indices = ggml_repeat_4d(context, indices, count, tables, 1, 1);
  graph.store(ggml_get_rows(context, table, indices));
}

}  // namespace

std::unique_ptr<Operation> plan(const lc_problem& problem) {
  static const std::map<std::string_view, void (*)(const lc_problem&, Graph&)> layers{
      {"activation", build_activation},
      {"softmax", build_softmax},
      {"fully_connected", build_fully_connected},
      {"attention", build_attention},
      {"rms_norm", build_norm},
      {"layer_norm", build_norm},
      {"rope", build_rope},
      {"glu", build_glu},
      {"elementwise", build_elementwise},
      {"gather", build_gather},
  };
  need(layers.contains(problem.layer), "the adapter lacks this layer");
  need(!has_empty_operand(problem), "ggml skips what has no elements");
  auto graph = std::make_unique<Graph>(problem);
  layers.at(problem.layer)(problem, *graph);
  return graph;
}

}  // namespace layercheck::adapter

const lc_plugin* layercheck_plugin() {
  // Left alone, a failed assertion starts a debugger.
  ggml_set_abort_callback([](const char* message) { std::fprintf(stderr, "%s\n", message); });
  // It would log each repacked tensor.
  ggml_log_set(
      [](ggml_log_level level, const char* text, void* /*user*/) {
        if (level >= GGML_LOG_LEVEL_WARN) std::fputs(text, stderr);
      },
      nullptr);
  ggml_cpu_init();
  static const std::string version = std::string("ggml ") + ggml_version();
  static const lc_plugin plugin = layercheck::adapter::make_plugin("ggml", version.c_str(), kDLCPU);
  return &plugin;
}
