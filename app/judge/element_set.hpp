#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace layercheck {

/// Some of a tensor's elements, at a bit for each. Going through a few among billions is quick.
class ElementSet {
 public:
  void insert(int64_t index) {
    const auto word = static_cast<std::size_t>(index / 64);
    if (word >= words_.size()) words_.resize(word + 1);
    words_[word] |= uint64_t{1} << index % 64;
  }

  bool contains(int64_t index) const {
    const auto word = static_cast<std::size_t>(index / 64);
    return word < words_.size() && (words_[word] >> index % 64 & 1) != 0;
  }

  /// In ascending order.
  template <class Action>
  void for_each(Action action) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1)
        action(static_cast<int64_t>(64 * word) + std::countr_zero(bits));
    }
  }

  bool operator==(const ElementSet&) const = default;

 private:
  std::vector<uint64_t> words_;
};

}  // namespace layercheck
