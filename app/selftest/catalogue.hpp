#pragma once

#include <string_view>
#include <vector>

#include "app/selftest/models/quirk.hpp"
#include "core/text.hpp"

namespace layercheck::selftest {

/// A layer with its options, at several sizes. All are flags of `run`.
struct Subject {
  std::string flags;
  Words sizes;    ///< Small to large.
  Words fills{};  ///< Those that the shipped configs add to the layer's default one.
  std::size_t quick_sizes = 2;
  Quirk arithmetic = Quirk::none;  ///< Of every kernel tried on it; `flags` hold the declaration.
  bool has_network_data = false;
};

/// A model kernel, faulty or correct, and what it is tried on.
struct Specimen {
  std::string_view name;
  Quirk quirk;
  std::vector<const Subject*> subjects;
  std::string_view declares{};
  bool shows_headroom = true;  ///< Not if it takes a rounding that budgets hold exactly, and with no declaration.
};

/// The kernels of some related layers. Their subjects live as long as the program.
struct Family {
  std::vector<Specimen> faulty;
  std::vector<Specimen> correct;
};

/// For a file of families/ to call while the program starts. Families are listed by name.
bool add_family(std::string_view name, Family (*make)());

const std::vector<Specimen>& faulty_kernels();
const std::vector<Specimen>& correct_kernels();

}  // namespace layercheck::selftest
