#pragma once

#include "app/judge/diagnosis/failure.hpp"
#include "app/judge/result.hpp"

namespace layercheck {

struct Location {
  std::string sentence;
  bool is_confined;  ///< To a tail, a border, a channel or the like, which rounding errors are not.
};

Location locate_errors(const FailedRun& failure);
/// The two innermost axes that are longer than 1, with the others folded in.
HeatMap heat_map_of(const FailedRun& failure);

}  // namespace layercheck
