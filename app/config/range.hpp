#pragma once

#include <cstdint>
#include <string>

namespace layercheck {

/// Whole numbers from a first one up to a last: "1..9", in steps as "16..64:16", or by a factor as "1..1024:x2".
class Range {
 public:
  /// For the JSON Schema.
  static constexpr const char* kPattern = R"(^-?\d+\.\.-?\d+((:|\.\.)?[+*xX]?\d+)?$)";

  static bool is_one(const std::string& text) { return text.find("..") != std::string::npos; }

  /// Both ends must lie within `min` and `max`. Throws InputError.
  Range(const std::string& text, double min, double max);

  int64_t size() const { return size_; }
  int64_t at(int64_t index) const;

 private:
  int64_t first_;
  int64_t step_ = 1;
  bool multiplies_ = false;
  int64_t size_ = 1;
};

}  // namespace layercheck
