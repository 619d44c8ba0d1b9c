#pragma once

#include "layers/vocabulary/layer_names.hpp"

namespace layercheck {

/// The fields that other frameworks have and from which a layer's own follow, such as in_channels or seq_len. Their
/// members point into this object, and only serve to check a value.
class BorrowedFields {
 public:
  explicit BorrowedFields(const LayerInfo& layer);
  BorrowedFields(const BorrowedFields&) = delete;
  BorrowedFields& operator=(const BorrowedFields&) = delete;

  const std::vector<Field>& fields() const { return fields_; }

 private:
  bool switch_ = false;
  int64_t whole_ = 0;
  float real_ = 0;
  Pair pair_{};
  Shape shape_;
  std::vector<Shape> shapes_;
  std::size_t choice_ = 0;
  std::vector<Field> fields_;
};

/// The words that a field takes in place of a value which follows from the others, such as "same" for pad.
Words rule_words_of(const LayerInfo& layer, std::string_view field);

/// Leaves only the layer's own fields and values. Throws FieldError.
void restate(const LayerName& name, Terms& terms);

/// Whether the layer's `shape` is N, C, H, W.
bool takes_image(const LayerInfo& layer);

}  // namespace layercheck
