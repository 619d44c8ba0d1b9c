#pragma once

#include "backends/opencl/product.hpp"

namespace layercheck::opencl {

/// The main kernel of a product, before it is specialized.
struct ProductKernel {
  KernelSpec spec;
  std::string name;
  int64_t tile_rows;
  int64_t tile_columns;
  int64_t depth_step;
  int64_t most_groups = INT64_MAX;  ///< If there are more tiles, each group takes several.
};

ProductKernel product_kernel(const Plan& plan, const ProductChoice& choice, const Product& product);

}  // namespace layercheck::opencl
