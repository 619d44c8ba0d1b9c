#include "layers/limits.hpp"

#include <algorithm>

#include "layers/problem.hpp"

namespace layercheck {

void check_dtype(const LayerInfo& info, DType dtype) {
  if (std::find(info.dtypes.begin(), info.dtypes.end(), dtype) != info.dtypes.end()) return;
  Words names;
  for (const DType each : info.dtypes) names.push_back(to_string(each));
  throw FieldError("dtype", "{} has no type {}; it has {}", info.name, to_string(dtype), join(names, ", "));
}

void check_case_bytes(int64_t bytes) {
  if (bytes <= kMaxCaseBytes) return;
  throw InputError("the case is too large: its tensors hold {} bytes, and the limit is {} GiB", bytes,
                   kMaxCaseBytes >> 30);
}

}  // namespace layercheck
