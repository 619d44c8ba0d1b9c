#pragma once

#include "app/config/case.hpp"

namespace layercheck::selftest {

/// Gives a layer of sums the kind of values that files from a trained network hold: half of the inputs are zero and the
/// rest heavy-tailed, and the weights are small and normal. The verdict treats given values and files alike.
void give_network_data(Case& item);

}  // namespace layercheck::selftest
