#pragma once

#include <vector>

#include "layers/rope.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

struct Turn {
  double cosine;
  double sine;
};

/// Where the two values of a pair lie in their row.
inline Pair places_of_pair(const Rope& layer, int64_t pair) {
  return layer.interleaved ? Pair{2 * pair, 2 * pair + 1} : Pair{pair, pair + layer.pairs()};
}

/// The angle of each pair at position 1: theta^(-2i / size).
std::vector<double> rope_frequencies(const Rope& layer, double size);

/// The turns of one row's pairs, from the problem's tables. `row` counts over B and L.
std::vector<Turn> turns_from_tables(const Question& question, int64_t row);

}  // namespace layercheck::reference
