#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "app/json.hpp"
#include "core/field.hpp"

namespace layercheck {

/// The values that one key takes in turn: a lone value, a list, or a range of whole numbers written "1..100".
/// Within `types`, each operand may have a list of its own.
class Choices {
 public:
  /// `field` is null for a Setting. Throws InputError.
  Choices(const std::string& key, const Json& value, const Field* field);

  int64_t size() const { return size_; }
  bool is_list() const { return is_list_; }
  Json at(int64_t index) const;

 private:
  void read_range(const Field& field);

  const Json* value_;
  bool is_list_;
  bool has_inner_lists_;
  int64_t size_;
  std::optional<int64_t> first_;
};

}  // namespace layercheck
