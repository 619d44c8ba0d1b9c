#pragma once

// Reading JSON that may be damaged: reports, journals and the messages of workers.

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "app/json.hpp"

namespace layercheck {

/// Nothing if JsonFile would refuse the text; JsonFile can say why. `take_case` gets the items of a top-level `cases`
/// one by one, and they are not kept: parsed whole, a large report takes gigabytes.
std::optional<Json> parse_within_limits(std::string_view text, std::function<void(Json&)> take_case = {});

/// A `value` is a number, or a name such as "nan".
enum class Holds : uint8_t { text, texts, value, list, amount, count, flag, object, objects };

struct KeyRule {
  const char* key;
  Holds holds;
  bool required = false;
  std::vector<KeyRule> members{};  ///< Of the object, or of each one.
};
using KeyRules = std::vector<KeyRule>;

/// Keys without a rule may hold anything. A null counts as an absent key, and is dropped. Throws InputError.
void check_members(Json& object, const KeyRules& rules);

}  // namespace layercheck
