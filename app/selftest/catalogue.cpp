#include "app/selftest/catalogue.hpp"

#include <algorithm>
#include <map>

namespace layercheck::selftest {
namespace {

std::map<std::string_view, Family (*)()>& family_makers() {
  static std::map<std::string_view, Family (*)()> makers;
  return makers;
}

const Family& all_families() {
  static const Family all = [] {
    Family joined;
    for (const auto& [name, make] : family_makers()) {
      const Family family = make();
      std::ranges::copy(family.faulty, std::back_inserter(joined.faulty));
      std::ranges::copy(family.correct, std::back_inserter(joined.correct));
    }
    return joined;
  }();
  return all;
}

}  // namespace

bool add_family(std::string_view name, Family (*make)()) {
  return family_makers().emplace(name, make).second;
}

const std::vector<Specimen>& faulty_kernels() {
  return all_families().faulty;
}

const std::vector<Specimen>& correct_kernels() {
  return all_families().correct;
}

}  // namespace layercheck::selftest
