#include <omp.h>

#include <algorithm>
#include <map>

#include "backends/adapters/onednn/layers.hpp"

namespace layercheck::adapter {
namespace {

bool has_zero_stride(const lc_problem& problem) {
  return std::ranges::any_of(operands_of(problem), [](const lc_tensor* operand) {
    return element_count(*operand) > 0 && std::ranges::count(strides_of(*operand), 0) > 0;
  });
}

}  // namespace

std::unique_ptr<Operation> plan(const lc_problem& problem) {
  static const std::map<std::string_view, void (*)(const lc_problem&, Pipeline&)> layers{
      {"activation", add_activation},
      {"softmax", add_softmax},
      {"concatenate", add_concatenate},
      {"permute", add_permute},
      {"gemm", add_gemm},
      {"fully_connected", add_fully_connected},
      {"convolution", add_convolution},
      {"rms_norm", add_row_norm},
      {"pooling", add_pooling},
      {"layer_norm", add_row_norm},
      {"elementwise", add_elementwise},
      {"resize", add_resize},
      {"convert", add_convert},
      {"slice", add_slice},
      {"group_norm", add_group_norm},
      {"reduce", add_reduce},
      {"transposed_convolution", add_transposed_convolution},
  };
  need(layers.contains(problem.layer), "oneDNN lacks this layer");
  need(std::string_view(problem.layer) == "gemm" || !has_zero_stride(problem),
       "oneDNN takes a stride of 0 only for a product's factor");
  // oneDNN chooses its kernels and their blocking for the number of threads.
  omp_set_num_threads(problem.device->threads);
  auto pipeline = std::make_unique<Pipeline>();
  if (has_activation(problem, "softplus") || has_activation(problem, "gelu") || has_activation(problem, "log")) {
    pipeline->roundings = "approximate_functions";
  }
  try {
    layers.at(problem.layer)(problem, *pipeline);
  } catch (const dnnl::error& error) {
    need(error.status != dnnl_unimplemented, "oneDNN has no kernel for these types and settings on this processor");
    throw;
  }
  return pipeline;
}

}  // namespace layercheck::adapter

const lc_plugin* layercheck_plugin() {
  // The cache ignores the stride of an axis of extent 1, and some kernels do not, so one case could spoil a later one.
  dnnl::set_primitive_cache_capacity(0);
  const dnnl_version_t& loaded = *dnnl_version();
  static const std::string version = "oneDNN " + std::to_string(loaded.major) + "." + std::to_string(loaded.minor) +
                                     "." + std::to_string(loaded.patch);
  static const lc_plugin plugin = layercheck::adapter::make_plugin("onednn", version.c_str(), kDLCPU);
  return &plugin;
}
