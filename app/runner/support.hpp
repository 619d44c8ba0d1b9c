#pragma once

#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace layercheck {

struct SupportRow {
  std::string layer;
  DType dtype = DType::f32;
  std::string layout;
  std::string reason;  ///< Empty if the backend supports it.
};

/// From asking about each layer's example, in each type and layout.
std::vector<SupportRow> support_rows(Backend& backend);

}  // namespace layercheck
