#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/json.hpp"
#include "core/text.hpp"

namespace layercheck {

/// Nodes of one kind for which a model's config has no test.
struct LeftOut {
  std::string name;
  int64_t count = 1;
  std::string reason{};
  Words nodes{};
};

/// The model whose layers a config's tests are.
struct ModelRecord {
  std::string name;
  std::vector<LeftOut> left_out{};
  bool is_declared = false;  ///< By the key "model". A config that only has `occurrences` is a model too.
};

/// A config's "model". Throws FieldError.
ModelRecord read_model_record(const Json& value, std::string default_name);
Json model_json(const ModelRecord& model);

}  // namespace layercheck
