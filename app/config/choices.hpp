#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "app/config/range.hpp"
#include "app/json.hpp"
#include "core/field.hpp"

namespace layercheck {

/// The values that one key takes in turn: a lone value, a list, or a Range.
/// Within `types`, each operand may have a list of its own.
class Choices {
 public:
  /// `field` is null for a Setting. Throws InputError.
  Choices(const std::string& key, const Json& value, const Field* field);

  int64_t size() const { return size_; }
  bool is_list() const { return is_list_; }
  Json at(int64_t index) const;

 private:
  const Json* value_;
  bool is_list_;
  bool has_inner_lists_;
  int64_t size_;
  std::optional<Range> range_;
};

}  // namespace layercheck
