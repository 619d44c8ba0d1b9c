#pragma once

#include <string_view>
#include <vector>

#include "core/shape.hpp"
#include "datasets/random.hpp"
#include "layers/activation_function.hpp"

namespace layercheck {

/// Seeded choices for Layer::draw: small problems, with an occasional extent that crosses kernels' block sizes.
class Dice {
 public:
  Dice(uint64_t seed, std::string_view name) : stream_(seed, name) {}

  int64_t roll(int64_t low, int64_t high) { return stream_.integer(next_++, low, high); }
  bool one_in(int64_t odds) { return roll(1, odds) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[roll(0, std::ssize(choices) - 1)];
  }

  /// Up to `usual`; the first time that the odds say so, up to `rare`.
  int64_t extent(int64_t usual, int64_t rare);
  Shape shape(int64_t rank);
  Shape any_shape() { return shape(one_in(2) ? 4 : roll(1, kMaxRank)); }
  /// N, C, H, W, with at least that height and width.
  Shape image(const Pair& least);
  Sides sides(int64_t most) { return {roll(0, most), roll(0, most), roll(0, most), roll(0, most)}; }
  ActivationFunction activation();
  /// Half the time a plain one.
  ActivationFunction fused_activation();

 private:
  RandomStream stream_;
  uint64_t next_ = 0;
  bool went_large_ = false;
};

}  // namespace layercheck
