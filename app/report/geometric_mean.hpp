#pragma once

#include <cmath>
#include <cstdint>

namespace layercheck {

class GeometricMean {
 public:
  void add(double value) {
    log_sum_ += std::log(value);
    ++count_;
  }
  int64_t count() const { return count_; }
  double value() const { return std::exp(log_sum_ / static_cast<double>(count_)); }

 private:
  double log_sum_ = 0;
  int64_t count_ = 0;
};

}  // namespace layercheck
