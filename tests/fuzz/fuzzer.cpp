// libFuzzer's entry. LAYERCHECK_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>

#include "core/text.hpp"
#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, std::size_t size) {
  using namespace layercheck;
  static const fuzz::Target& target = []() -> const fuzz::Target& {
    Words names;
    for (const fuzz::Target& each : fuzz::all_targets()) names.push_back(each.name);
    const char* name = std::getenv("LAYERCHECK_FUZZ_TARGET");
    return fuzz::all_targets()[find_word("target", name == nullptr ? "" : name, names)];
  }();
  target.accepts(std::string(data, data + size));
  return 0;
}
