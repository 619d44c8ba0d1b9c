#include "app/selftest/network_data.hpp"

#include <algorithm>
#include <cmath>

namespace layercheck::selftest {

void give_network_data(Case& item) {
  for (const Operand& operand : item.problem().inputs()) {
    const double deviation = operand.fill_role.factor == 1 ? 1 : operand.fill_role.factor == 2 ? 0.03 : 0.1;
    std::vector<double> values =
        generate_fill({FillKind::normal, 0, deviation}, operand.desc, operand.fill_role, item.seed, operand.name);
    for (double& value : values)
      value = operand.fill_role.factor == 1 ? std::max(value, 0.0) * (1 + value * value) : value;
    item.inputs[operand.name] = std::move(values);
  }
}

}  // namespace layercheck::selftest
