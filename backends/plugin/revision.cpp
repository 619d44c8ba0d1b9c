#include "backends/plugin/revision.hpp"

#include <algorithm>
#include <array>

namespace layercheck::plugin {
namespace {

/// sizeof(lc_plugin) in each revision after the first.
constexpr std::array<std::size_t, 1> kLaterTableSizes{72};
static_assert(kLaterTableSizes.size() + 1 == LC_REVISION && kLaterTableSizes.back() == sizeof(lc_plugin),
              "each revision lengthens the table");

int64_t header_revision(const lc_plugin& table) {
  return 1 + std::ranges::count_if(kLaterTableSizes, [&](std::size_t size) { return table.size >= size; });
}

/// Something about a case, and the revision that added it.
struct Novelty {
  int since;
  std::string phrase;  ///< Completes "the case has ...".
};

bool holds_same_value(const Field& field, const Field& other) {
  return std::visit(
      [&]<class Member>(const Member& member) {
        if constexpr (std::is_same_v<Member, WordMember>) {
          return member.get() == std::get<Member>(other.member).get();
        } else {
          return *member == *std::get<Member>(other.member);
        }
      },
      field.member);
}

void add_field_novelties(const Layer& layer, std::vector<Novelty>& novelties) {
  const std::unique_ptr<Layer> given = layer.clone();
  const std::unique_ptr<Layer> fresh = layer.info().make();
  const std::vector<Field> fields = given->fields();
  const std::vector<Field> defaults = fresh->fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto* word = std::get_if<WordMember>(&fields[i].member); word != nullptr && word->since)
      novelties.push_back({word->since(), fmt::format("the {} {}", fields[i].name, word->get())});
    if (fields[i].since > 1 && !holds_same_value(fields[i], defaults.at(i)))
      novelties.push_back({fields[i].since, fmt::format("the field {} set", fields[i].name)});
  }
}

std::vector<Novelty> novelties_of(const Problem& problem) {
  std::vector<Novelty> novelties;
  add_field_novelties(*problem.layer, novelties);
  for (const Operand& operand : problem.operands) {
    novelties.push_back(
        {operand.since, "the operand " + operand.name + (is_asymmetric8(operand.desc.dtype) ? " in 8 bits" : "")});
    novelties.push_back({first_revision(operand.desc.dtype), "the format " + to_string(operand.desc.dtype)});
    if (operand.overwrites) novelties.push_back({2, operand.name + " in place"});
    if (operand.desc.own_offset != 0) novelties.push_back({2, "an offset of its own for " + operand.name});
    if (!operand.desc.own_strides.empty()) novelties.push_back({2, "strides of its own for " + operand.name});
    if (operand.desc.elements() == 0) novelties.push_back({2, "no element in " + operand.name});
    if (passes_32_bits(operand)) novelties.push_back({2, "more than 2^31 - 1 elements in " + operand.name});
  }
  if (problem.count(Role::output) > 1) novelties.push_back({2, "several outputs"});
  if (problem.mixes_formats) novelties.push_back({2, "an operand with a format of its own"});
  return novelties;
}

}  // namespace

bool passes_32_bits(const Operand& operand) {
  return operand.desc.stored_elements() > INT32_MAX;
}

int first_revision(DType dtype) {
  // A format that is not listed counts as the newest, so none reaches an older plugin by oversight.
  constexpr std::array kOfRevision1{DType::f32, DType::f16,  DType::bf16, DType::qasymm8, DType::qasymm8_signed,
                                    DType::qs8, DType::qs16, DType::s32,  DType::qasymm16};
  return std::ranges::count(kOfRevision1, dtype) > 0 ? 1 : LC_REVISION;
}

std::string too_new_reason(const Problem& problem, const lc_plugin& table) {
  const int64_t of_header = header_revision(table);
  const bool is_pinned = table.revision > 0 && table.revision < of_header;
  const int64_t revision = is_pinned ? table.revision : of_header;
  const Novelty newest = std::ranges::max(novelties_of(problem), {}, &Novelty::since);
  if (newest.since <= revision) return {};
  return fmt::format(
      "the case has {}, which is new in revision {} of the plugin interface, and the plugin has revision {}; make it "
      "compute or refuse such cases, then {}",
      newest.phrase, newest.since, revision,
      is_pinned ? "raise the revision in its table" : "rebuild it with this release's header");
}

}  // namespace layercheck::plugin
