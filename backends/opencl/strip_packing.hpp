#pragma once

// Weights, rearranged for product_strips.cl. The codes and scales are the format's own.
//
// A strip of 16 outputs lies as a row of units, each with `unit` weights of every output. A unit starts with its codes,
// as chunks of 16 bytes for lane after lane, in the order of a lane's fragments; a word holds the first codes of its
// pairs in its low half. Then come words of factors, for the outputs 0, 8, 1, 9 and so on: the scales of the blocks,
// and their zero points or minimums.
//
// The order of a sum's terms is free, so each of an output's four lanes gets a contiguous quarter of every `span`
// weights, whose inputs it can read at once.

#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

struct StripFormat {
  int codes = kCodesHalves;
  int offsets = kOffsetsNone;  ///< Without any, nibbles have the zero point 8.
  int64_t unit = 64;
  int64_t block = 64;
  int64_t factor_bits = 0;  ///< Floats; or bytes, with a last word for the f16 that each of the two kinds multiplies.

  int64_t code_bits() const { return codes == kCodesHalves ? 16 : codes == kCodesBytes ? 8 : 4; }
  int64_t span() const { return block == 16 ? 16 : 32; }
  int64_t factor_words() const;
  int64_t code_words() const { return unit * code_bits() / 2; }
  int64_t unit_words() const { return code_words() + 16 * factor_words(); }
};

struct StripWeights {
  StripFormat format;
  std::vector<uint32_t> words;
  int64_t strip_words;
};

/// Many rows leave a lane registers only for short units.
StripWeights pack_strips(const Tensor& weights, int64_t rows);

}  // namespace layercheck::opencl
