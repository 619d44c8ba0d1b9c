#pragma once

// What some cases have in common, as seen against others.

#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace layercheck {

/// A case's settings by name. One that is absent has its default, and one that is `kUnknownFact` may be anything.
using CaseFacts = std::map<std::string, std::string>;
constexpr const char* kUnknownFact = "?";
/// The KEY=VALUE words of a case id.
CaseFacts facts_of(std::string_view id);

struct CommonTraits {
  Words phrases;                 ///< "dtype=f16", "k >= 1024", "shape[-1] is not a multiple of 4"
  std::size_t others_alike = 0;  ///< The others to which all the phrases apply too.
};

/// The few traits that every member has, and that rule out the most of `others`.
CommonTraits common_traits(const std::vector<const CaseFacts*>& members, std::vector<const CaseFacts*> others);

/// With an N for each number, so that sentences about different sizes compare equal.
std::string without_numbers(std::string_view text);

}  // namespace layercheck
