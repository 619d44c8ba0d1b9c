#pragma once

#include <optional>

#include "app/config/case.hpp"

namespace layercheck {

/// Whole numbers of a draft that change together.
struct Extent {
  std::string name;  ///< "shape[1]"; empty for sizes that merely have one value.
  std::vector<int64_t*> members;
  int64_t least;
  bool is_optional = false;  ///< Its field has a default, or it is a 1 that broadcasts.

  int64_t value() const { return *members.front(); }
};

/// Adds those of a field's numbers that are set, each with `prefix` before its name.
void collect_extents(const Field& field, const std::string& prefix, std::vector<Extent>& extents);

/// A square kernel stays square this way, and a depthwise convolution depthwise.
void add_equal_extents(std::vector<Extent>& extents);

/// Between two fields of one name.
void copy_value(const Field& from, const Field& to);

/// A case whose fields may be changed.
class CaseDraft {
 public:
  explicit CaseDraft(const Case& original);

  /// Its `graph` is stale until `finish`.
  Case& item() { return item_; }
  /// The network's own, then those of each step of a chain.
  static std::vector<std::vector<Field>> fields_of(Network& network);

  /// Each size alone, then those that may have to stay equal. The list is the same for every draft of one case.
  std::vector<Extent> extents();
  /// Nothing if the fields no longer fit each other or the given data. Ends the draft.
  std::optional<Case> finish();

 private:
  Case item_;
};

/// `item` with one of its draft's extents set to `value`.
std::optional<Case> with_extent(const Case& item, std::size_t extent, int64_t value);

}  // namespace layercheck
