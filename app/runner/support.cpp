#include "app/runner/support.hpp"

#include "app/config/flags.hpp"
#include "app/judge/expectation.hpp"
#include "layers/chain.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

Words example_words(const LayerInfo& info, DType dtype) {
  Words words = split(info.example, ' ');
  for (std::string& word : words) std::erase(word, '\'');
  // Softmax is the one step that has every type.
  if (info.name == "chain" && is_fixed_point(dtype)) words.back() = R"([{"layer":"softmax"}])";
  words.insert(words.begin(), std::string(info.name));
  words.insert(words.end(), {"--dtype", to_string(dtype), "--layout", join(layout_names(), ",")});
  return words;
}

std::string reason_against(Backend& backend, const Case& item) {
  if (item.problem.layer->kind() != LayerKind::chain)
    return backend.unsupported_reason(Expectation(DataDraw{item}, item.problem).problem());
  const auto& chain = item.problem.as<Chain>();
  for (const ChainLink& link : chain.links(chain.shape[0], item.dtype, item.layout)) {
    if (std::string reason = backend.unsupported_reason(Expectation(DataDraw{item}, link.problem).problem());
        !reason.empty())
      return reason;
  }
  return {};
}

}  // namespace

std::vector<SupportRow> support_rows(Backend& backend) {
  std::vector<SupportRow> rows;
  for (const LayerInfo& info : all_layers()) {
    for (const DType dtype : info.dtypes) {
      expand_tests(tests_from_words(example_words(info, dtype)), [&](const Case& item, const CaseLabels& /*labels*/) {
        rows.push_back({std::string(info.name), dtype, layout_names()[static_cast<std::size_t>(item.layout)],
                        reason_against(backend, item)});
      });
    }
  }
  return rows;
}

}  // namespace layercheck
