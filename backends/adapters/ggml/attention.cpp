#include "backends/adapters/ggml/attention.hpp"

#include <cmath>
#include <cstdlib>

namespace layercheck::adapter {
namespace {

/// As [keys, queries, heads, batch]. Without an input, all heads share it.
Extents mask_extents(const lc_problem& problem) {
  const bool is_shared = lc_input(&problem, "mask") == nullptr;
  return {integer(problem, "keys"), integer(problem, "queries"), is_shared ? 1 : integer(problem, "heads"),
          is_shared ? 1 : integer(problem, "batch")};
}

/// ggml knows only additive f16 masks, so `causal`, `window` and the input `mask` become one.
void fill_mask(const lc_problem& problem, void* data) {
  const Extents extents = mask_extents(problem);
  const int64_t keys = extents[0];
  const int64_t queries = extents[1];
  const bool is_causal = word(problem, "causal") != "none";
  const int64_t first_position = word(problem, "causal") == "bottom_right" ? keys - queries : 0;
  const int64_t window = integer(problem, "window");
  const lc_tensor* input = lc_input(&problem, "mask");
  const ggml_fp16_t hidden = ggml_fp32_to_fp16(-INFINITY);
  const auto given = [&](int64_t row, int64_t key) -> ggml_fp16_t {
    if (input == nullptr) return 0;
    const int64_t* strides = input->dl.strides;
    const int64_t head = row / queries;
    const int64_t index =
        head / extents[2] * strides[0] + head % extents[2] * strides[1] + row % queries * strides[2] + key * strides[3];
    if (element_bytes(*input) == 2) return static_cast<const ggml_fp16_t*>(lc_data(input))[index];
    return static_cast<const uint8_t*>(lc_data(input))[index] != 0 ? 0 : hidden;
  };
  auto* mask = static_cast<ggml_fp16_t*>(data);
  for (int64_t row = 0; row < queries * extents[2] * extents[3]; ++row) {
    for (int64_t key = 0; key < keys; ++key) {
      const int64_t ahead = key - first_position - row % queries;
      const bool is_hidden = (is_causal && ahead > 0) || (window > 0 && std::abs(ahead) >= window);
      *mask++ = is_hidden ? hidden : given(row, key);
    }
  }
}

ggml_tensor* mask_of(const lc_problem& problem, Graph& graph) {
  const lc_tensor* input = lc_input(&problem, "mask");
  const bool hides_by_position = word(problem, "causal") != "none" || integer(problem, "window") > 0;
  if (input == nullptr && !hides_by_position) return nullptr;
  if (word(problem, "mask") == "additive") {
    need(std::string_view(input->format) == "f16", "ggml's masks are f16");
    if (!hides_by_position) return graph.dense(graph.operand(*input), GGML_TYPE_F16);
  }
  return graph.filled(GGML_TYPE_F16, mask_extents(problem),
                      input == nullptr ? Graph::Filled::once : Graph::Filled::at_each_run, fill_mask);
}

}  // namespace

void build_attention(const lc_problem& problem, Graph& graph) {
  need(integer(problem, "ragged") == 0 && integer(problem, "page_size") == 0, "ggml has no ragged or paged caches");
  const auto cache = [&](const char* name, const char* size) {
    ggml_tensor* tensor = graph.operand(*lc_input(&problem, name));
    need(tensor->ne[0] == integer(problem, size), "ggml's rows are whole blocks");
    return graph.with_dense_rows(tensor, tensor->type);
  };
  ggml_tensor* q = graph.with_dense_rows(graph.operand(*problem.inputs[0]));
  ggml_tensor* k = cache("k", "head_size");
  graph.roundings = rounding_beside(k->type);
  ggml_tensor* result = ggml_flash_attn_ext(graph.context(), q, k, cache("v", "value_size"), mask_of(problem, graph),
                                            real(problem, "scale"), 0, real(problem, "softcap"));
  graph.store(result, "dst", {3, 1, 2, 0});
}

}  // namespace layercheck::adapter
