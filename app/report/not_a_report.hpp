#pragma once

#include "core/error.hpp"

namespace layercheck {

/// How read_report refuses an empty file, or JSON that is something else altogether and not a damaged report.
class NotAReport : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace layercheck
