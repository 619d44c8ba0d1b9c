#pragma once

#include "backends/cpu/kernels/low_bit.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {

/// A transfer that also takes a scale for each channel, and a source that is made of blocks.
class Recoder {
 public:
  Recoder(const Isa& isa, const Problem& problem);

  bool has_channel_scales() const { return from_.scales.size() > 1 || to_.scales.size() > 1; }
  /// The views have all the axes of `src`, and the first of them starts at `channel`.
  void run(const ViewPair& views, int64_t channel) const;

 private:
  void move(const ViewPair& views, const Rescale& rescale) const;
  void decode_row(const View& from, const View& to, const Rescale& rescale) const;

  const Isa& isa_;
  const LowBitFamily low_bit_ = isa_.find<LowBitFamily>();
  Quantization from_;
  Quantization to_;
};

}  // namespace layercheck::cpu
