#include "app/runner/support.hpp"

#include "app/config/flags.hpp"
#include "app/judge/check_case.hpp"
#include "layers/network.hpp"

namespace layercheck {
namespace {

Words example_words(const LayerInfo& info, DType dtype) {
  Words words = split(info.example, ' ');
  for (std::string& word : words) std::erase(word, '\'');
  // Softmax is the one step that has every type.
  if (Network::of(info).chain && is_fixed_point(dtype)) words.back() = R"([{"layer":"softmax"}])";
  words.insert(words.begin(), std::string(info.name));
  words.insert(words.end(), {"--dtype", to_string(dtype), "--layout", join(layout_names(), ",")});
  return words;
}

}  // namespace

std::vector<SupportRow> support_rows(Backend& backend) {
  std::vector<SupportRow> rows;
  for (const LayerInfo* kind : network_kinds()) {
    const LayerInfo& info = *kind;
    for (const DType dtype : info.dtypes) {
      expand_tests(tests_from_words(example_words(info, dtype)), [&](const Case& item, const CaseLabels& /*labels*/) {
        rows.push_back({std::string(info.name), dtype, layout_names()[static_cast<std::size_t>(item.layout)],
                        unsupported_reason(backend, CaseData(item).settled(item.graph))});
      });
    }
  }
  return rows;
}

}  // namespace layercheck
