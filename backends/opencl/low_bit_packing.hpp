#pragma once

// Weights in blocks, rearranged for product_low_bit.cl. The codes and scales are the format's own.
//
// A strip of 16 outputs lies as a row of units, each with kLowBitUnit weights of every output. A unit starts with its
// codes, as chunks of 16 bytes for lane after lane, in the order of a lane's fragments; a word holds the first codes of
// its pairs in its low half. Then come words of factors, for the outputs 0, 8, 1, 9 and so on: the scales of the
// blocks, and their zero points or minimums.

#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

/// Of a strip. So many may be read beyond the last.
constexpr int64_t kMostUnitsAtOnce = 16;

struct LowBitFormat {
  int codes = kCodesNibbles;
  int offsets = kOffsetsNone;  ///< Without any, nibbles have the zero point 8.
  int64_t block = 32;
  int64_t factor_bits = 16;  ///< Floats; or bytes, with a last word for the f16 that each of the two kinds multiplies.

  int64_t code_bits() const { return codes == kCodesBytes ? 8 : 4; }
  int64_t factor_words() const;
  int64_t unit_bytes() const { return 256 * code_bits() + 64 * factor_words(); }
};

struct LowBitWeights {
  LowBitFormat format;
  std::vector<uint32_t> words;
  int64_t strip_words;
};

LowBitWeights pack_low_bit(const Tensor& weights);

}  // namespace layercheck::opencl
