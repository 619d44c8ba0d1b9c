#pragma once

#include <string>

#include "app/config/case.hpp"
#include "app/judge/case_data.hpp"
#include "app/judge/judged_result.hpp"

namespace layercheck::testing {

/// The one case of a layer and its flags, which are split at spaces.
Case case_from(const std::string& words);

/// The verdict on `output` as the `dst` of a lone layer, without running a kernel.
CaseResult result_of(const Case& item, const Expectation& expectation, const Tensor& output);

}  // namespace layercheck::testing
