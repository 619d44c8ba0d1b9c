#pragma once

#include "app/explore/sketch.hpp"

namespace layercheck::explore {

/// Whether a field's numbers are lengths of tensors' axes, rather than windows, codes or positions.
bool is_size(const Field& field);

/// A power of two between 2^low and 2^high, or a little off it.
int64_t edge_length(Dice& dice, int low, int high);

/// After a change: makes each image as large as its window, and extents multiples of those that must divide them.
void make_extents_fit(CaseDraft& draft, Dice& dice);

/// Rounds the sizes up to multiples of `block`, as far as the case bears it.
void round_sizes(Sketch& sketch, int64_t block);

}  // namespace layercheck::explore
